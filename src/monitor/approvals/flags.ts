import type { MatchRecord } from '../../authority/hold.js'
import { InterlockError } from '../../base/errors.js'
import type { StoredCall } from '../../history/events.js'
import { whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import type { Ledger } from '../ledger.js'

/** A reversible call that led to a refusal, and that a person should think about undoing. */
export interface Flag {
  call: number
  tenant: string
  request: string
  tool: string
  /** The decision that was refused. */
  refusal: number
  /** The rules that matched it as a step. Absent in a flag of 0.1.0. */
  rules?: string[]
  /** The call that undid it. */
  undoneBy?: number
  /** A person has undone it by hand, or decided to keep it. */
  cleared?: 'undone' | 'kept'
  /** How often the tool refused the undo. Each such answer makes the next try a new call. */
  failedUndos?: number
  /** The task whose undo was held. Only that task can use the approval. */
  heldUndo?: string
}

const OPEN = 'open'

const isOpen = ({ undoneBy, cleared }: Flag) => undoneBy === undefined && !cleared

/** Writes run inside a transaction. */
export class Flags {
  readonly #flags: Documents<Flag>

  constructor(private readonly ledger: Ledger) {
    this.#flags = ledger.store.documents('flag')
  }

  get(call: number): Flag | undefined {
    return this.#flags.get(String(call))
  }

  open(): Flag[] {
    return this.#flags.list(OPEN).sort((first, second) => first.call - second.call)
  }

  /** Flags the matches' earlier steps that can be taken back, and returns those that have not been. */
  raiseFor(refusal: number, matches: readonly MatchRecord[]): Flag[] {
    const earlier = new Set(
      matches.flatMap(({ steps }) => Object.values(steps)).filter((seq) => seq !== refusal),
    )
    return [...earlier].flatMap((call) => {
      const { record } = this.ledger.store.event(call) ?? {}
      if (record?.kind !== 'call' || !record.effect || record.reversibility !== 'reversible') return []
      const flag = this.get(call) ?? {
        call,
        tenant: record.tenant,
        request: record.request,
        tool: record.tool,
        refusal,
        rules: matches.filter(({ steps }) => Object.values(steps).includes(call)).map(({ rule }) => rule),
      }
      if (!isOpen(flag)) return []
      this.#flags.put(String(call), flag, OPEN)
      return [flag]
    })
  }

  /** Throws unless the tenant has this flag, and it still waits for a person. */
  openIn(tenant: string, call: number): Flag {
    const flag = this.get(call)
    if (flag?.tenant !== tenant) throw new InterlockError('not-found', `Call ${call} is not flagged.`)
    if (!isOpen(flag))
      throw new InterlockError('refused', `Call ${call} has been ${flag.cleared ?? 'undone'}.`)
    return flag
  }

  clear({ call }: Flag, as: NonNullable<Flag['cleared']>, by: string): void {
    const { record } = this.ledger.store.event(call) as StoredCall
    this.ledger.record({ kind: 'flag', ...whoOf(record), call, as, by })
    this.update(call, { cleared: as })
  }

  update(call: number, change: Partial<Flag>): void {
    const flag = { ...(this.get(call) as Flag), ...change }
    this.#flags.put(String(call), flag, isOpen(flag) ? OPEN : undefined)
  }
}
