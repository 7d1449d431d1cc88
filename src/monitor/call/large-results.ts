import { createHash } from 'node:crypto'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { isJsonObject, type Json } from '../../base/json.js'
import { LARGE_CHARS, PIECE_CHARS, piecesOf } from '../../base/pieces.js'
import type { Call } from '../../history/call.js'
import { type Digested, newSalt } from '../../receipts/chain.js'
import { letOthersPass, waitForLull } from '../../upstreams/pauses.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Parts } from '../parts.js'
import { isWithheld, marksWith } from '../secrets/kept-results.js'
import type { Mask } from '../secrets/mask.js'

/** Longer than any spelling that a mask looks for. */
const OVERLAP_CHARS = 4096
const TEXT_OVERHEAD_CHARS = 100
const BETWEEN_TOKENS = /[^\w.-]/g

/** A result that is in the store already, and that no receipt names yet. */
export interface StoredAhead {
  evidence: Digested
  /** What it was searched with. It holds none of these secrets. */
  mask: Mask
}

export const isLarge = (outcome: UpstreamOutcome) =>
  outcome.status === 'answered' && outcome.text.length > LARGE_CHARS

/** The texts of a value, a long one in overlapping pieces. A cut inside a word could part a token. */
function* textsToSearch(value: Json, mask: Mask): Iterable<string> {
  if (Array.isArray(value)) for (const item of value) yield* textsToSearch(item, mask)
  else if (isJsonObject(value))
    for (const key in value) {
      if (mask.key(key) !== key) yield key
      yield* textsToSearch(value[key] as Json, mask)
    }
  else if (value !== null && typeof value !== 'boolean') {
    const text = String(value)
    for (let start = 0, end = 0; start < text.length; start = end) {
      BETWEEN_TOKENS.lastIndex = start + PIECE_CHARS
      end = BETWEEN_TOKENS.exec(text)?.index ?? text.length
      yield text.slice(start, end + OVERLAP_CHARS)
    }
  }
}

/** A piece's edge can make a secret seem to be there, which costs only time. */
async function mayHoldSecret(result: Json, mask: Mask): Promise<boolean> {
  let chars = 0
  for (const text of textsToSearch(result, mask)) {
    if (mask.text(text) !== text) return true
    chars += text.length + TEXT_OVERHEAD_CHARS
    if (chars < PIECE_CHARS) continue
    chars = 0
    await nextTurn()
  }
  return false
}

/**
 * Stores a large result a piece to a commit, so that other calls are served in between. Undefined when it must
 * be recorded in one go: it holds secrets, or the store takes no pieces, or lost one.
 */
export async function storeAhead(
  parts: Parts,
  call: Call,
  outcome: UpstreamOutcome,
): Promise<StoredAhead | undefined> {
  const { store, secrets } = parts
  const { pieces } = store
  if (!pieces || outcome.status !== 'answered') return undefined
  if (isWithheld(parts, call, marksWith(call, outcome.result))) return undefined
  const quietSeq = store.nextSeq()
  await waitForLull()
  const mask = secrets.maskFor(call.request)
  if (await mayHoldSecret(outcome.result, mask)) return undefined

  // A dropped piece stays in the journal, so none is written once there may be a new secret in it.
  const isStillPlain = () => secrets.maskFor(call.request) === mask && !isWithheld(parts, call)
  const salt = newSalt()
  const hash = createHash('sha256').update(salt)
  let start = 0
  try {
    for (const text of piecesOf(outcome.text)) {
      const piece = Buffer.from(text)
      hash.update(piece)
      if (!isStillPlain()) return undefined
      await store.transact(() => pieces.add(call.id, start, piece), undefined, 'alone')
      start += piece.length
      // Another call takes several turns, and without a pause would wait for a piece in each.
      await (store.nextSeq() === quietSeq ? nextTurn() : letOthersPass())
    }
  } catch {
    return undefined
  }
  return { mask, evidence: { salt, text: '', piecesOf: call.id, digest: hash.digest('hex') } }
}

/** In a commit of its own: pieces that have filled the disk must not wait for an outcome that it has no room for. */
export async function dropAhead({ store }: Parts, call: Call): Promise<void> {
  const { pieces } = store
  // If this is lost too, they go when the outcome is recorded.
  if (pieces) await store.transact(() => pieces.drop(call.id), undefined, 'alone').catch(() => {})
}
