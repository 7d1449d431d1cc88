import { createHash } from 'node:crypto'
import { messageOf } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { OpenApiDocument } from './document.js'
import { bodyInputs, type Input, parameterInputs, placeKey } from './inputs.js'
import { listIn, objectOf } from './loose-json.js'
import { HTTP_META, type Operation } from './operation.js'
import { PathTable, variablesIn } from './path-table.js'
import { Schemas } from './schemas.js'

const METHODS = ['get', 'head', 'options', 'post', 'put', 'patch', 'delete']
const MAX_NAME_CHARS = 100
/** Model APIs refuse a request in which any tool has an argument with another name. */
const SAFE_ARGUMENT = /^[\w.-]{1,64}$/

const digestOf = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 8)

export interface Described {
  tools: ToolDefinition[]
  operations: Map<string, Operation>
  /** Every operation's path, those that were left out included. */
  paths: PathTable<string>
  /** Why each operation that is no tool was left out. */
  omissions: string[]
}

interface Entry {
  method: string
  path: string
  item: JsonObject
  written: JsonObject
}

/** `configured` holds the `placeKey` of each header and query parameter that the gateway sets. */
export function describeApi(text: string, configured: readonly string[], slashes?: boolean): Described {
  const document = new OpenApiDocument(text)
  const schemas = new Schemas(document)
  const credentials = new Set([...configured, ...apiKeysOf(document)])
  const entries = entriesOf(document)
  const uses = new Map<string, number>()
  for (const name of entries.map(plainNameOf)) uses.set(name, (uses.get(name) ?? 0) + 1)

  const described: Described = { tools: [], operations: new Map(), paths: new PathTable(), omissions: [] }
  for (const entry of entries) {
    const { method, path, written } = entry
    const plainName = plainNameOf(entry)
    const name = uses.get(plainName) === 1 ? plainName : `${plainName}_${digestOf(`${method} ${path}`)}`
    try {
      described.paths.add(method, path, name)
      const { operation, schema } = operationOf(document, entry, credentials, slashes)
      const description = [...new Set([written.summary, written.description])].filter(Boolean).join('\n\n')
      const inputSchema = schemas.standalone(schema)
      described.tools.push({
        name,
        description: description || `${method} ${path}`,
        inputSchema,
        _meta: { [HTTP_META]: operation },
      })
      described.operations.set(name, operation)
    } catch (error) {
      described.omissions.push(`Left out ${method} ${path}. ${messageOf(error)}`)
    }
  }
  return described
}

function entriesOf(document: OpenApiDocument): Entry[] {
  return Object.entries(objectOf(document.root.paths)).flatMap(([path, each]) => {
    if (path.startsWith('x-')) return []
    const item = document.resolve(each)
    const methods = METHODS.filter((method) => method in item)
    return methods.map((method) => ({
      method: method.toUpperCase(),
      path,
      item,
      written: objectOf(item[method]),
    }))
  })
}

function apiKeysOf(document: OpenApiDocument): string[] {
  return Object.values(objectOf(objectOf(document.root.components).securitySchemes))
    .map((scheme) => document.resolve(scheme))
    .filter(({ type }) => type === 'apiKey')
    .map((scheme) => placeKey(String(scheme.in), String(scheme.name)))
}

function plainNameOf({ method, path, written }: Entry): string {
  const wordsOf = (text: string) => (text.match(/[\w-]+/g) ?? []).join('_').slice(0, MAX_NAME_CHARS)
  return wordsOf(String(written.operationId ?? '')) || wordsOf(`${method.toLowerCase()} ${path}`)
}

function operationOf(
  document: OpenApiDocument,
  { method, path, item, written }: Entry,
  credentials: Set<string>,
  slashes?: boolean,
) {
  const parameters = [...listIn(item.parameters), ...listIn(written.parameters)]
  const hasBody = method !== 'GET' && method !== 'HEAD'
  const { body, inputs: fromBody } = bodyInputs(document, hasBody ? written.requestBody : undefined)
  const variables = variablesIn(path)
  const inputs = [...parameterInputs(document, parameters, credentials, slashes), ...fromBody].filter(
    (input) => input.in !== 'path' || variables.includes(input.name as string),
  )
  const missing = variables.find(
    (name) => !inputs.some((input) => input.in === 'path' && input.name === name),
  )
  if (missing) throw new Error(`It does not declare the path parameter "${missing}".`)

  const named = withArgumentNames(inputs)
  const fields = named.map(({ schema: _, required: __, ...field }) => field)
  const operation: Operation = { method, path, fields, ...(body && { body }) }
  const schema = {
    type: 'object',
    properties: Object.fromEntries(named.map((input) => [input.argument, input.schema])),
    required: named.filter((input) => input.required).map((input) => input.argument),
    additionalProperties: false,
  }
  return { operation, schema }
}

/** A body field keeps its name. A parameter that shares one is called `path_id`, `query_id` or `header_id`. */
function withArgumentNames(inputs: Input[]): (Input & { argument: string })[] {
  const uses = new Map<string, number>()
  for (const { name = 'body' } of inputs) uses.set(name, (uses.get(name) ?? 0) + 1)
  const named = inputs.map((input) => {
    const { name = 'body' } = input
    return { ...input, argument: input.in === 'body' || uses.get(name) === 1 ? name : `${input.in}_${name}` }
  })
  if (new Set(named.map(({ argument }) => argument)).size < named.length)
    throw new Error('Two of its arguments would have one name.')
  const taken = new Set(named.map(({ argument }) => argument))
  return named.map((input) => ({ ...input, argument: safeName(input.argument, taken) }))
}

/** `filter[status]` becomes `filter_status`. Where that is taken or too long, it ends in a hash. */
function safeName(name: string, taken: Set<string>): string {
  if (SAFE_ARGUMENT.test(name)) return name
  const words = (name.match(/[\w.-]+/g) ?? []).join('_')
  const safe =
    SAFE_ARGUMENT.test(words) && !taken.has(words) ? words : `${words.slice(0, 55)}_${digestOf(name)}`
  taken.add(safe)
  return safe
}
