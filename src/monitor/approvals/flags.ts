import type { MatchRecord } from '../../authority/hold.js'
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
  /** The call that undid it. */
  undoneBy?: number
  /** How often the tool refused the undo. Each such answer makes the next try a new call. */
  failedUndos?: number
  /** The task whose undo was held. Only that task can use the approval. */
  heldUndo?: string
}

const OPEN = 'open'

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
      }
      if (flag.undoneBy !== undefined) return []
      this.#flags.put(String(call), flag, OPEN)
      return [flag]
    })
  }

  update(call: number, change: Partial<Flag>): void {
    const flag = { ...(this.get(call) as Flag), ...change }
    this.#flags.put(String(call), flag, flag.undoneBy === undefined ? OPEN : undefined)
  }
}
