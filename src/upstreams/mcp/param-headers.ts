import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { encodeHeaderValue } from '../../base/mcp.js'

const KEYWORD = 'x-mcp-header'
const HEADER_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/
const MIRRORABLE_TYPES: (Json | undefined)[] = ['string', 'integer', 'boolean', 'null']
/** Keywords that hold values rather than schemas. */
const VALUE_KEYWORDS = new Set(['const', 'default', 'enum', 'examples'])

/** The path of the argument that each `Mcp-Param-*` header repeats. */
export type ParamHeaders = Map<string, string[]>

/** The headers that a tool's schema asks for, or undefined if it asks in a way that MCP forbids. */
export function paramHeadersOf(inputSchema: JsonObject): ParamHeaders | undefined {
  const headers: ParamHeaders = new Map()
  const visit = (schema: Json, path: string[]): boolean =>
    !isJsonObject(schema) ||
    Object.entries(schema).every(([keyword, value]) => {
      if (keyword === 'properties' && isJsonObject(value)) {
        return Object.entries(value).every(([name, property]) => visit(property, [...path, name]))
      }
      if (keyword !== KEYWORD) return VALUE_KEYWORDS.has(keyword) || !holdsKeyword(value)
      if (typeof value !== 'string' || !HEADER_TOKEN.test(value) || path.length === 0) return false
      const header = `mcp-param-${value.toLowerCase()}`
      if (headers.has(header)) return false
      headers.set(header, path)
      return [schema.type].flat().every((type) => MIRRORABLE_TYPES.includes(type))
    })
  return visit(inputSchema, []) ? headers : undefined
}

function holdsKeyword(value: Json): boolean {
  if (isJsonObject(value) && typeof value[KEYWORD] === 'string') return true
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsKeyword)
}

export function mirrorArguments(headers: ParamHeaders, args: JsonObject): Record<string, string> {
  const mirrored: Record<string, string> = {}
  for (const [header, path] of headers) {
    let value: Json | undefined = args
    for (const key of path) value = isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined
    if (value !== undefined && typeof value !== 'object') mirrored[header] = encodeHeaderValue(String(value))
  }
  return mirrored
}
