import { homedir } from 'node:os'
import type { Json, JsonObject } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'
import { absolutePath } from '../../policy/folders.js'
import type { Command, CommandArgument } from './spec.js'

/** `{name}` is an argument, and `{{name}}` is the text `{name}`. */
const PLACEHOLDER = /\{(\{[A-Za-z]\w*\})\}|\{([A-Za-z]\w*)\}/g
/** `--name={value}` and `-n{value}`: the option's name is complete before the value starts. */
const NAMED_OPTION = /^(?:-[A-Za-z0-9]\{|-[^{=]+=)/

type Template = Pick<Command, 'groups' | 'args' | 'stdin'>

export const namesIn = (word: string) => [...word.matchAll(PLACEHOLDER)].flatMap(([, , name]) => name ?? [])

/** Why the template could let a value act as an option or as another argument, if it could. */
export function templateProblem({ groups, args, stdin }: Template): string | undefined {
  const used = [...groups.flat().flatMap(namesIn), ...(stdin === undefined ? [] : [stdin])]
  const unknown = used.find((name) => !Object.hasOwn(args, name))
  if (unknown) return `"${unknown}" is not under "args". ${suggest(unknown, Object.keys(args))}`
  const unused = Object.keys(args).find((name) => !used.includes(name))
  if (unused) return `The argument "${unused}" is in neither "run" nor "stdin"`
  if (stdin !== undefined && (args[stdin]?.type !== 'string' || args[stdin].list))
    return '"stdin" must name one string'

  let gap: string | undefined
  for (const group of groups) {
    const [first = ''] = group
    const names = group.flatMap(namesIn)
    if (gap && first !== '--')
      return `Without "${gap}", what follows would take its place. Put it last or before "--", or group it with its option: [--option, "{${gap}}"]`
    if (new Set(names.filter((name) => args[name]?.list)).size > 1) return 'A group can hold only one list'
    const problem = group.map((word) => wordProblem(word, args)).find(Boolean)
    if (problem) return problem
    gap = first.startsWith('-')
      ? undefined
      : names.find((name) => args[name]?.optional && args[name].type !== 'flag')
  }
  return undefined
}

function wordProblem(word: string, args: Template['args']): string | undefined {
  for (const name of namesIn(word)) {
    const { type, enum: choices } = args[name] as CommandArgument
    if (type === 'flag' && word !== `{${name}}`) return `The flag "${name}" must be a word of its own`
    if (word.startsWith('-') && !NAMED_OPTION.test(word) && !choices && type !== 'integer')
      return `In "${word}" the value would name the option. Write --option={${name}}, or give it an "enum"`
  }
  return undefined
}

/** The command line after the program. It throws rather than let a value become an option. */
export function argvOf({ groups, args }: Template, given: JsonObject, cwd: string): string[] {
  const valuesOf = (name: string): string[] => {
    const value = Object.hasOwn(given, name) ? given[name] : undefined
    const argument = args[name] as CommandArgument
    if (argument.type === 'flag') return value === true ? [argument.flag as string] : []
    return value === undefined ? [] : [value].flat().map((item) => textOf(name, argument, item, cwd))
  }
  return groups.flatMap((group) => {
    const values = new Map(group.flatMap(namesIn).map((name) => [name, valuesOf(name)]))
    const counts = [...values.values()].map(({ length }) => length)
    const times = counts.includes(0) ? 0 : Math.max(1, ...counts)
    const fill = (word: string, index: number) =>
      word.replace(
        PLACEHOLDER,
        (_, literal, name) => literal ?? values.get(name)?.[args[name]?.list ? index : 0],
      )
    return Array.from({ length: times }, (_, index) => group.map((word) => fill(word, index))).flat()
  })
}

function textOf(name: string, { type }: CommandArgument, value: Json, cwd: string): string {
  const text = String(value)
  if (text === '' || text.startsWith('-')) throw new Error(`"${name}" cannot be empty or start with "-".`)
  if (type !== 'path') return text
  if (/^file:\/\//i.test(text)) throw new Error(`"${name}" must be a path, not a URL.`)
  // The program gets the path that was judged, and cannot take it for a URL, a remote host or a response file.
  return absolutePath(text, { folder: cwd, home: homedir() })
}
