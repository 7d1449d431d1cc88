import type { VerifiedScope } from '../authority/scope.js'
import type { Cancellation } from '../base/cancellation.js'
import { type ErrorCode, InterlockError } from '../base/errors.js'
import { isJsonObject, type Json, writeJson } from '../base/json.js'
import type { Calls, Clock, Read, Refused } from '../monitor/door.js'
import type { Faces } from '../runtime/open.js'
import { Allowances } from './allowances.js'
import { Api } from './api/api.js'
import type { Identity } from './api/identity.js'
import { around } from './around.js'

export const REFUSALS = { atOnce: 2000, perSecond: 2 }
export const DELEGATIONS = { atOnce: 10_000, perSecond: 20 }
export const REVOCATIONS = { atOnce: 500, perSecond: 0.1 }
export const MAX_ARGUMENT_VALUES = 100_000
/** What was refused is kept as evidence, so each piece of this size counts as one more. */
const PIECE_CHARS = 16 * 1024
/** An agent's operations that write receipts, and that no budget counts. */
const DELEGATING = ['tasks/derive', 'tasks/message']

/** Not the task, because an agent can derive as many of those as it likes. */
const keyOf = ({ request, agent }: VerifiedScope) => `${request}\n${agent}`
const costOf = (value: unknown) => 1 + Math.floor(writeJson(value as Json).length / PIECE_CHARS)

/** Turns a flood away before the one path, where each refusal costs a receipt. It permits nothing. */
export function admitting(calls: Calls, { ledger, log }: Read): Calls {
  const refusals = new Allowances(REFUSALS, ledger.clock)
  return around(calls, async (scope, ask, onward) => {
    const waitSeconds = refusals.isUnused ? 0 : refusals.waitSeconds(keyOf(scope))
    if (waitSeconds > 0) {
      return turnedAway(
        'too-many-refusals',
        `Too many of this agent's calls were denied or held. Stop repeating them, and wait ${waitSeconds}s.`,
      )
    }
    if (valuesLeftAfter(ask.args, MAX_ARGUMENT_VALUES) < 0) {
      return turnedAway(
        'arguments',
        `Its arguments hold more than ${MAX_ARGUMENT_VALUES} values. Split it into smaller calls.`,
      )
    }
    const answer = await onward()
    const isRecordedRefusal = 'rule' in answer && answer.receipt !== undefined
    if (isRecordedRefusal && refusals.spend(keyOf(scope), costOf([ask.tool, ask.args]))) {
      log(
        `Agent ${JSON.stringify(scope.agent)} of request ${scope.request} has had too many calls refused. Most are now turned away unrecorded.`,
      )
    }
    return answer
  })
}

function turnedAway(rule: string, reason: string): Refused {
  return {
    verdict: 'deny',
    rule,
    text: `Interlock denied this call, and it was not run (${rule}). ${reason}`,
  }
}

function valuesLeftAfter(value: Json | undefined, allowed: number): number {
  let left = allowed - 1
  if (!Array.isArray(value) && !isJsonObject(value)) return left
  for (const member of Array.isArray(value) ? value : Object.values(value)) {
    left = valuesLeftAfter(member, left)
    if (left < 0) break
  }
  return left
}

/** A bound on how fast each agent of each request does something that no budget counts. */
export class AgentAllowance {
  readonly #allowances: Allowances

  constructor(
    terms: typeof DELEGATIONS,
    clock: Clock,
    private readonly code: ErrorCode,
    private readonly excess: string,
  ) {
    this.#allowances = new Allowances(terms, clock)
  }

  /** Throws when there is none left. */
  take(scope: VerifiedScope, amount: number): void {
    const waitSeconds = this.#allowances.waitSeconds(keyOf(scope))
    if (waitSeconds > 0)
      throw new InterlockError(this.code, `This agent has ${this.excess}. Wait ${waitSeconds}s.`)
    this.#allowances.spend(keyOf(scope), amount)
  }
}

/** The API, with a bound on how fast an agent derives tasks and sends messages. */
export class AdmittingApi extends Api {
  /** OAuth token exchange draws on it too. */
  readonly delegations: AgentAllowance

  constructor(faces: Faces, shutDown: () => void) {
    super(faces, shutDown)
    const excess = 'derived too many tasks or sent too many messages'
    this.delegations = new AgentAllowance(DELEGATIONS, faces.read.ledger.clock, 'refused', excess)
  }

  override async run(
    identity: Identity,
    name: string,
    given: unknown,
    gone?: Cancellation,
  ): Promise<unknown> {
    if (identity.role === 'agent' && DELEGATING.includes(name))
      this.delegations.take(identity.scope, costOf(given))
    return super.run(identity, name, given, gone)
  }
}
