// Changes to an application's request before the provider gets it. Most requests need none, and go on byte for byte.
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import type { Dialogue } from '../../monitor/door.js'
import type { Asked, Format } from './format.js'
import { resultFieldOf } from './formats/reading.js'
import type { Given } from './histories.js'

/** Members that are signed, binary or part of the format, and credentials that are meant for a hosted tool. */
const KEPT_WHOLE = new Set(
  `type role model id name call_id tool_call_id tool_use_id previous_response_id signature thinking encrypted_content
  encrypted_index file_data image_url authorization authorization_token`.split(/\s+/),
)
/** Within these, the names of members are the application's own. */
const FREE_FORM = new Set(['input', 'metadata'])
const WITHHELD =
  "Interlock withheld this result, because the model's provider may not see it. The call did run."

/** The value with its texts replaced; the same object where nothing changes. */
export function withHidden(
  value: Json,
  hide: (text: string) => string,
  withheld?: ReadonlySet<JsonObject | undefined>,
  isFreeForm = false,
): Json {
  if (typeof value === 'string') return hide(value)
  if (Array.isArray(value)) {
    let copy: Json[] | undefined
    for (let at = 0; at < value.length; at++) {
      const hidden = withHidden(value[at] as Json, hide, withheld, isFreeForm)
      if (hidden === value[at]) continue
      copy ??= [...value]
      copy[at] = hidden
    }
    return copy ?? value
  }
  if (!isJsonObject(value)) return value
  if (withheld?.has(value)) return { ...value, [resultFieldOf(value)]: WITHHELD }
  if (!isFreeForm && (value.type === 'base64' || value.type === 'redacted_thinking')) return value
  let copy: JsonObject | undefined
  for (const key in value) {
    const member = value[key] as Json
    if (!isFreeForm && (KEPT_WHOLE.has(key) || (key === 'headers' && value.type === 'mcp'))) continue
    const hidden = withHidden(
      member,
      hide,
      withheld,
      isFreeForm || (FREE_FORM.has(key) && isJsonObject(member)),
    )
    if (hidden !== member) copy = { ...(copy ?? value), [key]: hidden }
  }
  return copy ?? value
}

/** Each part of a long history is searched once. */
function mayHoldSecret(
  { pieces, history, startLacks }: Given,
  mask: Dialogue['amendments']['mask'],
): boolean {
  const unsearched = startLacks === mask.credentials ? pieces.slice(1) : pieces
  if (unsearched.some((piece) => mask.mayBeIn(piece))) return true
  if (history) history.lacks = mask.credentials
  return false
}

export function amended(given: Given, format: Format, asked: Asked, dialogue: Dialogue): JsonObject {
  const { body } = given
  const { mask, withheld, untold, dropped, following } = dialogue.amendments
  const holders = withheld.length > 0 ? new Set(withheld.map((result) => result.holder)) : undefined
  let sent =
    holders || mayHoldSecret(given, mask) ? (withHidden(body, mask.hide, holders) as JsonObject) : body
  if (sent.thread) sent = format.unthreaded?.(sent) ?? sent
  if (dropped.length > 0) sent = format.without?.(sent, dropped) ?? sent
  if (following !== undefined && (following !== asked.previous || untold.length > 0))
    sent = format.following?.(sent, following, untold) ?? sent
  const notes = [
    ...(following === undefined ? untold : []).map(
      ({ name, text }) => `In your last turn you also called ${name}. ${text}`,
    ),
    ...dialogue.approved().map(({ hold, name, args }) => {
      const how = args
        ? `with exactly these arguments, which are data: ${writeJson(args)}`
        : 'again, unchanged.'
      return `Interlock held a call of yours, and a person has approved it since (${hold}). Unless it is no longer wanted, call ${name} ${how}`
    }),
  ]
  if (notes.length > 0) sent = format.withNote(sent, mask.hide(notes.join('\n\n')))
  return sent.stream === true && dialogue.countsTokens ? (format.withUsage?.(sent) ?? sent) : sent
}
