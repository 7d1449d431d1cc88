import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { UpstreamOutcome } from '../upstream.js'

/** The lists that a server may have besides its tools: the capability that offers each, and where its entries are. */
export const LISTS = {
  'prompts/list': { capability: 'prompts', member: 'prompts' },
  'resources/list': { capability: 'resources', member: 'resources' },
  'resources/templates/list': { capability: 'resources', member: 'resourceTemplates' },
} as const

export type ListMethod = keyof typeof LISTS
export type ListKind = (typeof LISTS)[ListMethod]['capability']

export const isListMethod = (name: string): name is ListMethod => Object.hasOwn(LISTS, name)

const TEXT = { type: 'string' }
const TEXTS = { type: 'object', additionalProperties: TEXT }
/**
 * A `file:` URI has one spelling, which every reader takes for the same path: so `file:/etc`, a query and the
 * characters that URL parsers drop are refused.
 */
const URI: JsonObject = {
  type: 'string',
  maxLength: 4096,
  pattern: String.raw`^[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x1f\x7f]*$`,
  anyOf: [
    { not: { pattern: '^[Ff][Ii][Ll][Ee]:' } },
    { pattern: String.raw`^file:///(?:[^?#\\]*[^?#\\ ])?$` },
  ],
}

function objectOf(required: JsonObject, optional: JsonObject = {}): JsonObject {
  const properties = { ...required, ...optional }
  return { type: 'object', properties, required: Object.keys(required), additionalProperties: false }
}

const SCHEMAS: Record<string, JsonObject> = {
  ...Object.fromEntries(Object.keys(LISTS).map((method) => [method, objectOf({})])),
  'resources/read': objectOf({ uri: URI }),
  'resources/subscribe': objectOf({ uri: URI }),
  'prompts/get': objectOf({ name: TEXT }, { arguments: TEXTS }),
  'completion/complete': objectOf(
    {
      ref: objectOf(
        { type: { enum: ['ref/prompt', 'ref/resource'] } },
        { name: TEXT, title: TEXT, uri: TEXT },
      ),
      argument: objectOf({ name: TEXT, value: TEXT }),
    },
    { context: objectOf({}, { arguments: TEXTS }) },
  ),
}

/** MCP's other requests as tools that every server has, so that they take the one path. Each is named for its method. */
export const FEATURES: ReadonlyMap<string, ToolDefinition> = new Map(
  Object.entries(SCHEMAS).map(([name, inputSchema]) => [name, { name, inputSchema }]),
)

/** History knows one form of result. */
export function asToolResult(outcome: UpstreamOutcome): UpstreamOutcome {
  if (outcome.status !== 'answered') return outcome
  return {
    status: 'answered',
    result: { content: [], structuredContent: outcome.result },
    text: `{"content":[],"structuredContent":${outcome.text}}`,
  }
}
