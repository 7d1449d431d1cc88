import type { JsonObject } from '../base/json.js'
import type { Contract, Formula } from '../contracts/contract.js'
import type { Places } from '../contracts/places.js'
import type { Clause, Span } from '../datalog/syntax.js'
import type { Wording } from '../history/values/requests.js'

export const DEFAULT_TENANT = 'default'

export const SCOPES = ['task', 'request', 'principal', 'tenant'] as const
export type RuleScope = (typeof SCOPES)[number]

/** A formula over named steps. */
export interface StepFormula<Result = unknown> extends Formula<Result> {
  /** For each step that it mentions, the fields that it reads. */
  uses: ReadonlyMap<string, ReadonlySet<string>>
}

export interface Step {
  name: string
  /** The selectors hold together; within one, any member will do. */
  tools?: readonly string[]
  /** Verbs, or `effect` for anything but a read. */
  does?: readonly string[]
  labels?: readonly string[]
  /** Mentions this step only. */
  when?: StepFormula<boolean>
  latest: boolean
  /** On a required step only: may mention any step, and is applied after `latest`. */
  where?: StepFormula<boolean>
}

export interface Template {
  name: string
  says: string
  where: StepFormula<boolean>
}

/** Where things are left after a denial or a fault. */
export type SafeState = 'end-request' | 'quarantine-agent' | { tool: string; args: JsonObject }

export interface ApprovalTerms {
  quorum: number
  /** Whether the request's own principal is barred from approving. */
  independent: boolean
  deadlineMs?: number
  escalate?: { afterMs: number; to: readonly string[] }
}

export interface Rule {
  name: string
  family: string
  says: string
  verdict: 'forbid' | 'approve'
  scope: RuleScope
  withinMs?: number
  /** Empty when `match` is given. */
  steps: readonly Step[]
  requires: readonly Step[]
  order: readonly (readonly [string, string])[]
  flow: readonly (readonly [string, string])[]
  /** Each side mentions exactly one step, and the two differ. */
  same: readonly (readonly [StepFormula, StepFormula])[]
  /** Mentions `steps` only. */
  where?: StepFormula<boolean>
  /** A relation in the policy's Datalog whose first column is the call being decided. */
  match?: { relation: string; span?: Span }
  templates: readonly Template[]
  approval: ApprovalTerms
  onDeny?: SafeState
  /** Its verdict is recorded, and not enforced. */
  observe: boolean
}

export interface Label {
  name: string
  /** Who may see it: the organisation, endorsed places, further places, or everyone. */
  audience: { internal: boolean; endorsed: boolean; asked: boolean; anyone: boolean; places: Places }
  /** Whether results that carry it are kept only as keyed digests. */
  secret: boolean
}

export interface Agent {
  name: string
  tools: readonly string[]
  /** The agents that it can reach, by delegation or by message. */
  calls: readonly string[]
  limits: Limits
  budget: readonly Allowance[]
}

export interface Approver {
  name: string
  /** Rule names and families. */
  may: readonly string[]
  tenant: string
  /** How it is known to the OpenID provider. */
  email?: string
  /** The OpenID provider's group whose members have this approver's authority. */
  group?: string
  /** Set for such a member: the approvers whose authority they have. */
  seats?: readonly string[]
  /** Its public key, when it keeps the private one itself. It must then sign each vote. */
  key?: string
}

/** Every text that a policy was made from, which is enough to compile it again anywhere. */
export interface PolicySources {
  /** The name of the policy file within `files`. */
  main: string
  /** The folder that relative places start from. */
  folder: string
  /** The folder that `~` stands for. */
  home: string
  files: Readonly<Record<string, string>>
}

export interface CheckedPolicy {
  /** A hash of what the sources mean: layout, comments and line endings do not count. */
  version: string
  sources: PolicySources
  /** `domains` and `own` are inside the organisation; `endorsed` places are outside, with a trusted origin. */
  organisation: { own: Places; endorsed: Places }
  labels: ReadonlyMap<string, Label>
  wording: Wording
  agents: ReadonlyMap<string, Agent>
  /** What conditions see as `values`. */
  values: ReadonlyMap<string, unknown>
  approvers: ReadonlyMap<string, Approver>
  contracts: ReadonlyMap<string, Contract>
  /** The policy's own rules, then its packs', then the built-in ones. */
  rules: readonly Rule[]
  clauses: readonly Clause[]
  onFault?: SafeState
  /** The time that `replay` assumes for recorded runs, in epoch milliseconds. */
  replayTime?: number
}

/** What a token allows in one argument. All that is stated must hold, for each member of a list. */
export interface ArgumentLimit {
  values?: readonly (string | number | boolean)[]
  /** An exact decimal. */
  max?: string
  /** Absolute folders. */
  under?: readonly string[]
}

/** By tool, and then by argument. */
export type Limits = Readonly<Record<string, Readonly<Record<string, ArgumentLimit>>>>

/** One part of a budget. */
export interface Allowance {
  per: 'task' | 'request' | 'principal'
  /** Only this much of the recent past counts. */
  withinMs?: number
  calls?: number
  retries?: number
  /** An exact decimal. */
  spend?: string
  tokens?: number
  runtimeMs?: number
}
