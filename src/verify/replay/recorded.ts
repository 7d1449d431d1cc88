import type { MatchRecord } from '../../authority/hold.js'
import type { Stop } from '../../authority/stops.js'
import type { Place } from '../../contracts/places.js'
import type { Approval } from '../../decision/decide.js'
import type { Share } from '../../decision/shared.js'
import type { Standing } from '../../decision/standing.js'
import type { Actor, CallEvidence, CallRecord, OutcomeStatus } from '../../history/events.js'
import type { Receipt } from '../receipt.js'

// What a replay reads of each kind of receipt, as docs/reference/receipts.md states it.

export type Verdict = 'permit' | 'deny' | 'hold'

export interface About extends Receipt, Omit<Actor, 'context'> {}

export interface RecordedDecision extends About {
  kind: 'decision'
  scope: number
  tool?: string
  policy: string
  history: { request?: number }
  verdict: Verdict
  rule?: string
  matches?: MatchRecord[]
  observed?: MatchRecord[]
  reversibility?: string
  hold?: string
  approvers?: string[]
  share?: string
  repeats?: number
  asked?: true
}

export interface DecisionEvidence extends CallEvidence {
  /** Absent when the call was answered before it was judged. */
  standing?: Pick<Standing, 'used' | 'isRetry' | 'planProgress'>
  endorsed?: Place[]
  approval?: Approval
  share?: Share
  /** For a call that held secrets: what the decider says that it came to. */
  attested?: { record: CallRecord; planProgress?: Standing['planProgress'] }
}

export interface RecordedMessage extends About {
  kind: 'message'
  context: string
  from: string
  trusted?: true
  sender?: { request: string; task: string; context: string }
  clean?: true
}

export interface RecordedOutcome extends About {
  kind: 'outcome'
  call: number
  status: OutcomeStatus
}

export interface RecordedVote extends About {
  kind: 'vote'
  hold: string
  approver: string
  onBehalfOf?: string
  verdict: 'approve' | 'reject'
  shareMs?: number
  signed?: { key: string }
}

export interface RecordedStop extends Receipt {
  kind: 'stop' | 'unstop'
  tenant?: string
  stop: Pick<Stop, 'kind' | 'name' | 'expiresAt'>
  by: string
}

export type Recorded =
  | RecordedDecision
  | RecordedMessage
  | RecordedOutcome
  | RecordedVote
  | RecordedStop
  | (About & { kind: 'token'; by: string; parent?: string })
  | (About & { kind: 'revocation' })
  | (About & { kind: 'reconciliation'; call: number; status?: 'unsent' })
  | (Receipt & { kind: 'renewal'; request?: string })
  | (Receipt & { kind: 'policy'; policy: string })
  | (Receipt & {
      kind: 'hold'
      hold: string
      policy?: string
      state: 'carried' | 'escalated' | 'expired' | 'void' | 'cancelled' | 'used'
    })
  | (Receipt & { kind: 'unshare'; hold: string })
  | (Receipt & { kind: 'enrolment'; approver: string; key: string; countersigned?: { own: { key: string } } })
  | (Receipt & { kind: 'delegation'; approver: string; to: string; expiresAt: number })
