import type { JsonObject } from '../../base/json.js'
import type { Actor } from '../../history/events.js'
import { sha256 } from '../../receipts/chain.js'
import type { Documents } from '../../store/store.js'
import { actionOf } from '../call/prepare.js'
import type { Parts } from '../parts.js'
import { progressIn } from './progress.js'

const WAITS_MS = 600_000
const MAX_ALIKE = 64

export interface Proposal {
  conversation: string
  /** The task of its application key. */
  key: string
  until: number
}

/**
 * Calls that a model proposed to the gateway's own tools. Each is judged when the application brings it to the
 * gateway, in the conversation that proposed it. Writes run inside a transaction.
 */
export class Proposals {
  readonly #waiting: Documents<Proposal[]>

  constructor(private readonly parts: Parts) {
    this.#waiting = parts.store.documents('proposal')
  }

  /** `name` is the tool's name for MCP clients. */
  idOf({ tenant, principal, agent }: Actor, name: string, args: JsonObject): string {
    return sha256(
      JSON.stringify([tenant, principal, agent, actionOf(this.parts, { tool: name, args })]),
    ).slice(0, 32)
  }

  add(id: string, proposal: Omit<Proposal, 'until'>): void {
    const until = this.parts.ledger.now() + WAITS_MS
    this.#save(id, [...(this.#waiting.get(id) ?? []), { ...proposal, until }].slice(-MAX_ALIKE))
  }

  has(id: string): boolean {
    return this.#waiting.get(id) !== undefined
  }

  /** The newest, since an older one that still waits has most likely been given up. */
  take(id: string): Proposal | undefined {
    const waiting = this.#waiting.get(id) ?? []
    const newest = waiting.at(-1)
    if (!newest || newest.until <= this.parts.ledger.now()) return undefined
    this.#save(id, waiting.slice(0, -1))
    const documents = progressIn(this.parts.store)
    const { open = [], ...progress } = documents.get(newest.conversation) ?? {}
    const call = open.find(({ proposal }) => proposal === id)
    const judged = open.map((each) => (each === call ? { id: each.id, wasJudged: true } : each))
    documents.put(newest.conversation, { ...progress, open: judged })
    return newest
  }

  withdraw(id: string, conversation: string): void {
    const waiting = this.#waiting.get(id) ?? []
    const at = waiting.findIndex((each) => each.conversation === conversation)
    if (at >= 0) this.#save(id, waiting.toSpliced(at, 1))
  }

  #save(id: string, waiting: Proposal[]): void {
    if (waiting.length > 0) this.#waiting.put(id, waiting)
    else this.#waiting.remove(id)
  }
}
