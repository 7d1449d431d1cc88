import type { JsonObject } from '../base/json.js'
import type { ActionTarget, ResolvedPath } from '../contracts/action.js'
import type { Reversibility, Terms } from '../contracts/contract.js'
import type { RowReading } from '../contracts/rows.js'
import type { SqlSummary } from '../contracts/sql/statement.js'
import type { OwnerLink } from './owners.js'

/** Who acts, as the token says. */
export interface Actor {
  tenant: string
  principal: string
  request: string
  task: string
  agent: string
  /** The request's id, or an isolated task's own. Everything that a context takes in precedes its later calls. */
  context: string
}

/** Under which whatever belongs to one principal is kept. */
export const principalKeyOf = ({ tenant, principal }: Pick<Actor, 'tenant' | 'principal'>) =>
  `${tenant}\n${principal}`

/** What has reached a context or a resource, each with the event that brought it there. */
export interface Influence {
  untrusted?: number
  marks: Record<string, number>
}

/** Where a value was seen. An untrusted sighting counts for no more than none, so it is found only on demand. */
export type Origin =
  | { kind: 'policy' }
  | { kind: 'principal'; event: number }
  /** `followed` marks a link that an untrusted result gave whole. */
  | { kind: 'field'; event: number; tool: string; followed?: true }

export interface SteeringRecord {
  argument: string
  value: string
  origin?: Origin
}

/** An event's `seq` is that of the receipt which recorded it. */
interface Stamped {
  seq: number
  time: number
}

export interface CallRecord extends Stamped, Actor {
  kind: 'call'
  tool: string
  /** The same for every call with this tool and these arguments. */
  action: string
  does: readonly string[]
  effect: boolean
  /** Whether it can stand for two steps of one rule. */
  combines: boolean
  reversibility: Reversibility
  targets: readonly ActionTarget[]
  external: boolean
  /** For a send: whether it may reach anyone at all, whatever its targets say. */
  public?: boolean
  steering: readonly SteeringRecord[]
  vouched: boolean
  /** The best-effort checks of its contract that failed, in words. */
  doubts?: readonly string[]
  reads: readonly string[]
  writes: readonly string[]
  marks: readonly string[]
  carries: readonly string[]
  exposes: readonly string[]
  /** The event that first made its context untrusted. */
  taintedBy?: number
  /** What reached it by other ways than its context: the resources that it reads, and recalled results. */
  inherited?: Influence
  /** Whether any marks that it has or gets come only from writes to what it reads. */
  onlyInherits?: boolean
  trusted?: Terms['trusted']
  mentions?: Terms['mentions']
  rows?: RowReading
  sql?: SqlSummary
  /** The marks that reach what it writes, when those are fewer than its context has. */
  passes?: readonly string[]
  /** Whether later calls may follow the links in its result. */
  offersLinks?: boolean
  /** What it spends, as an exact decimal. */
  spend?: string
  /** Whether running it twice does no more than running it once. */
  repeatable?: boolean
  cleared?: boolean
  /** Whether its outcome is only the agent's word, which can meet no requirement and lift no hold. */
  selfReported?: boolean
  /** Whether a secret stood in a target or a resource key, so that these are not as they were. */
  veiled?: boolean
  /** Set for a call that the client runs itself. No rule reads this. */
  local?: {
    /** The time at which the outcome is unknown, if no report has come. */
    reportBy: number
    /** A digest of the client's own name for the call. */
    name?: string
    /** The hold that the client put to its person. */
    hold?: string
  }
}

/** Whether a decision made its call history: it was permitted, or its client was left to ask a person and run it. */
export const mayHaveRun = (receipt: { verdict: string; repeats?: number; asked?: true }) =>
  receipt.verdict === 'permit' ? receipt.repeats === undefined : receipt.verdict === 'hold' && !!receipt.asked

/** `unsent` never reached the upstream; `unknown` may have run. */
export type OutcomeStatus = 'ok' | 'error' | 'unsent' | 'unknown'

export interface OutcomeRecord extends Stamped {
  status: OutcomeStatus
  untrusted: boolean
  /** What had reached the resources that it reads by the time that it answered. */
  inherited?: Influence
  /** The call's marks, when its result has changed them. */
  marks?: readonly string[]
  links?: readonly OwnerLink[]
  /** Its trusted columns that an agent has written to after untrusted input. */
  planted?: readonly string[]
  /** The sketches of its result that are short, by kind of source. They spare a report from reading the result. */
  sketches?: Partial<Record<string, string>>
  /** Whether a person or a look-up has set the status, which then counts whoever reported the call. */
  reconciled?: true
}

export interface MessageRecord extends Stamped, Actor {
  kind: 'message'
  /** `principal`, or an agent. The actor is the recipient. */
  from: string
  /** Whether these are the principal's own words. Only they give a value an origin. */
  trusted: boolean
  /** The task that sent it. */
  sender?: { task: string; context: string }
  /** What it brings into the recipient's context. */
  brings?: Influence
}

export interface StoredCall {
  record: CallRecord
  outcome?: OutcomeRecord
}

/** An unknown call once it has proved not to have happened. What it may have brought in still counts. */
export function asUnsent({ record, outcome }: StoredCall): StoredCall {
  return { record, outcome: outcome && { ...outcome, status: 'unsent', reconciled: true } }
}

export type StoredEvent = StoredCall | { record: MessageRecord; outcome?: undefined }

export interface PathEvidence extends ResolvedPath {
  /** Whether it is one of Interlock's own files, or a folder that holds one. */
  guarded?: 'inside' | 'above'
  /** What is too large for a snapshot at, above or below it. */
  unkept?: string[]
}

/** Everything that was looked up to decide a call, stored apart from its receipt. */
export interface CallEvidence {
  args: JsonObject
  /** Set when digests stand for secrets in it: the arguments that are secret themselves, if any. */
  secret?: readonly string[]
  facts?: JsonObject
  paths?: Record<string, PathEvidence>
  /** Marks of results from the principal's other requests that recur in the arguments, with their calls. */
  recalled?: Record<string, number>
  /** For a call that would expose labelled data: an earlier call whose result recurs in it. */
  copies?: number
  /** Whether the agent itself runs the tool and reports the result, which can then add no trust. */
  selfReported?: boolean
  /** Whether a person has endorsed everything that it reads, as it now is. */
  cleared?: boolean
  /** Marks of secrets that the request has read, and none of whose values is in the arguments. */
  sheds?: readonly string[]
  /** Whether its route may run it again after an unknown outcome. */
  repeatable?: boolean
  /** How origins were found: 2 is in the whole of each tool's recent results. 0.1.0 stated nothing here. */
  origins?: 2
  /** The idempotency key that the upstream is given. */
  key?: string
}
