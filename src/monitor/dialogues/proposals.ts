import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { labelsOf } from '../../contracts/marks.js'
import type { Actor } from '../../history/events.js'
import type { Documents } from '../../store/store.js'
import { actionOf } from '../call/prepare.js'
import type { Parts } from '../parts.js'
import { type Carried, joinCarried } from './carried.js'
import { type OpenCall, progressIn } from './progress.js'

const WAITS_MS = 600_000
const MAX_ARGUMENTS = 32

export interface Proposal {
  principal: string
  conversation: string
  /** The call's id in its conversation. */
  call: string
  /** The task of its application key. */
  key: string
  /** Keyed digests of the whole call, and of each argument. */
  action: string
  args: string[]
  until: number
  isTaken?: boolean
}

type Holder = Pick<Actor, 'tenant' | 'principal' | 'agent'>

const agentOf = ({ tenant, agent }: Holder, name = '') => JSON.stringify([tenant, agent, name])
const idOf = ({ conversation, call }: Pick<Proposal, 'conversation' | 'call'>) => `${conversation}\n${call}`
const toolOf = ({ tenant, principal, agent }: Holder, name: string) =>
  JSON.stringify([tenant, principal, agent, name])

/**
 * Calls that a model proposed to the gateway's own tools. Each was tried before its release, and is judged for good
 * when the application brings it to the gateway, in the conversation that proposed it. Writes run inside a transaction.
 */
export class Proposals {
  readonly #waiting: Documents<Proposal>
  readonly #behind: Documents<Carried>
  readonly #connected: Documents<true>

  constructor(private readonly parts: Parts) {
    this.#waiting = parts.store.documents('proposal')
    this.#behind = parts.store.documents('behind-proposals')
    this.#connected = parts.store.documents('connected-agent')
  }

  /** Whether the agent has come to the gateway; with a name, whether it has called that tool there. */
  hasConnected(holder: Holder, name?: string): boolean {
    return this.#connected.get(agentOf(holder, name)) !== undefined
  }

  noteConnected(holder: Holder, name?: string): void {
    if (!this.hasConnected(holder, name)) this.#connected.put(agentOf(holder, name), true)
  }

  /**
   * All that has stood behind a model's proposals of the tool. A call that fits no waiting proposal may still be one:
   * applications put calls off, and two principals' calls can be the same.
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
  add(
    holder: Holder,
    name: string,
    args: JsonObject,
    from: Pick<Proposal, 'conversation' | 'call' | 'key'>,
  ): void {
    const until = this.parts.ledger.now() + WAITS_MS
    const proposal = { ...from, ...this.#digestsOf(name, args), principal: holder.principal, until }
    for (const each of this.#waiting.list(agentOf(holder, name)))
      if (each.until <= until - WAITS_MS) this.#waiting.remove(idOf(each))
    this.#waiting.put(idOf(from), proposal, agentOf(holder, name))
  }

  /**
   * The proposal that a call at the gateway stems from. Applications add defaults, reword arguments and send a call
   * again, so it is the one that fits best of those with no result yet. Throws when that cannot be told.
   */
  find(caller: Actor, name: string, args: JsonObject): Proposal | undefined {
    const given = this.#digestsOf(name, args)
    const now = this.parts.ledger.now()
    const isWhole = (each: Proposal) => each.args.every((arg) => given.args.includes(arg))
    const open = this.#waiting.list(agentOf(caller, name)).filter(({ until }) => until > now)
    // A key serves many principals. A call runs as one of them only if no other's could be the same.
    const whole = open.filter(
      (each) => isWhole(each) && (each.key === caller.task || each.principal === caller.principal),
    )
    const principals = new Set(whole.map(({ principal }) => principal))
    if (principals.size > 1) return undefined
    const candidates =
      whole.length > 0 ? whole : open.filter(({ principal }) => principal === caller.principal)
    const fitOf = ({ action, args, isTaken }: Proposal) =>
      2 *
        (action === given.action
          ? MAX_ARGUMENTS + 1
          : args.filter((each) => given.args.includes(each)).length) +
      Number(!isTaken)
    const bestFit = candidates.reduce((fit, each) => Math.max(fit, fitOf(each)), whole.length > 0 ? 0 : 1)
    // An older one that still waits has most likely been given up.
    const [newest, ...others] = candidates
      .filter((each) => fitOf(each) === bestFit)
      .sort((first, second) => second.until - first.until)
    if (
      others.some(
        ({ conversation, action }) => conversation !== newest?.conversation && action !== newest?.action,
      )
    )
      throw new InterlockError(
        'refused',
        'The call could stem from more than one conversation. Send its arguments as the model wrote them.',
      )
    return newest
  }

  take(holder: Holder, name: string, proposal: Proposal, arrival: OpenCall['arrival']): void {
    this.#waiting.put(idOf(proposal), { ...proposal, isTaken: true }, agentOf(holder, name))
    const documents = progressIn(this.parts.store)
    const progress = documents.get(proposal.conversation)
    const open = progress?.open?.map((each) => (each.id === proposal.call ? { ...each, arrival } : each))
    documents.put(proposal.conversation, { ...progress, open })
  }

  withdraw(conversation: string, { id: call, listed }: OpenCall): void {
    if (listed !== undefined) this.#waiting.remove(idOf({ conversation, call }))
  }

  #digestsOf(tool: string, args: JsonObject): Pick<Proposal, 'action' | 'args'> {
    const digestOf = (part: JsonObject) => actionOf(this.parts, { tool, args: part })
    const members = Object.entries(args).slice(0, MAX_ARGUMENTS)
    return {
      action: digestOf(args),
      args: members.map(([key, value]) => digestOf({ [key]: value }).slice(0, 8)),
    }
  }
}
