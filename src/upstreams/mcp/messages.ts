import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { parseJsonMembers } from '../../base/parse-json.js'
import { waitForLull } from '../pauses.js'
import { type Progress, SERVER_SAID, type UpstreamOutcome } from '../upstream.js'

export type Incoming =
  | { kind: 'reply'; id: Json | undefined; outcome: UpstreamOutcome }
  | { kind: 'request'; id: Json; method: string; params: JsonObject }
  | { kind: 'notification'; method: string; params: JsonObject }
  | { kind: 'unreadable'; cause: string }

export function readMessage(text: string): Incoming {
  let parsed: ReturnType<typeof parseJsonMembers>
  try {
    parsed = parseJsonMembers(text)
  } catch (error) {
    // The native parser quotes a few characters of the text, and half a secret cannot be redacted.
    const isOurs = error instanceof InterlockError && error.cause === undefined
    return {
      kind: 'unreadable',
      cause: isOurs ? `${SERVER_SAID} malformed JSON. ${error.message}` : 'It is not JSON.',
    }
  }
  const { value, members } = parsed
  if (isJsonObject(value) && value.jsonrpc === '2.0') {
    const { id, method } = value
    if (typeof method !== 'string') return { kind: 'reply', id, outcome: outcomeOf(value, members) }
    const params = isJsonObject(value.params) ? value.params : {}
    if (id !== undefined) return { kind: 'request', id, method, params }
    return { kind: 'notification', method, params }
  }
  return { kind: 'unreadable', cause: 'It is not a JSON-RPC message.' }
}

/** For a text whose edges say that it is the reply to `id`. */
export async function readLargeReply(text: string, id: number): Promise<UpstreamOutcome> {
  await waitForLull()
  const message = readMessage(text)
  if (message.kind === 'reply' && message.id === id) return message.outcome
  const cause = message.kind === 'unreadable' ? message.cause : 'It is not the reply that it seemed to be.'
  return { status: 'unknown', reason: `The reply is unreadable. ${cause}` }
}

function outcomeOf({ result, error }: JsonObject, members: Map<string, string>): UpstreamOutcome {
  if (isJsonObject(result) && !error)
    return { status: 'answered', result, text: members.get('result') as string }
  if (!result && isJsonObject(error) && typeof error.code === 'number' && typeof error.message === 'string') {
    const { code, message, data } = error
    return { status: 'rejected', error: data === undefined ? { code, message } : { code, message, data } }
  }
  return { status: 'unknown', reason: 'The reply must hold either a result object or a well-formed error.' }
}

export function progressOf({ progress, total, message }: JsonObject): Progress | undefined {
  if (typeof progress !== 'number') return undefined
  return {
    progress,
    ...(typeof total === 'number' && { total }),
    ...(typeof message === 'string' && { message }),
  }
}

const EDGE_CHARS = 256
const VERSION = '(?:"jsonrpc":"2\\.0",)?'
const REPLY_START = new RegExp(`^\\{${VERSION}(?:"id":(\\d+),)?${VERSION}"(?:result|error)":`)
const REPLY_END = /,"id":(\d+)(?:,"jsonrpc":"2\.0")?\}$/

/** The id of a reply that cannot be parsed. Only at its two ends is a member certainly at the top level. */
export function replyIdAtEdges(head: string, tail: string): number | undefined {
  const start = REPLY_START.exec(head.slice(0, EDGE_CHARS).replace(/\s/g, ''))
  const id = start && (start[1] ?? REPLY_END.exec(tail.slice(-EDGE_CHARS).replace(/\s/g, ''))?.[1])
  return id ? Number(id) : undefined
}
