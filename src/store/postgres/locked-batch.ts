import { type Evidence, type Head, link, type Seal } from '../../receipts/chain.js'
import type { ReceiptBody, ReceiptStamp } from '../../receipts/receipt.js'
import { type ChainEnd, Changes } from './changes.js'
import type { Statement } from './connection.js'
import type { Entered } from './lane.js'
import { FLEET } from './locks.js'
import { CHANNEL } from './presence.js'
import { idOf } from './reads.js'
import { SEQ_BLOCK } from './schema.js'

/** The marks that every transaction and heartbeat looks at. */
export const WATCHED = ['erasure', 'stop', FLEET] as const

/** One batch's time with its locks: what it has fetched and written, and where its chain has come to. */
export class LockedBatch {
  readonly changes = new Changes()
  /** Set when a read failed. Whatever caught the error, nothing that was decided on it may be kept. */
  failure: unknown
  /** The watched marks that it moves. */
  readonly moved = new Set<string>()
  #nextSeq: number
  #blockEnd: number

  constructor(
    readonly entered: Entered,
    /** The keys that it holds exclusively. */
    readonly keys: ReadonlySet<string>,
    public end: ChainEnd,
  ) {
    this.#nextSeq = entered.seq
    this.#blockEnd = entered.seq + SEQ_BLOCK
    if (keys.has(FLEET)) this.moved.add(FLEET)
  }

  /** The last receipt of the last commit that held the key exclusively. */
  markOf(key: string): { seq: number; time: number } {
    const [row] = this.entered.answers.get(idOf({ what: 'mark', name: key })) ?? []
    return { seq: Number(row?.value ?? 0), time: Number(row?.more ?? 0) }
  }

  nextSeq(takeBlock: () => number): number {
    if (this.#nextSeq === this.#blockEnd) {
      this.#nextSeq = takeBlock()
      this.#blockEnd = this.#nextSeq + SEQ_BLOCK
    }
    return this.#nextSeq
  }

  /** `keys` are the locks that the receipt's own work holds exclusively. */
  addReceipt(
    body: ReceiptBody & ReceiptStamp,
    evidence: Evidence | undefined,
    keys: readonly string[],
  ): void {
    const { seq, time } = body
    if (seq !== this.#nextSeq++) throw new Error(`Receipt ${seq} is out of turn.`)
    const marks = [FLEET, ...keys].map((key) => [key.split(' ', 1)[0], this.markOf(key).seq])
    const receipt =
      body.kind === 'decision'
        ? { ...body, history: { ...Object.fromEntries(marks), ...body.history } }
        : body
    const { text, head } = link(receipt, this.end)
    this.changes.receipts.set(seq, { seq, text, evidence, log: head.log, receipt })
    this.end = { ...head, seq, time, policy: body.kind === 'policy' ? body.policy : this.end.policy }
    if (['stop', 'unstop', 'revocation'].includes(body.kind)) this.moved.add('stop')
    // Both change events that other nodes may have cached.
    if (body.kind === 'erasure' || (body.kind === 'reconciliation' && body.status)) this.moved.add('erasure')
  }

  statements(node: string, seal: (head: Head) => Seal): Statement[] {
    const { changes, end, keys, moved } = this
    if (changes.count === 0) return []
    const last = changes.receipts.get(end.seq)
    if (last) last.seal = seal(end)
    const statements = changes.statements(node, end, [...new Set([...keys, ...moved])])
    // Commits that notify take turns, so only those that hold everything anyway do.
    return last && moved.size > 0 ? [...statements, { text: `NOTIFY ${CHANNEL}` }] : statements
  }
}
