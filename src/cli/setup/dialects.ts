import { basename, dirname } from 'node:path'

/** How one client's file spells what all of them say. */
export interface Dialect {
  client: 'claude-desktop' | 'claude-code' | 'codex' | 'gemini' | 'zed' | 'other'
  /** What it fills in. The first or second group is the text inside the braces, or the name. */
  placeholder?: RegExp
  /** How its file asks for a variable of the person's shell. Absent when it has no way to. */
  variable?(name: string): string
}

const BRACED = /\$\{([^{}]{1,200})\}|\$/g
const BRACED_OR_BARE = /\$\{([^{}]{1,200})\}|\$([A-Za-z_]\w*)|\$/g

export const isToml = (file: string) => /\.toml$/i.test(file)

/** `list` is the keys that lead to the servers. A file of no known name is read as Cursor, VS Code and Windsurf do. */
export function dialectOf(file: string, list: readonly string[] = []): Dialect {
  const name = basename(file)
  if (isToml(file)) return { client: 'codex', variable: (each) => each }
  if (list[0] === 'context_servers') return { client: 'zed' }
  if (name === 'claude_desktop_config.json') return { client: 'claude-desktop' }
  if (name === '.mcp.json' || name === '.claude.json')
    return { client: 'claude-code', placeholder: BRACED, variable: (each) => `\${${each}:-}` }
  if (basename(dirname(file)) === '.gemini')
    return { client: 'gemini', placeholder: BRACED_OR_BARE, variable: (each) => `\${${each}:-}` }
  return { client: 'other', placeholder: BRACED, variable: (each) => `\${env:${each}}` }
}
