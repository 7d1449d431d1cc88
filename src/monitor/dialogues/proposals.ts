import type { JsonObject } from '../../base/json.js'
import { labelsOf } from '../../contracts/marks.js'
import type { Actor } from '../../history/events.js'
import { sha256 } from '../../receipts/chain.js'
import type { Documents } from '../../store/store.js'
import { actionOf } from '../call/prepare.js'
import type { Parts } from '../parts.js'
import { type Carried, joinCarried } from './carried.js'
import { progressIn } from './progress.js'

const WAITS_MS = 600_000
const MAX_ALIKE = 64

export interface Proposal {
  conversation: string
  /** The task of its application key. */
  key: string
  until: number
}

type Holder = Pick<Actor, 'tenant' | 'principal' | 'agent'>

const agentOf = ({ tenant, agent }: Holder) => JSON.stringify([tenant, agent])
const toolOf = ({ tenant, principal, agent }: Holder, name: string) =>
  JSON.stringify([tenant, principal, agent, name])

/**
 * Calls that a model proposed to the gateway's own tools. Each is judged when the application brings it to the
 * gateway, in the conversation that proposed it. Writes run inside a transaction.
 */
export class Proposals {
  readonly #waiting: Documents<Proposal[]>
  readonly #behind: Documents<Carried>
  readonly #connected: Documents<true>

  constructor(private readonly parts: Parts) {
    this.#waiting = parts.store.documents('proposal')
    this.#behind = parts.store.documents('behind-proposals')
    this.#connected = parts.store.documents('connected-agent')
  }

  hasConnected(holder: Holder): boolean {
    return this.#connected.get(agentOf(holder)) !== undefined
  }

  noteConnected(holder: Holder): void {
    this.#connected.put(agentOf(holder), true)
  }

  /**
   * All that has stood behind a model's proposals of the tool. A call that fits no waiting proposal may still be one:
   * applications add defaults, send a call again, and serve many principals over one connection.
   */
  behind(holder: Holder, name: string): Carried | undefined {
    return this.#behind.get(toolOf(holder, name))
  }

  addBehind(holder: Holder, name: string, { untrusted, marks }: Carried): void {
    // Marks name owners and places without bound, and labels are few.
    const carried = joinCarried(this.behind(holder, name), { untrusted, marks: labelsOf(marks) })
    this.#behind.put(toolOf(holder, name), carried)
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
