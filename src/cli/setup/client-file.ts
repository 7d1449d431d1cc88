import { homedir } from 'node:os'
import { basename, dirname, resolve } from 'node:path'
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import picomatch from 'picomatch'
import { z } from 'zod'
import { InterlockError } from '../../base/errors.js'
import { readUserFile } from '../../deployment/user-files.js'
import { problemIn } from '../../policy/problem.js'
import { configIn, valueAt } from '../hook/codex-config.js'
import { dialectOf, isToml } from './dialects.js'
import { type Switches, switchesFor } from './switched-off.js'

const LISTS = [['mcpServers'], ['servers'], ['mcp', 'servers'], ['mcp_servers'], ['context_servers']]

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String)

const names = z.array(z.string()).nullish()
const texts = z.record(z.string(), scalar).nullish()
const launch = { args: z.array(scalar).nullish(), env: z.record(z.string(), scalar.nullable()).nullish() }

/** Every client's spelling of an entry. */
const writtenEntry = z.object({
  ...{ type: z.string().optional(), cwd: z.string().nullish(), envFile: z.string().optional(), ...launch },
  command: z.union([z.string().min(1), z.object({ path: z.string().min(1), ...launch })]).optional(),
  ...{ url: z.string().optional(), serverUrl: z.string().optional(), httpUrl: z.string().optional() },
  ...{
    headers: texts,
    http_headers: texts,
    env_http_headers: texts,
    bearer_token_env_var: z.string().optional(),
  },
  env_vars: z
    .array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]))
    .optional(),
  ...{ disabled: z.boolean().optional(), enabled: z.boolean().optional() },
  ...{
    disabledTools: names,
    disabled_tools: names,
    excludeTools: names,
    enabled_tools: names,
    includeTools: names,
  },
})

export interface ClientEntry {
  type?: string
  command?: string
  args: string[]
  env?: Record<string, string | null> | null
  envFile?: string
  cwd?: string | null
  url?: string
  headers?: Record<string, string> | null
  /** The variables that the client passes on from the person's shell. */
  passedOn?: string[]
  /** Headers whose value is a variable of the person's shell, after a prefix. */
  headersFromShell?: Record<string, [prefix: string, variable: string]>
  disabled?: boolean
  /** Tools' names. `*` stands for any text. */
  toolsOff?: string[]
  /** The only tools that are on, if the client has such a list. */
  toolsOn?: string[] | null
  isAllowListed?: boolean
}

function entryOf(
  written: z.output<typeof writtenEntry>,
  { isOff, toolsOff, isAllowListed }: Switches,
): ClientEntry {
  const { type, cwd, envFile, command, bearer_token_env_var: token } = written
  const { path, args, env } = typeof command === 'object' ? command : { ...written, path: command }
  const fromShell = Object.entries(written.env_http_headers ?? {}).map(([header, name]) => [
    header,
    ['', name],
  ])
  return {
    ...{ type: written.httpUrl ? 'http' : type, command: path, args: args ?? [], env, envFile, cwd },
    url: written.httpUrl ?? written.serverUrl ?? written.url,
    headers: written.headers ?? written.http_headers,
    headersFromShell: {
      ...Object.fromEntries(fromShell),
      ...(token && { Authorization: ['Bearer ', token] }),
    },
    passedOn: written.env_vars,
    disabled: written.disabled || written.enabled === false || isOff,
    toolsOff: [toolsOff, written.disabledTools, written.disabled_tools, written.excludeTools].flatMap(
      (list) => list ?? [],
    ),
    toolsOn: written.enabled_tools ?? written.includeTools,
    isAllowListed,
  }
}

/** Whether the person has switched this tool of the server off. */
export function isSwitchedOff({ toolsOff = [], toolsOn }: ClientEntry, tool: string): boolean {
  const isNamed = (pattern: string) =>
    pattern === tool || (pattern.includes('*') && picomatch.isMatch(tool, pattern))
  return toolsOff.some(isNamed) || (toolsOn ? !toolsOn.includes(tool) : false)
}

/** One server, as a client's configuration names it. */
export type ClientServer = {
  file: string
  /** The keys that lead to its list of servers. */
  list: string[]
  name: string
  /** The folder that the client would start it in. */
  workspace: string
} & ({ entry: ClientEntry; fault?: undefined } | { entry?: undefined; fault: string })

type Members = Record<string, unknown>

const membersOf = (value: unknown): Members | undefined =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Members) : undefined

/** JSON with comments and trailing commas. A mistake is named by position only, since its line may hold a secret. */
export function parseClientText(file: string, text: string): Node {
  const errors: ParseError[] = []
  const root = parseTree(text.replace(/^\uFEFF/, ' '), errors, { allowTrailingComma: true })
  const [first] = errors
  if (first) {
    const { line, column } = problemIn(file, text, first.offset, '')
    const words = printParseErrorCode(first.error).replace(/(?<=.)[A-Z]/g, ' $&')
    throw new InterlockError(
      'invalid',
      `${file}:${line}:${column}: This is not JSON: ${words.toLowerCase()}.`,
    )
  }
  if (root?.type !== 'object') throw new InterlockError('invalid', `${file} does not hold a JSON object.`)
  return root
}

function workspaceOf(file: string): string {
  const folder = dirname(file)
  if (basename(file) === '.mcp.json') return folder
  const isInProject =
    ['.vscode', '.cursor', '.gemini', '.codex', '.zed'].includes(basename(folder)) &&
    dirname(folder) !== homedir()
  return isInProject ? dirname(folder) : process.cwd()
}

/** Undefined when there is no such file. */
function contentsOf(file: string): Members | undefined {
  const text = readUserFile(file)
  if (text === undefined) return undefined
  if (isToml(file)) return configIn(text, file)
  return text.trim() === '' ? {} : getNodeValue(parseClientText(file, text))
}

/** Undefined when the file has no list of servers at all. */
export function readClientServers(written: string): ClientServer[] | undefined {
  const file = resolve(written)
  const root = contentsOf(written)
  if (!root) throw new InterlockError('invalid', `There is no file ${written}.`)
  const lists = [
    ...LISTS.map((list) => ({ list, workspace: workspaceOf(file) })),
    ...Object.keys(membersOf(root.projects) ?? {}).map((folder) => ({
      list: ['projects', folder, 'mcpServers'],
      workspace: folder,
    })),
  ].filter(({ list }) => membersOf(valueAt(root, list)))
  if (lists.length === 0) return undefined

  const others = new Map<string, Members | undefined>([[file, root]])
  const read = (other: string) =>
    (others.has(other) ? others : others.set(other, contentsOf(other))).get(other)
  return lists.flatMap((place) =>
    Object.entries(valueAt(root, place.list) as Members).map(([name, value]): ClientServer => {
      const { data, error } = writtenEntry.safeParse(value)
      const key = error?.issues[0]?.path.join('.')
      if (!data) return { file, ...place, name, fault: `Its ${key ? `"${key}"` : 'entry'} is malformed.` }
      // Claude Code's list for one project is known by its place, whatever the file is called.
      const dialect = dialectOf(place.list[0] === 'projects' ? '.claude.json' : file, place.list)
      const switches = switchesFor(name, dialect, { root, workspace: place.workspace, read })
      return { file, ...place, name, entry: entryOf(data, switches) }
    }),
  )
}

export function isInterlock({ command = '', args }: ClientEntry): boolean {
  const isBridge = args.includes('connect') && args.some((each) => /^--agent(=|$)/.test(each))
  return isBridge && [command, ...args].some((each) => /interlock|cli[\\/]main\.js$/i.test(each))
}
