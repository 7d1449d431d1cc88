import { intersectLimits } from '../../authority/limits.js'
import type { BoundPlan } from '../../authority/plan.js'
import {
  deriveScope,
  grantorsOf,
  type Narrowing,
  openScope,
  refreshScope,
  type Scope,
  type VerifiedScope,
} from '../../authority/scope.js'
import { describeStop } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'
import type { Actor } from '../../history/events.js'
import type { Agent } from '../../policy/policy.js'
import { whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import { checkClosedSchema } from '../inputs/closed-schema.js'
import { actorOf, recordAgentMessage, recordWords } from '../inputs/messages.js'
import { type Ledger, newId, newTimedId } from '../ledger.js'
import type { Budgets } from './budgets.js'
import type { Revocations } from './revocations.js'
import type { Stops } from './stops.js'
import type { Tokens } from './tokens.js'

export const DEFAULT_TTL_MS = 600_000
export const MAX_TTL_MS = 86_400_000
/** A token's expiry is rounded up to a second. */
export const MAX_LIFE_MS = MAX_TTL_MS + 1000

export interface WorkRequest {
  id: string
  tenant: string
  principal: string
  openedAt: number
  /** Its first task, which stands for it where an isolated task's answer needs a recipient. */
  task: string
}

export interface Task {
  /** As last issued. */
  scope: Scope
  /** Set for an isolated task: the schema that its answer must fit to come back clean, if any. */
  isolation?: { answer?: JsonObject }
}

export interface Opening extends Omit<Narrowing, 'audience' | 'expiresAt'> {
  tenant: string
  principal: string
  agent: string
  /** The launcher. */
  by: string
  request?: string
  goal?: string
  trigger?: 'trusted' | 'untrusted'
  ttlMs?: number
  isolation?: Task['isolation']
  plan?: Omit<BoundPlan, 'task'>
  /** For a request with no end: its budget is renewed after this long without a call. */
  renewsAfterMs?: number
}

export interface Delegation extends Omit<Narrowing, 'expiresAt'> {
  agent: string
  ttlMs?: number
  /** What the parent tells the child. It is an agent's words, so it vouches for nothing. */
  message?: string
}

/** Whether `forOneCall` made the scope. Its holder is no agent of the policy, whose names have no colon. */
export const isForOneCall = ({ agent }: Scope) => agent.includes(':')

/** A principal's account is shared with their other requests, so a pause in this one does not renew it. */
function renewing(scope: Scope, renewsAfterMs: number | undefined): Scope {
  if (!renewsAfterMs) return scope
  const budget = scope.budget.map((each) =>
    each.withinMs || each.per === 'principal' ? each : { ...each, renewsAfterMs },
  )
  return { ...scope, budget }
}

/** Opens requests and tasks, and issues their scopes. Each method runs inside a transaction. */
export class Tasks {
  readonly requests: Documents<WorkRequest>
  readonly #tasks: Documents<Task>

  constructor(
    private readonly ledger: Ledger,
    private readonly tokens: Tokens,
    private readonly budgets: Budgets,
    private readonly stops: Stops,
    private readonly revocations: Revocations,
  ) {
    this.requests = ledger.store.documents('request')
    this.#tasks = ledger.store.documents('task')
  }

  /** Another tenant's task is reported as one that does not exist. */
  get(id: string, tenant?: string): Task {
    const task = this.#tasks.get(id)
    if (task && (tenant ?? task.scope.tenant) === task.scope.tenant) return task
    throw new InterlockError('not-found', `There is no task "${id}".`)
  }

  inRequest(request: string): Task[] {
    return this.#tasks.list(request)
  }

  open(opening: Opening): VerifiedScope {
    const { tenant, principal, agent, isolation, plan, renewsAfterMs } = opening
    const openedAt = this.ledger.now()
    const task = newTimedId('task', openedAt)
    const joined = opening.request === undefined ? undefined : this.#requestOf(opening.request, opening)
    const request = joined ?? { id: newTimedId('req', openedAt), tenant, principal, openedAt, task }
    const actor = {
      tenant,
      principal,
      request: request.id,
      task,
      agent,
      context: isolation ? task : request.id,
    }
    if (isolation?.answer) checkClosedSchema(isolation.answer)
    const wanted = Object.assign({}, opening, {
      audience: this.tokens.audiences[0],
      expiresAt: this.#expiry(opening.ttlMs),
    })
    const opened = renewing(openScope(actor, this.#agent(agent), wanted), renewsAfterMs)
    const scope = this.#issue(
      { scope: Object.assign(opened, { plan: plan && { ...plan, task } }), isolation },
      opening.by,
    )
    if (!joined) {
      this.requests.put(request.id, request)
      this.ledger.history.open(request.id)
    }
    // The launcher may hand an isolated task anything that the request has seen so far.
    if (isolation && joined) recordAgentMessage(this.ledger, this.sharedActor(request.id), actor, '')
    const trusted = opening.trigger !== 'untrusted'
    if (opening.goal !== undefined || !trusted) recordWords(this.ledger, actor, opening.goal ?? '', trusted)
    return scope
  }

  derive(parent: VerifiedScope, { agent, ttlMs, message = '', ...wanted }: Delegation): VerifiedScope {
    // The parent may have been revoked since it was authenticated, and that would miss a later child.
    this.revocations.check(parent)
    const expiresAt = ttlMs === undefined ? Math.min(this.#expiry(), parent.expiresAt) : this.#expiry(ttlMs)
    const { receipt: _, ...granted } = parent
    const child = deriveScope(granted, this.#agent(parent.agent), this.#agent(agent), newId('task'), {
      ...wanted,
      expiresAt,
    })
    const scope = this.#issue({ scope: child }, `task ${parent.task}`)
    recordAgentMessage(this.ledger, parent, scope, message)
    return scope
  }

  /** A launcher's act: an agent that could refresh its own token would hold it for ever. */
  refresh(id: string, launcher: { by: string; tenant?: string }, ttlMs?: number): VerifiedScope {
    const task = this.get(id, launcher.tenant)
    const parent = task.scope.chain.at(-1)
    const scope = refreshScope(
      task.scope,
      this.#expiry(ttlMs),
      parent && this.get(parent.task).scope.expiresAt,
    )
    if (scope.expiresAt <= this.ledger.now()) {
      throw new InterlockError('refused', `Its parent has expired. Refresh task ${parent?.task} first.`)
    }
    // Otherwise a task that is refreshed for ever would never meet a limit that the policy has tightened.
    const limits = grantorsOf(scope, this.ledger.policy.agents).reduce(
      (joined, agent) => intersectLimits(joined, agent?.limits ?? {}),
      scope.limits,
    )
    return this.#issue(
      { ...task, scope: { ...scope, limits, audience: this.tokens.audiences[0] } },
      launcher.by,
    )
  }

  /**
   * For a task with no end: its agent's grant as the policy now has it, or the part that is asked for. The task
   * stays the same, and so do the stops on it and what it has used.
   */
  regrant(
    id: string,
    { by, tools, renewsAfterMs }: Pick<Opening, 'by' | 'tools' | 'renewsAfterMs'>,
  ): VerifiedScope {
    const actor = actorOf(this.get(id).scope)
    const wanted = { tools, audience: this.tokens.audiences[0], expiresAt: this.#expiry() }
    return this.#issue(
      { scope: renewing(openScope(actor, this.#agent(actor.agent), wanted), renewsAfterMs) },
      by,
    )
  }

  /** A scope for one call to one tool, for an approver's undo or a safe state. It is never signed or handed out. */
  forOneCall(within: Actor, holder: string, tool: string): VerifiedScope {
    const task = newId('task')
    const scope: Scope = {
      ...{ ...actorOf(within), task, agent: holder, context: task },
      ...{
        audience: this.tokens.audiences[0],
        expiresAt: this.#expiry(),
        tools: [tool],
        limits: {},
        chain: [],
      },
      budget: [{ id: task, per: 'task', calls: 1 }],
    }
    return this.#record({ scope }, holder)
  }

  /** The request's own context, as the sender or recipient of a message. */
  sharedActor(request: string): Actor {
    const { scope } = this.get(this.requests.get(request)?.task ?? '')
    return { ...actorOf(scope), context: request }
  }

  checkNotStopped(scope: Scope): void {
    const stop = this.stops.covering({ scope })
    if (stop) throw new InterlockError('refused', describeStop(stop))
  }

  #issue(task: Task, by: string): VerifiedScope {
    this.checkNotStopped(task.scope)
    return this.#record(task, by)
  }

  #record(task: Task, by: string): VerifiedScope {
    const { scope } = task
    const parent = scope.chain.at(-1)?.task
    const { seq, time } = this.ledger.record(
      { kind: 'token', ...whoOf(scope), by, expiresAt: scope.expiresAt, parent },
      scope,
    )
    this.#tasks.put(scope.task, task, scope.request)
    this.budgets.open(scope.budget, time)
    return Object.assign({}, scope, { receipt: seq }) as VerifiedScope
  }

  #requestOf(id: string, { tenant, principal }: Opening): WorkRequest {
    const request = this.requests.get(id)
    // Making it would give a mistyped id a clean history.
    if (request?.tenant !== tenant) throw new InterlockError('not-found', `There is no request "${id}".`)
    if (request.principal === principal) return request
    throw new InterlockError('refused', `Request ${id} belongs to another principal.`)
  }

  #agent(name: string): Agent {
    const { agents } = this.ledger.policy
    const agent = agents.get(name)
    if (agent) return agent
    throw new InterlockError('invalid', `The policy has no agent "${name}". ${suggest(name, agents.keys())}`)
  }

  /** In whole seconds, as a JWT states it. */
  #expiry(ttlMs = DEFAULT_TTL_MS): number {
    if (ttlMs > MAX_TTL_MS)
      throw new InterlockError('invalid', 'A token lasts one day at most. Refresh it to go on.')
    return Math.ceil((this.ledger.now() + ttlMs) / 1000) * 1000
  }
}
