import { createHash } from 'node:crypto'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import type { Call } from '../../history/call.js'
import { type Digested, newSalt } from '../../receipts/chain.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Parts } from '../parts.js'
import { isWithheld, marksWith } from '../secrets/kept-results.js'
import type { Mask } from '../secrets/mask.js'

const LARGE_CHARS = 1_000_000
const PIECE_BYTES = 256 * 1024
/** Long enough for a small call to take every step of the path. */
const PAUSE_MS = 3

/** A result that is in the store already, and that no receipt names yet. */
export interface StoredAhead {
  evidence: Digested
  /** What it was searched with. It holds none of these secrets. */
  mask: Mask
}

export const isLarge = (outcome: UpstreamOutcome) =>
  outcome.status === 'answered' && outcome.text.length > LARGE_CHARS

export const letOthersPass = (ms = PAUSE_MS) => sleep(ms)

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
  await letOthersPass()
  const mask = secrets.maskFor(call.request)
  if (mask.json(outcome.result) !== outcome.result) return undefined
  await letOthersPass()

  // A dropped piece stays in the journal, so none is written once there may be a new secret in it.
  const isStillPlain = () => secrets.maskFor(call.request) === mask && !isWithheld(parts, call)
  const salt = newSalt()
  const hash = createHash('sha256').update(salt)
  const bytes = Buffer.from(outcome.text)
  try {
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      const piece = bytes.subarray(start, start + PIECE_BYTES)
      hash.update(piece)
      if (!isStillPlain()) return undefined
      await store.transact(() => pieces.add(call.id, start, piece), undefined, 'alone')
      // Another call's write commits a piece early, and the next one would then cut that call's batch short.
      await nextTurn()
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
