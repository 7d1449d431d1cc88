// The items that a Responses reply is made of, whole or streamed.
import type { JsonObject } from '../../../base/json.js'
import { ProviderFault } from '../errors.js'
import type { Ending } from '../format.js'
import type { Outlet } from '../outlet.js'
import { isText, objectsAt, quoted, textAt } from './reading.js'

const CALLS = ['function_call', 'custom_tool_call']
const HOSTED_ITEM = /^(?:(?:web_search|file_search|code_interpreter|image_generation)_call$|mcp_)/
/** The model's own items, but for messages and calls. */
export const THOUGHTS = ['reasoning', 'reasoning_deadline', 'current_time_reminder', 'compaction']

export const isCall = ({ type }: JsonObject) => CALLS.includes(type as string)
export const isHosted = ({ type }: JsonObject) => HOSTED_ITEM.test(textAt(type))
export const outputOf = (reply: JsonObject) => objectsAt(reply.output, 'output')

export function checkKnown(item: JsonObject): JsonObject {
  if (item.type === 'message' || isCall(item) || isHosted(item) || THOUGHTS.includes(textAt(item.type)))
    return item
  throw new ProviderFault(`It sent an item of the type ${quoted(item.type)}, which Interlock cannot judge.`)
}

export const messageOf = ({ id, text }: { id: string; text: string }) => ({
  id,
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [] }],
})

/** A part's kind, by the name that its events have. */
const kindOf = (part: JsonObject) =>
  isText(part) ? 'output_text' : part.type === 'summary_text' ? 'reasoning_summary_text' : 'reasoning_text'

export const shownOf = (outlet: Outlet, kind: string, text: string, isLast: boolean) =>
  kind === 'output_text' ? outlet.piece(text, isLast) : outlet.thought(kind, text, isLast)

export type Replace = (text: string, kind: string, at: number) => string

export const withText = (part: JsonObject, at: number, replace: Replace): JsonObject =>
  part.text ? { ...part, text: replace(textAt(part.text), kindOf(part), at) } : part

export const isWords = ({ type }: JsonObject) => type === 'message' || type === 'reasoning'
/** The paths in an item that `withTexts` filters, or that no application shows. */
export const FILTERED = ['.summary.text', '.content.text', '.content.logprobs.*']

/** The item, with each of its texts replaced. */
export function withTexts(item: JsonObject, replace: Replace): JsonObject {
  if (!isWords(item)) return item
  const shown = { ...item }
  // LiteLLM writes reasoning as output text, which must not count as what the model said.
  const own: Replace = (text, kind, at) =>
    replace(text, item.type === 'reasoning' && kind === 'output_text' ? 'reasoning_text' : kind, at)
  for (const field of ['summary', 'content'])
    if (item[field]) shown[field] = objectsAt(item[field], field).map((part, at) => withText(part, at, own))
  return shown
}

/** `output` is as the application may be shown it. */
export function finished(
  { output_text: _, ...reply }: JsonObject,
  output: JsonObject[],
  { usage }: Ending,
  outlet: Outlet,
) {
  if (reply.provider_specific_fields)
    reply.provider_specific_fields = outlet.others(reply.provider_specific_fields, [])
  return { ...reply, output, ...(usage && { usage }) }
}
