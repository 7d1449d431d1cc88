import { existsSync } from 'node:fs'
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

/** Where Claude Desktop, Claude Code, Cursor and VS Code keep their servers, for the person and for this folder. */
export function usualClientFiles(machine: Machine): string[] {
  const { home, folder, env } = machine
  const files = [
    join(settingsFolder(machine), 'Claude', 'claude_desktop_config.json'),
    join(env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
    join(folder, '.mcp.json'),
    join(home, '.cursor', 'mcp.json'),
    join(folder, '.cursor', 'mcp.json'),
    join(settingsFolder(machine), 'Code', 'User', 'mcp.json'),
    join(folder, '.vscode', 'mcp.json'),
  ]
  return [...new Set(files)]
}

export function findClientFiles(): string[] {
  const machine = { platform: process.platform, home: homedir(), folder: process.cwd(), env: process.env }
  return usualClientFiles(machine).filter((file) => existsSync(file))
}
