import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Command, CommandArgument } from './spec.js'
import { namesIn } from './template.js'

const MAX_LIST_ITEMS = 1000
const MAX_PATH_CHARS = 4096
const MAX_WORD_CHARS = 32_000
const PATH = '^[^-\\x00-\\x1f][^\\x00-\\x1f]*$'
const NOT_AN_OPTION = '^[^-\\x00][^\\x00]*$'
/** Many programs read `@name` as a file of further arguments, and some take `+name` for an option. */
const PLAIN_WORD = '^[^-@+\\x00][^\\x00]*$'

export function definitionOf(name: string, { description, args, groups }: Command): ToolDefinition {
  const onCommandLine = groups.flat().flatMap(namesIn)
  const schemaOf = (key: string, argument: CommandArgument): JsonObject => {
    const item = itemSchema(argument, onCommandLine.includes(key))
    const list = { type: 'array', items: item, minItems: argument.optional ? 0 : 1, maxItems: MAX_LIST_ITEMS }
    return {
      ...(argument.list ? list : item),
      ...(argument.description && { description: argument.description }),
    }
  }
  const entries = Object.entries(args)
  return {
    name,
    ...(description && { description }),
    inputSchema: {
      type: 'object',
      properties: Object.fromEntries(entries.map(([key, argument]) => [key, schemaOf(key, argument)])),
      required: entries.filter(([, { optional, type }]) => !optional && type !== 'flag').map(([key]) => key),
      additionalProperties: false,
    },
  }
}

function itemSchema(argument: CommandArgument, isOnCommandLine: boolean): JsonObject {
  const { type, pattern, min = 0, max = Number.MAX_SAFE_INTEGER } = argument
  if (type === 'flag') return { type: 'boolean' }
  if (type === 'integer') return { type, minimum: min, maximum: max }
  if (argument.enum) return { type: 'string', enum: argument.enum }
  const declared: JsonObject = pattern === undefined ? {} : { allOf: [{ pattern: `^(?:${pattern})$` }] }
  if (type === 'path') return { type: 'string', maxLength: MAX_PATH_CHARS, pattern: PATH, ...declared }
  if (!isOnCommandLine) return { type, ...declared }
  return { type, maxLength: MAX_WORD_CHARS, pattern: pattern ? NOT_AN_OPTION : PLAIN_WORD, ...declared }
}
