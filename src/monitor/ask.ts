import type { JsonObject } from '../base/json.js'
import type { Caller, UpstreamOutcome } from '../upstreams/upstream.js'
import type { Flag } from './approvals/flags.js'

/** One action, by any route. */
export interface Ask {
  /** As the policy names it. */
  tool: string
  args: JsonObject
  caller: Caller
  /** The hold that this call takes up again. */
  resumes?: string
  /** How long to wait for an approver. Default: `holds.wait`. */
  waitMs?: number
  /** Set for a local call, which the client runs itself. */
  local?: LocalTerms
  /** Why the route could not read the arguments. The call is denied, and so is on record. */
  unreadable?: string
  /** Set for a call that will be asked again to be run. Only a refusal is recorded now. */
  isTrial?: boolean
}

/** How a client runs a local call, and says how it ended. */
export interface LocalTerms {
  /** The folder where the call's relative paths start. */
  cwd: string
  /** Whether the result comes from the agent itself, and so can add no trust. */
  selfReported: boolean
  /** Whether the client often never says how a call ended, so that an unknown outcome must not block a repeat. */
  repeatable: boolean
  /** After this long with no report, the outcome is unknown. Zero is for a client that never reports. */
  reportWithinMs: number
  /** The only folders that the call takes whole. The call may work in any other that holds Interlock's files. */
  takesWhole?: readonly string[]
  /** Folders that the call may change beyond the paths that it names. `project` is the own folder around `cwd`. */
  mayChange?: readonly string[] | 'project'
  /** When the request's secret labels stay out of what the call writes: always, or unless it holds a known value. */
  shedsSecrets?: 'always' | 'unless-held'
  /** Whether the client can put a hold to its own person, and will run the call on a yes. */
  asksPerson?: boolean
  /** The client's own name for the call, by which it may report. Names are per principal and agent. */
  id?: string
  /** Names the calls that `abandon` gives up on together, such as those of one turn. It needs an `id`. */
  group?: string
}

export type LocalAsk = Ask & { local: LocalTerms }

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

/** A trial that would be permitted now. It is no permit. */
export interface Foreseen {
  verdict: 'foreseen'
  spend?: string
}

/** A local call that is durable history now, and that waits for its report. */
export type Begun = {
  /** What no snapshot could keep, and the call was not judged to change. A sandbox must not let it. */
  readOnly?: string[]
} /** The client may run the call once, with these arguments. */ & (
  | { verdict: 'begun'; receipt: number; args: JsonObject }
  /** The call is held. The client must put `text` to its person, and run the call only on a yes. */
  | { verdict: 'ask'; receipt: number; rule: string; hold: string; text: string }
)
