import { LRUCache } from 'lru-cache'
import type { Scope, VerifiedScope } from '../authority/scope.js'
import type { Documents } from '../store/store.js'
import type { Ledger } from './ledger.js'
import { recordWords } from './messages.js'
import type { Tasks } from './tasks.js'

/** A pause this long renews a rolling request's budget. Its taint and labels stay. */
const IDLE_RENEWAL_MS = 1_800_000
const REMEMBERED_TASKS = 50_000

interface RollingRequest {
  request?: string
  /** By agent. A new token is for the same task, so that fetching one resets nothing. */
  tasks: [agent: string, task: string][]
  /** Stated by `interlock new`, and waiting for the first task. */
  goal?: string
}

export interface Person {
  tenant: string
  principal: string
}

const idOf = ({ tenant, principal }: Person) => `${tenant}\n${principal}`

/** The one request that all of a person's desktop clients share. Writes run inside a transaction. */
export class RollingRequests {
  readonly #current: Documents<RollingRequest>
  /** By task. That is settled before its first token exists, so no node need ask the store twice. */
  readonly #areRolling = new LRUCache<string, boolean>({ max: REMEMBERED_TASKS })

  constructor(
    private readonly ledger: Ledger,
    private readonly tasks: Tasks,
  ) {
    this.#current = ledger.store.documents('rolling')
  }

  scopeFor(person: Person, agent: string, by = 'desktop'): VerifiedScope {
    const { request, tasks, goal } = this.#current.get(idOf(person)) ?? { tasks: [] }
    const task = tasks.find(([name]) => name === agent)?.[1]
    if (task && this.#isAsGranted(this.tasks.get(task).scope)) return this.tasks.refresh(task, { by })

    // A new policy means a new task, which must not be a way out from under a stop.
    if (task) this.tasks.checkNotStopped(this.tasks.get(task).scope)
    const scope = this.tasks.open({
      ...person,
      agent,
      by,
      request,
      goal,
      renewsAfterMs: IDLE_RENEWAL_MS,
    })
    const others = tasks.filter(([name]) => name !== agent)
    this.#current.put(idOf(person), { request: scope.request, tasks: [...others, [agent, scope.task]] })
    this.ledger.store.documents('rolling-task').put(scope.task, this.ledger.policy.version)
    return scope
  }

  /** A person's act. Tokens for the old request stop working, and clients fetch new ones by themselves. */
  renew(person: Person, by: string, goal?: string): { ended?: string } {
    const ended = this.#current.get(idOf(person))?.request
    this.ledger.record({ kind: 'renewal', ...person, request: ended, by })
    this.#current.put(idOf(person), { tasks: [], goal })
    return { ended }
  }

  /** What the person typed to a client that reports it. */
  addWords(scope: VerifiedScope, text: string): void {
    recordWords(this.ledger, scope, text, true)
  }

  hasEnded(scope: Scope): boolean {
    const rootTask = scope.chain[0]?.task ?? scope.task
    let isRolling = this.#areRolling.get(rootTask)
    if (isRolling === undefined) {
      isRolling = this.ledger.store.documents('rolling-task').get(rootTask) !== undefined
      this.#areRolling.set(rootTask, isRolling)
    }
    return isRolling && scope.request !== this.#current.get(idOf(scope))?.request
  }

  /** A request with no end must pick up the tools that a new policy gives its agent. */
  #isAsGranted({ task }: Scope): boolean {
    return this.ledger.store.documents('rolling-task').get(task) === this.ledger.policy.version
  }
}
