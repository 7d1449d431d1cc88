import type { VerifiedScope } from '../../authority/scope.js'
import { type Influence, principalKeyOf } from '../../history/events.js'
import { influenceOf, joinInfluence } from '../../history/influence.js'
import type { Documents } from '../../store/store.js'
import { recordInput } from '../inputs/messages.js'
import type { Ledger } from '../ledger.js'
import { IDLE_RENEWAL_MS, type Person, type RollingRequests } from './rolling.js'
import type { Opening, Tasks } from './tasks.js'

const RECENT_REQUESTS = 32

interface Conversation {
  request: string
  /** By agent. Every scope is for the same task, so that asking for another resets nothing. */
  tasks: [agent: string, task: string][]
}

export interface ConversationTerms
  extends Pick<Opening, 'by' | 'tools' | 'limits' | 'trigger' | 'renewsAfterMs'> {
  /** For a new key: the key whose request it joins. */
  continues?: string
  /** For a new key that no person is known to have started: it takes in all that the recent conversations did. */
  inherits?: boolean
  /** For a new key: it takes in all that the person's rolling request did. `inherits` implies this. */
  inheritsRolling?: boolean
  /** For a new key that is a fork of an unknown conversation: `inherits` goes back to the last `interlock new`. */
  isFork?: boolean
  /** Whether it is like the rolling request: `interlock new` ends it, and a pause renews its budget. */
  rolls?: boolean
}

/** Gives each conversation a request of its own. Writes run inside a transaction. */
export class Conversations {
  readonly #byKey: Documents<Conversation>
  /** By person: the requests that were used last, newest last. */
  readonly #recent: Documents<string[]>
  /** By person: the few older requests that between them have all the taint and labels of the older ones. */
  readonly #older: Documents<string[]>

  constructor(
    private readonly ledger: Ledger,
    private readonly tasks: Tasks,
    private readonly rolling: RollingRequests,
  ) {
    this.#byKey = ledger.store.documents('conversation')
    this.#recent = ledger.store.documents('recent-conversations')
    this.#older = ledger.store.documents('older-conversations')
  }

  scopeFor(person: Person, agent: string, key: string, terms: ConversationTerms): VerifiedScope {
    const { continues, inherits, inheritsRolling, isFork, rolls, ...given } = terms
    const grant = rolls ? { ...given, renewsAfterMs: IDLE_RENEWAL_MS } : given
    const known =
      this.#find(person, key) ?? (continues === undefined ? undefined : this.#find(person, continues))
    const task = known?.tasks.find(([name]) => name === agent)?.[1]
    const scope = task
      ? this.tasks.regrant(task, grant)
      : this.tasks.open(Object.assign({}, person, grant, { agent, request: known?.request }))
    const tasks: Conversation['tasks'] = [...(known?.tasks ?? [])]
    if (!task) tasks.push([agent, scope.task])
    if (!task && rolls) this.rolling.adopt(scope)
    this.#byKey.put(`${principalKeyOf(person)}\n${key}`, { request: scope.request, tasks })

    const others = this.#recent.get(principalKeyOf(person))?.filter((each) => each !== scope.request) ?? []
    this.#recent.put(principalKeyOf(person), [...others.slice(1 - RECENT_REQUESTS), scope.request])
    if (rolls && others.length >= RECENT_REQUESTS)
      this.#keepOlder(person, others.slice(0, 1 - RECENT_REQUESTS))
    if (!known && isFork) this.takeIn(this.#older.get(principalKeyOf(person)) ?? [], scope)
    const rollingRequest = (inherits || inheritsRolling) && this.rolling.requestOf(person)
    if (!known) this.takeIn([...(inherits ? others : []), ...(rollingRequest ? [rollingRequest] : [])], scope)
    return scope
  }

  has(person: Person, key: string): boolean {
    return this.#find(person, key) !== undefined
  }

  /** Brings the taint and labels of the person's other requests into the scope's. */
  takeIn(requests: readonly string[], scope: VerifiedScope): void {
    for (const request of requests) {
      const sender = this.tasks.sharedActor(request)
      if (principalKeyOf(sender) !== principalKeyOf(scope) || this.#hasEnded(request)) continue
      const own = this.#takenBy(scope.request)
      const theirs = this.#takenBy(request)
      if (!theirs || joinInfluence(own, theirs) === own) continue
      // Rules of one request cannot see another's reads, so the labels come as an input with no call behind it.
      const brings = influenceOf(
        this.ledger.store.nextSeq(),
        theirs.untrusted !== undefined,
        Object.keys(theirs.marks),
      )
      recordInput(this.ledger, scope, `request ${request}`, '', brings)
    }
  }

  #takenBy(request: string): Influence | undefined {
    return this.ledger.history.request(request).context(request).influence
  }

  #keepOlder(person: Person, requests: string[]): void {
    let taken: Influence | undefined
    const adds = (request: string) => {
      const before = taken
      if (!this.#hasEnded(request)) taken = joinInfluence(taken, this.#takenBy(request))
      return taken !== before
    }
    const id = principalKeyOf(person)
    this.#older.put(id, [...(this.#older.get(id) ?? []), ...requests].filter(adds))
  }

  #find(person: Person, key: string): Conversation | undefined {
    const conversation = this.#byKey.get(`${principalKeyOf(person)}\n${key}`)
    return conversation && !this.#hasEnded(conversation.request) ? conversation : undefined
  }

  #hasEnded(request: string): boolean {
    return this.rolling.hasEnded({ ...this.tasks.sharedActor(request), chain: [] })
  }
}
