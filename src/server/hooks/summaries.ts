// Some clients have a model retell a page or a search, as the agent tells it to. That model can be told to put data
// into a link, so what it writes offers none.
import { isJsonObject, type Json, writeJson } from '../../base/json.js'
import type { ToolUse } from './clients.js'

/** The part of a result that no model wrote, or undefined if that is all of it. */
export function withoutSummary({ name, input }: ToolUse, response: Json): string | undefined {
  const { code, results } = isJsonObject(response) ? response : ({} as Record<string, Json>)
  // Claude Code words a redirect itself.
  if (/^(?:WebFetch|web_fetch)$/.test(name) && input.prompt && !/^30\d$/.test(String(code))) return ''
  if (name === 'WebSearch' && Array.isArray(results)) return writeJson(results.filter(isJsonObject))
  return name === 'google_web_search' ? '' : undefined
}
