import type { Hash } from 'node:crypto'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'

/** One turn of a model, as the application was given it or sends it back. */
export interface Reply {
  kind: 'reply'
  text: string
  calls: { id: string; name: string; args: string | JsonObject }[]
  /** Parts of the turn that the provider keeps, and that the application names by id alone. */
  references?: string[]
  /** Names the provider's summary in it, or else a hosted tool's first work. Either may be all that a turn has. */
  work?: string
  /** The hosted tools whose work it holds. */
  hosted?: string[]
}

export interface Result {
  kind: 'result'
  id: string
  /** As the blocks of an MCP tool result. */
  content: JsonObject[]
  isError: boolean
  /** The part of the request's body that it came in. */
  holder?: JsonObject
}

/** What follows from a text alone. */
export interface Studied {
  digest: string
  secrets: readonly string[]
}

export interface Said {
  kind: 'system' | 'user' | 'attachment'
  text: string
  /** What tells one image or file from another. */
  source?: string
  /** Set for instructions, once the request has entered. */
  studied?: Studied
}

/** One part of a conversation with a model, whatever its wire format. */
export type Item = Said | Reply | Result

export const textOf = (item: Item): string =>
  item.kind === 'result' ? item.content.map(({ text }) => text ?? '').join('\n') : item.text

/** As good as the text, for telling items apart. */
export const gistOf = (item: Item): string => (item.kind === 'system' && item.studied?.digest) || textOf(item)

/** Comes again with a request that goes on from this one, so that no item of a long history is hashed twice. */
export interface Memo {
  /** That request begins with this many of these very items, but for its instructions. */
  settled: number
  hashed?: { seed: string; count: number; last?: Item; state: Hash }
}

/** What an application sends to a model. */
export interface Messages {
  items: Item[]
  /** The stored response that the items follow. */
  previous?: string
  /** The application's own name for its user. */
  endUser?: Json
  memo?: Memo
  /** The tools that the application runs. */
  functions: readonly { name: string }[]
}

/** Undefined unless they are one JSON object, with no key twice. */
export function argumentsOf(given: string | JsonObject): JsonObject | undefined {
  if (typeof given !== 'string') return given
  try {
    const parsed = given.trim() === '' ? {} : parseJson(given)
    return isJsonObject(parsed) ? parsed : undefined
  } catch {
    return undefined
  }
}
