import type { HoldState, MatchRecord } from '../authority/hold.js'
import type { Scope } from '../authority/scope.js'
import type { Countersignature, Shown, Signature } from '../authority/statements.js'
import type { Stop } from '../authority/stops.js'
import type { Reversibility } from '../contracts/contract.js'
import type { OutcomeStatus } from '../history/events.js'

export const RECEIPT_VERSION = 1

export type Verdict = 'permit' | 'deny' | 'hold'

/** Whose work a receipt is about. */
export interface Who {
  tenant: string
  principal: string
  agent: string
  request: string
  task: string
}

export interface DecisionReceipt extends Who {
  kind: 'decision'
  /** The tasks that this one was delegated through. */
  chain?: Scope['chain']
  /** The `token` receipt that states the caller's scope. */
  scope: number
  /** Absent when the caller named no known tool. */
  tool?: string
  policy: string
  /** The last event that the decision saw, for each part of history that it consulted. */
  history: Record<string, number>
  verdict: Verdict
  rule?: string
  matches?: MatchRecord[]
  templates?: string[]
  /** Matches of rules that were only observed, with the verdict that each would have given. */
  observed?: (MatchRecord & { verdict: Verdict })[]
  reversibility?: Reversibility
  hold?: string
  approvers?: string[]
  /** The hold whose share lifted the rule `disclosure`. */
  share?: string
  /** Earlier calls that led to a denial and can be undone. */
  flagged?: number[]
  /** The earlier call whose result answered this duplicate. Nothing ran. */
  repeats?: number
  /** Set for a hold that the client put to its person. The client may run the call, which is history at once. */
  asked?: true
}

/** `Who` is the recipient. */
export interface MessageReceipt extends Who {
  kind: 'message'
  context: string
  from: string
  /** Set for the principal's own words. */
  trusted?: true
  /** Set for an agent's message, which brings what its sender has taken in. */
  sender?: { request: string; task: string; context: string }
  /** The message brings its sender's labels, and no taint. */
  clean?: true
}

export type SignedVote = Omit<Shown, 'hold'> & Signature

/** What a receipt says, before it takes its place in the log. Agents' and people's words go in its evidence. */
export type ReceiptBody =
  | DecisionReceipt
  | (Who & { kind: 'outcome'; call: number; tool: string; status: OutcomeStatus; does: readonly string[] })
  | MessageReceipt
  | (Who & { kind: 'token'; by: string; expiresAt: number; parent?: string })
  /** A revocation ends the tokens that the task has had, and those derived from them. */
  | (Who & { kind: 'revocation'; by: string })
  | (Who & {
      kind: 'vote'
      hold: string
      approver: string
      onBehalfOf?: string
      verdict: 'approve' | 'reject'
      /** Set when the approver has authority over only these of the hold's rules. */
      rules?: readonly string[]
      shareMs?: number
      signed?: SignedVote
      /** How an unsigned vote came. */
      via?: 'prompt' | 'slack'
    })
  /** A person took a flagged call off the list, without its undo tool. */
  | (Who & { kind: 'flag'; call: number; as: 'undone' | 'kept'; by: string })
  | (Who & { kind: 'unshare'; hold: string; by: string })
  /** `breach` names the approvers who let the deadline pass. */
  | (Who & {
      kind: 'hold'
      hold: string
      state: HoldState | 'escalated' | 'carried'
      policy?: string
      breach?: string[]
    })
  /** `status` is what rules see of the call from now on. `again` lets the same call be made once more. */
  | (Who & {
      kind: 'reconciliation'
      call: number
      happened: boolean
      again?: true
      status?: 'unsent'
      by: string
    })
  | { kind: 'stop' | 'unstop'; tenant?: string; stop: Pick<Stop, 'kind' | 'name' | 'expiresAt'>; by: string }
  /** A person put back the files that a call, or an earlier undo, had changed. */
  | { kind: 'undo'; tenant: string; principal: string; call: number; since?: true; by: string }
  /** A person ended their rolling request. */
  | { kind: 'renewal'; tenant: string; principal: string; request?: string; by: string }
  | { kind: 'bundle'; of: 'policy' | 'stops'; version: number; publisher: string }
  | { kind: 'policy'; policy: string }
  /** The pinned tools changed. `lock` is a digest of their definitions. */
  | { kind: 'tools'; lock: string; by?: string }
  | { kind: 'endorsement'; tenant: string; principal?: string; by: string; expiresAt?: number }
  /** Accounts for evidence that is gone: the first and last `seq` of each run of earlier receipts. */
  | { kind: 'erasure'; tenant?: string; principal?: string; by: string; erased: [number, number][] }
  /** A browser's key signs for the approver until it expires. */
  | {
      kind: 'enrolment'
      tenant: string
      approver: string
      key: string
      expiresAt: number
      countersigned?: Countersignature
    }
  /** `key` and `retired` are key ids. `endsAt` is when what the retired key signed stops being accepted. */
  | { kind: 'rotation'; role: 'token' | 'decider'; key: string; retired: string; by: string; endsAt?: number }
  | { kind: 'delegation'; approver: string; to: string; expiresAt: number; by?: string }

export interface ReceiptStamp {
  /** Its id, and its place in the one order of all events. */
  seq: number
  time: number
  mode?: 'observe'
  /** SHA-256 of the evidence's salt and text. */
  evidence?: string
}

export interface ReceiptLink {
  v: number
  /** Which chain it is in, and how many receipts come before it there. */
  log: string
  index: number
  /** SHA-256 of the text of the receipt before it; empty for the first. */
  prev: string
}

export type Receipt = ReceiptBody & ReceiptStamp & ReceiptLink

export function whoOf({ tenant, principal, agent, request, task }: Who): Who {
  return { tenant, principal, agent, request, task }
}
