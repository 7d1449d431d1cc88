import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

export interface Machine {
  platform: NodeJS.Platform
  home: string
  folder: string
  env: NodeJS.ProcessEnv
}

function settingsFolder({ platform, home, env }: Machine): string {
  if (platform === 'darwin') return join(home, 'Library', 'Application Support')
  if (platform === 'win32') return env.APPDATA ?? join(home, 'AppData', 'Roaming')
  return env.XDG_CONFIG_HOME ?? join(home, '.config')
}

/** Installed as an MSIX package, Claude Desktop reads a private copy of the settings folder. */
function packagedClaudeFolders({ platform, home, env }: Machine): string[] {
  const packages = join(env.LOCALAPPDATA ?? join(home, 'AppData', 'Local'), 'Packages')
  const names = platform === 'win32' && existsSync(packages) ? readdirSync(packages) : []
  return names
    .filter((name) => name.startsWith('Claude_'))
    .map((name) => join(packages, name, 'LocalCache', 'Roaming'))
}

/** Where the known clients keep their servers, for the person and for this folder. */
export function usualClientFiles(machine: Machine): string[] {
  const { home, folder, env } = machine
  const files = [
    ...[...packagedClaudeFolders(machine), settingsFolder(machine)].map((each) =>
      join(each, 'Claude', 'claude_desktop_config.json'),
    ),
    join(env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
    join(folder, '.mcp.json'),
    join(home, '.cursor', 'mcp.json'),
    join(folder, '.cursor', 'mcp.json'),
    join(settingsFolder(machine), 'Code', 'User', 'mcp.json'),
    join(folder, '.vscode', 'mcp.json'),
    join(env.CODEX_HOME ?? join(home, '.codex'), 'config.toml'),
    join(folder, '.codex', 'config.toml'),
    join(env.GEMINI_CLI_HOME ?? home, '.gemini', 'settings.json'),
    join(folder, '.gemini', 'settings.json'),
    join(home, '.codeium', 'windsurf', 'mcp_config.json'),
    machine.platform === 'darwin'
      ? join(home, '.config', 'zed', 'settings.json')
      : join(settingsFolder(machine), machine.platform === 'win32' ? 'Zed' : 'zed', 'settings.json'),
    join(folder, '.zed', 'settings.json'),
  ]
  return [...new Set(files)]
}

export function findClientFiles(): string[] {
  const machine = { platform: process.platform, home: homedir(), folder: process.cwd(), env: process.env }
  return usualClientFiles(machine).filter((file) => existsSync(file))
}
