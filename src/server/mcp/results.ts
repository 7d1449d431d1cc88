import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Era } from './eras.js'

/** A tool's result as a client of that era needs it. `text`, the same result as JSON, is reused if it can be. */
export function toolResultText(era: Era, result: JsonObject, text?: string): string[] {
  const { structuredContent } = result
  if (era === 'legacy' && structuredContent !== undefined && !isJsonObject(structuredContent)) {
    return [writeJson(withWrappedContent(result, structuredContent))]
  }
  const whole = text ?? writeJson(result)
  const added: string[] = []
  if (era === 'modern' && result.resultType === undefined) added.push('"resultType":"complete"')
  if (result.content === undefined) added.push('"content":[]')
  if (added.length === 0) return [whole]
  const rest = whole.slice(whole.indexOf('{') + 1).trimStart()
  return [`{${added.join()}${rest.startsWith('}') ? '' : ','}`, rest]
}

/** Before 2026-07-28 structured content had to be an object. The official servers wrap it the same way. */
function withWrappedContent(result: JsonObject, value: Json): JsonObject {
  const blocks = Array.isArray(result.content) ? result.content : []
  const hasText = blocks.some((block) => isJsonObject(block) && block.type === 'text')
  const content = hasText ? blocks : [...blocks, { type: 'text', text: writeJson(value) }]
  return { ...result, content, structuredContent: { result: value } }
}

/** A legacy client refuses the whole list if one output schema describes anything but an object. */
export function legacyTool(tool: ToolDefinition): JsonObject {
  const { outputSchema, ...rest } = tool
  if (!isJsonObject(outputSchema) || outputSchema.type === 'object') return tool
  const { $schema, ...schema } = outputSchema
  const isAlwaysWrapped = schema.type !== undefined && ![schema.type].flat().includes('object')
  // The schema is optional, and one that a valid result could fail is worse than none. That is so when only
  // some results are wrapped, or when references would point elsewhere once the schema is nested.
  if (!isAlwaysWrapped || /"\$(?:ref|dynamicRef|recursiveRef)"/.test(writeJson(schema))) return rest
  const wrapper = { type: 'object', properties: { result: schema }, required: ['result'] }
  return { ...rest, outputSchema: $schema === undefined ? wrapper : { $schema, ...wrapper } }
}
