import { LRUCache } from 'lru-cache'
import type { Scope, VerifiedScope } from '../../authority/scope.js'
import { principalKeyOf } from '../../history/events.js'
import type { Documents } from '../../store/store.js'
import { recordWords } from '../inputs/messages.js'
import type { Ledger } from '../ledger.js'
import type { Tasks } from './tasks.js'

/** A pause this long renews a rolling request's budget. Its taint and labels stay. */
export const IDLE_RENEWAL_MS = 1_800_000
const REMEMBERED_TASKS = 50_000

interface RollingRequest {
  request?: string
  /** By agent. Every token is for the same task, whatever its tools, so that fetching one resets nothing. */
  tasks: [agent: string, task: string][]
  /** Stated by `interlock new`, and waiting for the first task. */
  goal?: string
  /** How often `interlock new` has been run. */
  renewals?: number
}

export interface Person {
  tenant: string
  principal: string
}

const rootTaskOf = ({ chain, task }: Pick<Scope, 'chain' | 'task'>) => chain[0]?.task ?? task

/** The one request that all of a person's desktop clients share. Writes run inside a transaction. */
export class RollingRequests {
  readonly #current: Documents<RollingRequest>
  /** Keyed by task. Whether a task is rolling is fixed before its first token is issued, so a node may cache it. */
  readonly #areRolling = new LRUCache<string, boolean>({ max: REMEMBERED_TASKS })
  readonly #rollingTasks: Documents<string>
  /** By the request of a client's conversation: the person's `renewals` when it was opened. */
  readonly #adopted: Documents<number>

  constructor(
    private readonly ledger: Ledger,
    private readonly tasks: Tasks,
  ) {
    this.#current = ledger.store.documents('rolling')
    this.#rollingTasks = ledger.store.documents('rolling-task')
    this.#adopted = ledger.store.documents('rolling-conversation')
  }

  scopeFor(person: Person, agent: string, by = 'desktop', tools?: readonly string[]): VerifiedScope {
    const { request, tasks, goal, renewals } = this.#current.get(principalKeyOf(person)) ?? { tasks: [] }
    const terms = { by, tools, renewsAfterMs: IDLE_RENEWAL_MS }
    const task = tasks.find(([name]) => name === agent)?.[1]
    if (task) return this.tasks.regrant(task, terms)

    const scope = this.tasks.open({ ...person, ...terms, agent, request, goal })
    this.#current.put(principalKeyOf(person), {
      request: scope.request,
      tasks: [...tasks, [agent, scope.task]],
      renewals,
    })
    this.#rollingTasks.put(scope.task, scope.request)
    return scope
  }

  /** A person's act. Tokens for the old request stop working, and clients fetch new ones by themselves. */
  renew(person: Person, by: string, goal?: string): { ended?: string } {
    const { request: ended, renewals = 0 } = this.#current.get(principalKeyOf(person)) ?? {}
    this.ledger.record({ kind: 'renewal', ...person, request: ended, by })
    this.#current.put(principalKeyOf(person), {
      tasks: [],
      renewals: renewals + 1,
      goal: goal && this.ledger.secrets.hideInRemark(goal),
    })
    return { ended }
  }

  /** Makes a conversation's task end with the rolling request. Its request takes the goal that `new` has stated. */
  adopt(scope: VerifiedScope): void {
    const { goal, renewals = 0 } = this.#current.get(principalKeyOf(scope)) ?? {}
    if (goal && this.#adopted.get(scope.request) === undefined) recordWords(this.ledger, scope, goal, true)
    this.#rollingTasks.put(scope.task, scope.request)
    this.#adopted.put(scope.request, renewals)
  }

  requestOf(person: Person): string | undefined {
    return this.#current.get(principalKeyOf(person))?.request
  }

  isRolling(scope: Pick<Scope, 'chain' | 'task'>): boolean {
    const rootTask = rootTaskOf(scope)
    let isRolling = this.#areRolling.get(rootTask)
    if (isRolling === undefined) {
      isRolling = this.#rollingTasks.get(rootTask) !== undefined
      this.#areRolling.set(rootTask, isRolling)
    }
    return isRolling
  }

  /** Asks a shared store for what `hasEnded` will read. The empty answers of that dry run must not be remembered. */
  prefetch(scope: Scope): void {
    if (this.#areRolling.get(rootTaskOf(scope)) !== false) this.#current.get(principalKeyOf(scope))
  }

  hasEnded(scope: Person & Pick<Scope, 'chain' | 'task' | 'request'>): boolean {
    if (!this.isRolling(scope)) return false
    const { request, renewals = 0 } = this.#current.get(principalKeyOf(scope)) ?? {}
    return scope.request !== request && this.#adopted.get(scope.request) !== renewals
  }
}
