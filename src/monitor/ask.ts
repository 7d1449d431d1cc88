import type { JsonObject } from '../base/json.js'
import type { Caller, UpstreamOutcome } from '../upstreams/upstream.js'
import type { Flag } from './approvals/flags.js'

/** Runs a local tool: one that the agent's own client holds, and asks Interlock about first. */
export interface Performer {
  /** Called once the permit is durable. It never rejects. */
  perform(args: JsonObject, caller: Caller, receipt: number): Promise<UpstreamOutcome>
  /** Whether the result comes from the agent itself, and so can add no trust. */
  selfReported: boolean
  /** Whether the client often never says how a call ended, so that an unknown outcome must not block a repeat. */
  repeatable: boolean
  /** Where its relative paths start. */
  cwd: string
}

/** One action, by any route. */
export interface Ask {
  /** As the policy names it. */
  tool: string
  args: JsonObject
  caller: Caller
  performer?: Performer
  /** The hold that this call takes up again. */
  resumes?: string
  /** How long to wait for an approver. Default: `holds.wait`. */
  waitMs?: number
}

export interface Ran {
  verdict: 'permit'
  receipt: number
  outcome: UpstreamOutcome
  /** The earlier call whose result this is. Nothing ran this time. */
  repeats?: number
}

/** `text` tells the agent why the call did not run, and what it can do. */
export type Refused =
  | { verdict: 'deny'; rule: string; text: string; receipt?: number; hold?: string; flagged?: Flag[] }
  | { verdict: 'hold'; rule: string; text: string; receipt: number; hold: string }

export type Answer = Ran | Refused
