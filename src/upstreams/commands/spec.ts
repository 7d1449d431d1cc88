import type { StdioSpec } from '../child.js'

export interface CommandArgument {
  type: 'string' | 'integer' | 'path' | 'flag'
  description?: string
  optional: boolean
  list: boolean
  pattern?: string
  enum?: string[]
  min?: number
  max?: number
  /** What a flag puts on the command line when it is true. */
  flag?: string
}

export interface Command {
  description?: string
  program: string
  /** The words of a group appear together: once, not at all, or once for each item of a list. */
  groups: string[][]
  args: Record<string, CommandArgument>
  /** The argument that is written to standard input. */
  stdin?: string
  timeoutMs: number
  maxOutputBytes: number
}

/** Each call starts a process of its own, with its own `command` and `args`. */
export type CommandsSpec = StdioSpec & { commands: Record<string, Command> }
