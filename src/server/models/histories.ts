// Each request of a conversation repeats the one before, byte for byte, up to its last messages. That part is copied,
// parsed and read once. The value is always the one that parsing the whole body would give.
import { isUtf8 } from 'node:buffer'
import { LRUCache } from 'lru-cache'
import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { parseJsonAround, type Repeated } from '../../base/parse-json.js'
import type { Item, Messages } from '../../monitor/door.js'
import { sizeOf } from './provider.js'

const MIN_BYTES = 16 * 1024
/** To keep a shorter conversation costs more than to read it again. */
const MIN_MESSAGES = 16
const KEPT_BYTES = 32 * 1024 * 1024
const KEPT_TOOL_CHARS = 2_000_000
const MAX_KEPT = 256
const KEPT_MS = 600_000
/** Applications move their cache markers along the last messages. */
const CHANGING_MESSAGES = 4
const PROBE_BYTES = 128
const GROWTH = 1.5

/** What has been made of a conversation's messages. */
export interface History {
  /** How many of the messages the next request must repeat, to be given this. */
  settled: number
  read?: { count: number; items: Item[]; fetches?: string }
  memo: NonNullable<Messages['memo']>
  /** Set once the whole body has been searched, and had none of these credentials. */
  lacks?: object
}

/** The start of a body, up to the end of one of its messages. */
interface Start {
  owner: string
  /** Its bytes come first in `room`. They are never changed, since a provider may still be reading them. */
  room: Buffer
  sizeBytes: number
  /** The text before the list of messages. */
  head: string
  messages: Json[]
  history: History
}

export interface Given {
  body: JsonObject
  /** The body as it came, cut only between messages. */
  pieces: Buffer[]
  history?: History
  /** The credentials that the first piece is known to have none of. */
  startLacks?: object
}

/** Whether the chunks have the start's bytes, from an offset to its end. */
function haveSame(chunks: readonly Buffer[], { room, sizeBytes }: Start, from: number): boolean {
  let offset = 0
  for (const chunk of chunks) {
    const [start, end] = [Math.max(from, offset), Math.min(sizeBytes, offset + chunk.length)]
    if (start < end && chunk.compare(room, start, end, start - offset, end - offset) !== 0) return false
    offset += chunk.length
  }
  return offset > sizeBytes
}

function byteAt(chunks: readonly Buffer[], at: number): number | undefined {
  let offset = at
  for (const chunk of chunks) {
    if (offset < chunk.length) return chunk[offset]
    offset -= chunk.length
  }
  return undefined
}

function bytesAfter(chunks: readonly Buffer[], from: number): Buffer {
  if (from === 0 && chunks.length === 1) return chunks[0] as Buffer
  let offset = 0
  return Buffer.concat(
    chunks.map((chunk) => {
      offset += chunk.length
      return chunk.subarray(Math.max(0, from - offset + chunk.length))
    }),
  )
}

function roomWith(known: Start | undefined, more: Buffer): Buffer {
  if (!known) return more
  const sizeBytes = known.sizeBytes + more.length
  const room = sizeBytes <= known.room.length ? known.room : Buffer.allocUnsafe(Math.ceil(sizeBytes * GROWTH))
  if (room !== known.room) known.room.copy(room, 0, 0, known.sizeBytes)
  more.copy(room, known.sizeBytes)
  return room
}

export class Histories {
  readonly #starts = new LRUCache<Start, true>({
    max: MAX_KEPT,
    maxSize: KEPT_BYTES,
    ttl: KEPT_MS,
    ttlAutopurge: true,
  })
  readonly #tools = new LRUCache<string, NonNullable<Repeated['last']>>({
    max: MAX_KEPT,
    maxSize: KEPT_TOOL_CHARS,
    ttl: KEPT_MS,
    ttlAutopurge: true,
  })

  /** `list` is the member that has the messages. `owner` is one caller at one endpoint, and shares nothing with another. */
  parse(chunks: readonly Buffer[], list: string, owner: string): Given {
    const isLong = sizeOf(chunks) >= MIN_BYTES
    const known = isLong ? this.#take(chunks, owner) : undefined
    const rest = bytesAfter(chunks, known?.sizeBytes ?? 0)
    if (!isUtf8(rest)) throw new InterlockError('invalid', 'The body is not valid UTF-8.')
    // One empty message stands for those that are known.
    const text = known ? `${known.head}[{}${rest.toString()}` : rest.toString()
    const { value: body, start, ends } = this.#parseSparingTools(text, list, owner)
    if (!isJsonObject(body)) throw new InterlockError('invalid', 'The body must be a JSON object.')
    const pieces = known ? [known.room.subarray(0, known.sizeBytes), rest] : [rest]
    const parsed = body[list]
    if (!isLong || !Array.isArray(parsed) || (!known && parsed.length < MIN_MESSAGES)) return { body, pieces }

    const messages = known ? known.messages.concat(parsed.slice(1)) : parsed
    body[list] = messages
    const changing = Math.min(CHANGING_MESSAGES, parsed.length - 1)
    const end = ends.length === parsed.length ? ends.at(-1 - changing) : undefined
    if (end === undefined) return { body, pieces }
    const more = rest.subarray(0, rest.length - Buffer.byteLength(text.slice(end)))
    const settled = messages.length - changing
    const history = {
      memo: { settled: 0, hashed: known?.history.memo.hashed },
      read: known?.history.read,
      settled,
    }
    const room = roomWith(known, more)
    const head = known?.head ?? text.slice(0, start)
    const sizeBytes = (known?.sizeBytes ?? 0) + more.length
    this.#starts.set({ owner, room, sizeBytes, head, messages: messages.slice(0, settled), history }, true, {
      size: room.buffer.byteLength,
    })
    return { body, pieces, history, startLacks: known?.history.lacks }
  }

  /** An application declares the same tools in every request, and they can be most of it. */
  #parseSparingTools(text: string, list: string, owner: string) {
    const last = this.#tools.get(owner)
    const tools: Repeated = { name: 'tools', last }
    const parsed = parseJsonAround(text, list, tools)
    if (tools.last && tools.last !== last)
      this.#tools.set(owner, tools.last, { size: tools.last.text.length })
    return parsed
  }

  #take(chunks: readonly Buffer[], owner: string): Start | undefined {
    for (const start of this.#starts.keys()) {
      const probed = Math.max(0, start.sizeBytes - PROBE_BYTES)
      const fits =
        start.room[probed] === byteAt(chunks, probed) &&
        start.owner === owner &&
        haveSame(chunks, start, probed) &&
        haveSame(chunks, start, 0)
      if (fits && this.#starts.delete(start)) return start
    }
    return undefined
  }
}
