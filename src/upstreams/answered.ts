import { type JsonObject, writeJson } from '../base/json.js'
import type { UpstreamOutcome } from './upstream.js'

export const textBlock = (text: string): JsonObject => ({ type: 'text', text })

/** The outcome of an upstream that does not speak MCP, once its answer has the form of a tool result. */
export const answered = (result: JsonObject): UpstreamOutcome => ({
  status: 'answered',
  result,
  text: writeJson(result),
})
