/** What a person has switched off outside a server's own entry: elsewhere in the file, or in the client's other files. */
import { homedir } from 'node:os'
import { join } from 'node:path'
import { valueAt } from '../hook/codex-config.js'
import type { Dialect } from './dialects.js'

export interface Switches {
  isOff: boolean
  /** Tools' names. `*` stands for any text. */
  toolsOff: string[]
  /** Whether the client starts only the servers that a list names. */
  isAllowListed?: boolean
}

/** One client's file. `read` gives another file's contents, or undefined when there is none. */
export interface Surroundings {
  root: unknown
  workspace: string
  read(file: string): unknown
}

const textsAt = (documents: readonly unknown[], ...path: string[]) =>
  documents.flatMap((each) => [valueAt(each, path)].flat()).filter((each) => typeof each === 'string')

function inClaudeCode(name: string, { root, workspace, read }: Surroundings): Switches {
  const home = process.env.CLAUDE_CONFIG_DIR
  const state = [root, read(join(home ?? homedir(), '.claude.json'))]
  const settings = [
    read(join(home ?? join(homedir(), '.claude'), 'settings.json')),
    ...['settings.json', 'settings.local.json'].map((file) => read(join(workspace, '.claude', file))),
    ...state.map((each) => valueAt(each, ['projects', workspace])),
  ]
  const denied = settings.flatMap((each) => [valueAt(each, ['deniedMcpServers'])].flat())
  const prefix = `mcp__${name.replace(/[^\w-]/g, '_')}`
  const rules = textsAt(settings, 'permissions', 'deny')
  const off = [...textsAt(settings, 'disabledMcpjsonServers'), ...textsAt(settings, 'disabledMcpServers')]
  return {
    isOff:
      [...off, ...textsAt(denied, 'serverName')].includes(name) ||
      rules.some((rule) => rule === prefix || rule === `${prefix}__*`),
    toolsOff: rules
      .filter((rule) => rule.startsWith(`${prefix}__`))
      .map((rule) => rule.slice(prefix.length + 2)),
  }
}

function inGemini(name: string, { root, workspace, read }: Surroundings): Switches {
  const home = join(process.env.GEMINI_CLI_HOME ?? homedir(), '.gemini')
  const settings = [
    root,
    read(join(home, 'settings.json')),
    read(join(workspace, '.gemini', 'settings.json')),
  ]
  const allowed = textsAt(settings, 'mcp', 'allowed')
  const state = valueAt(read(join(home, 'mcp-server-enablement.json')), [
    name.toLowerCase().trim(),
    'enabled',
  ])
  return {
    isOff:
      state === false ||
      textsAt(settings, 'mcp', 'excluded').includes(name) ||
      (allowed.length > 0 && !allowed.includes(name)),
    toolsOff: textsAt(settings, 'tools', 'exclude').map((tool) =>
      tool.replace(`mcp_${name}_`, '').replace(`${name}__`, ''),
    ),
    isAllowListed: allowed.length > 0,
  }
}

function inZed(name: string, { root }: Surroundings): Switches {
  const [profile = 'write'] = textsAt([root], 'agent', 'default_profile')
  const tools = valueAt(root, ['agent', 'profiles', profile, 'context_servers', name, 'tools']) ?? {}
  return {
    isOff: false,
    toolsOff: Object.entries(tools).flatMap(([tool, isOn]) => (isOn === false ? [tool] : [])),
  }
}

export function switchesFor(name: string, { client }: Dialect, surroundings: Surroundings): Switches {
  if (client === 'claude-code') return inClaudeCode(name, surroundings)
  if (client === 'gemini') return inGemini(name, surroundings)
  return client === 'zed' ? inZed(name, surroundings) : { isOff: false, toolsOff: [] }
}
