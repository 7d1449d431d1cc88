import { InterlockError } from '../base/errors.js'
import { suggest } from '../base/suggest.js'
import type { Actor } from '../history/events.js'
import type { Agent, Allowance, Limits } from '../policy/policy.js'
import { type Account, accountsFor } from './budget.js'
import { intersectLimits, widening } from './limits.js'
import type { BoundPlan } from './plan.js'

/** Everything that one token may do. */
export interface Scope extends Actor {
  audience: string
  expiresAt: number
  tools: readonly string[]
  limits: Limits
  /** Its own accounts and all of its ancestors'. A call draws on every one. */
  budget: readonly Account[]
  /** The tasks that it was derived through, the first one first. */
  chain: readonly { task: string; agent: string }[]
  plan?: BoundPlan
}

declare const verified: unique symbol
/** Made only from a token whose signature, audience and lifetime were checked, or by the monitor for itself. */
export type VerifiedScope = Scope & {
  readonly [verified]: true
  /** The receipt that recorded its issue. */
  receipt: number
}

/** What is asked for, within what could be given. */
export interface Narrowing {
  tools?: readonly string[]
  limits?: Limits
  budget?: readonly Allowance[]
  audience?: string
  expiresAt?: number
}

const refuse = (message: string) => new InterlockError('refused', message)

/** The scope of a task that a launcher opens: its agent's whole grant, or the part that is asked for. */
export function openScope(
  actor: Actor,
  agent: Agent,
  wanted: Narrowing & Pick<Scope, 'audience' | 'expiresAt'>,
): Scope {
  const { audience, expiresAt } = wanted
  const budget = accountsFor(actor, agent.budget, 'grant')
  const whole = Object.assign({}, actor, {
    audience,
    expiresAt,
    tools: agent.tools,
    limits: agent.limits,
    budget,
    chain: [],
  })
  return narrow(whole, wanted, `agent "${agent.name}"`)
}

/** A child lies within its parent and within its own agent's grant. Asking for more is refused, not trimmed. */
export function deriveScope(
  parent: Scope,
  parentAgent: Agent,
  agent: Agent,
  task: string,
  wanted: Narrowing,
): Scope {
  if (agent.name !== parent.agent && !parentAgent.calls.includes(agent.name)) {
    throw refuse(
      `Agent "${parent.agent}" may not delegate to "${agent.name}". ${suggest(agent.name, parentAgent.calls)}`,
    )
  }
  if (parent.chain.length >= MAX_CHAIN_LENGTH)
    throw refuse(`A token can be derived ${MAX_CHAIN_LENGTH} times at most.`)
  const actor = { ...parent, task, agent: agent.name }
  const drawnOn = new Set(parent.budget.map(({ id }) => id))
  const whole: Scope = {
    ...actor,
    tools: parent.tools.filter((tool) => agent.tools.includes(tool)),
    limits: intersectLimits(parent.limits, agent.limits),
    budget: [
      ...parent.budget,
      ...accountsFor(actor, agent.budget, 'grant').filter(({ id }) => !drawnOn.has(id)),
    ],
    chain: [...parent.chain, { task: parent.task, agent: parent.agent }],
  }
  return narrow(whole, wanted, `both the parent token and agent "${agent.name}"`)
}

const MAX_CHAIN_LENGTH = 16

function narrow(whole: Scope, wanted: Narrowing, granted: string): Scope {
  const { tools = whole.tools, limits = {}, audience = whole.audience, expiresAt = whole.expiresAt } = wanted
  for (const tool of tools) {
    if (!whole.tools.includes(tool))
      throw refuse(`"${tool}" is not within ${granted}. ${suggest(tool, whole.tools)}`)
  }
  for (const tool of Object.keys(limits)) {
    if (!tools.includes(tool)) throw refuse(`A limit names "${tool}", which the token would not hold.`)
  }
  const wider = widening(limits, whole.limits)
  if (wider) throw refuse(`The limit on ${wider} is not within ${granted}.`)
  if (audience !== whole.audience) throw refuse("A derived token keeps its parent's audience.")
  if (expiresAt > whole.expiresAt) throw refuse('A derived token cannot outlive its parent.')

  const joined = Object.entries(intersectLimits(whole.limits, limits))
  return {
    ...whole,
    expiresAt,
    tools: [...new Set(tools)],
    limits: Object.fromEntries(joined.filter(([tool]) => tools.includes(tool))),
    budget: [...whole.budget, ...accountsFor(whole, wanted.budget ?? [], 'asked')],
  }
}

/** The agents whose grants bound the scope: its own, and each that it was derived through. */
export function grantorsOf(
  { chain, agent }: Pick<Scope, 'chain' | 'agent'>,
  agents: ReadonlyMap<string, Agent>,
): (Agent | undefined)[] {
  return [...chain.map((link) => agents.get(link.agent)), agents.get(agent)]
}

/** The same task for longer. Its accounts keep their ids, so nothing that it has used is forgotten. */
export function refreshScope(scope: Scope, expiresAt: number, parentExpiresAt = Infinity): Scope {
  return { ...scope, expiresAt: Math.min(expiresAt, parentExpiresAt) }
}
