import type { MatchRecord } from '../../authority/hold.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { CallRecord, SteeringRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import { type DecisionReceipt, type Verdict, type Who, whoOf } from '../../receipts/receipt.js'
import { remembered } from '../remembered.js'
import { type Cause, causesOf } from './causes.js'
import { type EventSummary, receiptAt, summaryOf } from './events.js'
import { type Hop, pathTo } from './path.js'
import { Sightings, soughtFor } from './sightings.js'

export type { Cause, EventSummary, Hop }

export interface SteeringOrigin {
  argument: string
  value: string
  /** `untrusted`: it was seen only where nothing vouches for it. `nowhere`: it was not seen at all. */
  origin: 'principal' | 'policy' | 'field' | 'untrusted' | 'nowhere'
  /** The message, or the call whose result it stood in. */
  event?: number
  tool?: string
  /** The untrusted text around it. */
  passage?: string
}

export interface ExplainedMatch {
  rule: string
  /** Absent when the policy no longer has the rule. */
  says?: string
  /** The rule was only observed, and did not decide the call. */
  observed?: true
  events: (EventSummary & { step: string })[]
}

export interface Explanation extends Who {
  seq: number
  time: number
  verdict: Verdict
  tool?: string
  /** Absent when the evidence was erased. */
  args?: JsonObject
  rule?: string
  /** Why it was denied, or else what its rule says. */
  reason?: string
  hold?: string
  approvers?: string[]
  templates?: string[]
  /** The hold whose share let labelled data go. */
  share?: string
  /** The earlier call whose result answered this duplicate. */
  repeats?: number
  matches: ExplainedMatch[]
  steering: SteeringOrigin[]
  /** Empty when none was found. Absent for a plain read, or a call that no untrusted input had reached. */
  causes?: Cause[]
  /** The best-effort checks that failed. */
  doubts: readonly string[]
  /** What travelled along the path: untrusted input, or data with this label. */
  carried?: { untrusted: true } | { label: string }
  /** From the source to the call. Empty when the call was refused before its contract was applied. */
  path: Hop[]
  /** Whether some input could not be searched for passages, so that `nowhere` is not certain. */
  partial: boolean
}

/** Explanations take turns, because each may hold much text while it is made. */
let lastExplained: Promise<unknown> = Promise.resolve()

/** Why a decision came out as it did. A receipt of its outcome, of its hold or of a vote leads to it too. */
export async function explain(read: Read, seq: number): Promise<Explanation> {
  const receipt = decisionAt(read, seq)
  const outcome = read.store.event(receipt.seq)?.outcome
  return remembered(read, `explanation ${receipt.seq} ${outcome?.seq}`, () => {
    const explained = lastExplained.then(() => explanationOf(read, receipt))
    lastExplained = explained.catch(() => {})
    return explained
  })
}

async function explanationOf(read: Read, receipt: ReturnType<typeof decisionAt>): Promise<Explanation> {
  const { verdict, tool, rule, hold, approvers, templates, share, repeats } = receipt
  const evidence: { args: JsonObject; reason?: string } | undefined =
    read.ledger.history.evidence.callEvidence(receipt.seq)
  const stored = read.store.event(receipt.seq)?.record
  const call = stored?.kind === 'call' ? stored : undefined
  const matches = [
    ...(receipt.matches ?? []).map((match) => explainMatch(read, match)),
    ...(receipt.observed ?? []).map((match) => ({ ...explainMatch(read, match), observed: true as const })),
  ]
  const sightings = new Sightings(read)
  const steering: SteeringOrigin[] = []
  if (call) for (const each of call.steering) steering.push(await originOf(read, each, call, sightings))
  const isSteered = call?.taintedBy !== undefined && (call.effect || steering.length > 0)
  const { causes, lead } = isSteered ? await causesOf(read, call, sightings) : {}
  const matched = matches[0]?.events.map((event) => event.seq) ?? []
  return {
    ...{ seq: receipt.seq, time: receipt.time, ...whoOf(receipt), verdict, tool, args: evidence?.args },
    ...{ rule, reason: evidence?.reason ?? (rule && matches[0]?.says), hold, approvers, templates, repeats },
    ...{
      share,
      matches,
      steering,
      causes,
      doubts: [...(call?.doubts ?? []), ...(call?.sql?.concerns ?? [])],
    },
    ...(call ? await pathTo(read, call, matched, sightings, lead) : { path: [] }),
    // Only a digest is kept of a secret value, so it cannot be looked for.
    partial: sightings.isPartial || steering.some(({ value }) => /secret:[0-9a-f]{32}/.test(value)),
  }
}

/** Another tenant's receipt is reported as one that does not exist. */
export function decisionAt(read: Read, seq: number, tenant?: string) {
  const receipt = receiptAt(read, seq)
  if (!receipt || (tenant !== undefined && !('tenant' in receipt && receipt.tenant === tenant)))
    throw new InterlockError('not-found', `There is no receipt ${seq}.`)
  if (receipt.kind === 'decision') return receipt
  const decided = 'call' in receipt ? receipt.call : 'hold' in receipt && read.holds.get(receipt.hold).receipt
  if (decided) return receiptAt(read, decided) as DecisionReceipt & { seq: number; time: number }
  const help = '"interlock log" lists the decisions.'
  throw new InterlockError(
    'invalid',
    `Receipt ${seq} is of the kind "${receipt.kind}", not a decision. ${help}`,
  )
}

function explainMatch(read: Read, { rule, steps }: MatchRecord): ExplainedMatch {
  const events = Object.entries(steps).flatMap(([step, seq]) => {
    const record = read.store.event(seq)?.record
    return record ? [{ step, ...summaryOf(read, record) }] : []
  })
  const forms = read.ledger.policy.rules.filter(({ name }) => name === rule)
  const form = forms.find((each) => each.steps.length === events.length) ?? forms[0]
  return { rule, says: form?.says, events: events.sort((first, second) => first.seq - second.seq) }
}

async function originOf(
  read: Read,
  steering: SteeringRecord,
  call: CallRecord,
  sightings: Sightings,
): Promise<SteeringOrigin> {
  const { argument, value, origin } = steering
  if (origin) {
    const { kind, ...where } = origin
    return { argument, value, origin: kind, ...where }
  }
  const [seen] = await sightings.before(call, soughtFor(steering, call))
  if (!seen) return { argument, value, origin: 'nowhere' }
  const tool = seen.kind === 'call' ? read.attempts.call(seen.event).record.tool : undefined
  return { argument, value, origin: 'untrusted', event: seen.event, tool, passage: seen.passage }
}
