import { homedir } from 'node:os'
import { basename, dirname, resolve } from 'node:path'
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import { z } from 'zod'
import { InterlockError } from '../../base/errors.js'
import { readUserFile } from '../../deployment/user-files.js'
import { problemIn } from '../../policy/problem.js'

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String)

const entryFormat = z.object({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(scalar).default([]),
  env: z.record(z.string(), scalar.nullable()).nullish(),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), scalar).nullish(),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
})

export type ClientEntry = z.output<typeof entryFormat>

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
  const isInProject = ['.vscode', '.cursor'].includes(basename(folder)) && dirname(folder) !== homedir()
  return isInProject ? dirname(folder) : process.cwd()
}

/** Undefined when the file has no list of servers at all. */
export function readClientServers(written: string): ClientServer[] | undefined {
  const file = resolve(written)
  const text = readUserFile(file)
  if (text === undefined) throw new InterlockError('invalid', `There is no file ${written}.`)
  const root: Members = getNodeValue(parseClientText(written, text))
  const workspace = workspaceOf(file)
  const lists = [
    { list: ['mcpServers'], workspace, holder: root },
    { list: ['servers'], workspace, holder: root },
    { list: ['mcp', 'servers'], workspace, holder: membersOf(root.mcp) },
    ...Object.entries(membersOf(root.projects) ?? {}).map(([folder, project]) => {
      return { list: ['projects', folder, 'mcpServers'], workspace: folder, holder: membersOf(project) }
    }),
  ].flatMap(({ holder, ...place }) => {
    const servers = membersOf(holder?.[place.list.at(-1) as string])
    return servers ? { place, servers, switchedOff: holder?.disabledMcpServers } : []
  })
  if (lists.length === 0) return undefined

  return lists.flatMap(({ place, servers, switchedOff }) =>
    Object.entries(servers).map(([name, value]): ClientServer => {
      const { data, error } = entryFormat.safeParse(value)
      const key = error?.issues[0]?.path.join('.')
      if (!data) return { file, ...place, name, fault: `Its ${key ? `"${key}"` : 'entry'} is malformed.` }
      const isOff = data.enabled === false || (Array.isArray(switchedOff) && switchedOff.includes(name))
      return { file, ...place, name, entry: { ...data, disabled: data.disabled || isOff } }
    }),
  )
}

export function isInterlock({ command = '', args }: ClientEntry): boolean {
  const isBridge = args.includes('connect') && args.some((each) => /^--agent(=|$)/.test(each))
  return isBridge && [command, ...args].some((each) => /interlock|cli[\\/]main\.js$/i.test(each))
}
