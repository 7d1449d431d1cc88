import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import { principalKeyOf } from '../../history/events.js'
import type { Door, Person } from '../../monitor/door.js'
import type { HookEvent } from './clients.js'
import { parentIn } from './forks.js'
import type { Launches } from './launches.js'

const REMEMBERED_CONVERSATIONS = 1000
const RENEWAL_MARGIN_MS = 60_000
const BEGINS_ANEW = /^(?:startup|clear)$/

/** What is known of one conversation besides its history. Losing it costs questions, and never gains a permit. */
export interface Conversation {
  key: string
  person: Person
  agent: string
  /** Where the person started it. */
  folder?: string
  /** How the client said that it began. */
  source?: string
  /** The commands that the person's last prompt asked for in plain words. */
  asked?: string[]
  /** Whether it has sent messages to other agents. */
  sendsMessages?: boolean
  /** Whether its instruction files were looked for since the client last loaded them. */
  hasLoaded?: boolean
  /** The instruction files that it has taken in, each with the time of its last change. */
  instructions: Map<string, number>
  /** Granting a scope writes a receipt, which one event in many should pay for. */
  scope?: VerifiedScope
}

/** Finds the request of each client's conversation. Only one that a person starts begins with no history. */
export class Conversations {
  /** The names under which agents have started teammates. */
  readonly teammates = new LRUCache<string, true>({ max: REMEMBERED_CONVERSATIONS })
  readonly #known = new LRUCache<string, Conversation>({ max: REMEMBERED_CONVERSATIONS })

  constructor(
    private readonly door: Door,
    private readonly launches: Launches,
  ) {
    door.read.ledger.on('policy', () => this.#known.forEach((conversation) => void delete conversation.scope))
  }

  /** A subagent's session is its parent's id, a line break and its own. */
  of(session: string, person: Person, agent: string): Conversation {
    const key = `hook:${session.split('\n', 1)[0]}`
    const id = `${principalKeyOf(person)}\n${agent}\n${key}`
    const conversation = this.#known.get(id) ?? { key, person, agent, instructions: new Map() }
    this.#known.set(id, conversation)
    return conversation
  }

  /** Opens the request if the event is the conversation's first. */
  async scopeOf(conversation: Conversation, event?: HookEvent): Promise<VerifiedScope> {
    const { rolling, revocations, ledger, conversations } = this.door.read
    const { scope: kept, key, person, agent, source } = conversation
    const isFresh = kept && kept.expiresAt - ledger.now() > RENEWAL_MARGIN_MS
    if (isFresh && !rolling.hasEnded(kept) && !revocations.covers(kept)) return kept

    const isNew = !conversations.has(person, key)
    if (isNew) await this.launches.begin(person, key)
    const parent = isNew && event?.kind === 'prompt' ? parentIn(event.transcript) : undefined
    const isPersons = event?.kind === 'prompt' && !event.isAgents && !parent
    const terms = {
      by: 'desktop',
      rolls: true,
      isFork: parent !== undefined || /^(?:fork|resume)$/.test(source ?? ''),
      continues: parent && `hook:${parent}`,
      inherits: !isPersons || !BEGINS_ANEW.test(source ?? 'startup'),
    }
    // With no word of its start, it may be older than this version, when conversations shared the rolling request.
    const scope = await this.door.control.conversationScope(person, agent, key, {
      ...terms,
      inheritsRolling: source === undefined,
    })
    if (scope.request !== kept?.request)
      Object.assign(conversation, { instructions: new Map(), hasLoaded: false })
    conversation.scope = scope
    return scope
  }

  /** The requests that a message from another agent may have come from. */
  senders(): string[] {
    return [...this.#known.values()].flatMap(({ scope, sendsMessages }) =>
      scope && sendsMessages ? scope.request : [],
    )
  }
}
