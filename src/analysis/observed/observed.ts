import { setImmediate as yieldToCalls } from 'node:timers/promises'
import { type Place, parsePlace } from '../../contracts/places.js'
import { type Decision, decide } from '../../decision/decide.js'
import { withEndorsed } from '../../decision/endorsed.js'
import type { History } from '../../history/history.js'
import type { Read } from '../../monitor/door.js'
import { placesToEndorse } from '../../monitor/door.js'
import type { Policy } from '../../policy/program/compile.js'
import type { DecisionReceipt, Receipt, Verdict } from '../../receipts/receipt.js'
import type { ReceiptQuery } from '../../store/store.js'
import { greedyCover, type Need } from './cover.js'
import { Past } from './past.js'

const PAGE_RECEIPTS = 200
const MAX_DISTINCT_NEEDS = 1000
const MAX_SUGGESTED_PLACES = 10

/** In a server, calls are served after each stretch of this length. */
const STRETCH_MS = 2

export type Filter = Pick<ReceiptQuery, 'tenant' | 'sinceTime'>

interface Observed {
  store: Read['store']
  ledger: Pick<Read['ledger'], 'policy' | 'observing'>
  endorsements: Pick<Read['endorsements'], 'placesOf'>
}

export interface ObservedSummary {
  mode: 'enforce' | 'observe'
  calls: number
  wouldHold: number
  wouldDeny: number
  /** A call that matched two rules is in two rows. */
  rules: { rule: string; tool: string; verdict: Verdict; calls: number }[]
  /** Calls that the policy and the endorsements now in force let through. */
  alreadyFree: number
  /** Each counts the calls that it frees once those before it are endorsed too. */
  endorsements: Need[]
}

async function* receiptsIn(store: Read['store'], filter: Filter, onProgress?: (part: number) => void) {
  const beforeSeq = store.nextSeq()
  let pauseAtMs = performance.now() + STRETCH_MS
  for (let afterSeq: number | undefined = 0; afterSeq !== undefined; ) {
    onProgress?.(afterSeq / beforeSeq)
    const page = store.receipts({ ...filter, afterSeq, beforeSeq, limit: PAGE_RECEIPTS })
    for (const { text } of page) {
      yield JSON.parse(text) as Receipt
      if (performance.now() < pauseAtMs) continue
      await yieldToCalls()
      pauseAtMs = performance.now() + STRETCH_MS
    }
    afterSeq = page.at(-1)?.seq
  }
}

async function inSlices<Result>({ effort }: History, work: () => Result): Promise<Result> {
  for (;;) {
    const done = effort.inSlice(work, () => ({ result: work() }))
    if (done) return done.result
    await yieldToCalls()
  }
}

/** What observed rules would have held or denied, and the few endorsements that would remove most of it. */
export async function summariseObserved(
  read: Observed,
  filter: Filter,
  onProgress?: (part: number) => void,
): Promise<ObservedSummary> {
  const { policy, observing } = read.ledger
  const past = new Past(read.store, policy.plans)
  const counts = { calls: 0, wouldHold: 0, wouldDeny: 0, alreadyFree: 0 }
  const rules = new Map<string, ObservedSummary['rules'][number]>()
  const needs = new Map<string, Need>()

  const count = async (receipt: Receipt & DecisionReceipt) => {
    const { observed, tool = '' } = receipt
    counts.calls++
    if (!observed) return
    counts[observed.some(({ verdict }) => verdict === 'deny') ? 'wouldDeny' : 'wouldHold']++
    for (const [key, { rule, verdict }] of new Map(
      observed.map((each) => [`${each.rule}\n${each.verdict}\n${tool}`, each]),
    ))
      rules.set(key, { rule, tool, verdict, calls: (rules.get(key)?.calls ?? 0) + 1 })

    const history = past.before(receipt)
    const places = await inSlices(history, () => placesThatFree(read, policy, history, receipt.seq))
    if (!places) return
    const key = places.join('\n')
    if (places.length === 0) counts.alreadyFree++
    else if (needs.has(key) || needs.size < MAX_DISTINCT_NEEDS)
      needs.set(key, { places, calls: (needs.get(key)?.calls ?? 0) + 1 })
  }
  for await (const receipt of receiptsIn(read.store, filter, onProgress)) {
    if (receipt.kind === 'decision') await count(receipt)
    // History is loaded when it is first asked for, and need be kept up only from then on.
    if (rules.size > 0) past.pass(receipt)
  }
  return {
    mode: observing ? 'observe' : 'enforce',
    ...counts,
    rules: [...rules.values()].sort((first, second) => second.calls - first.calls),
    endorsements: greedyCover([...needs.values()], MAX_SUGGESTED_PLACES),
  }
}

/** Decides the call again, with the places endorsed. Undefined when a rule would match even so. */
function placesThatFree(
  { store, endorsements }: Observed,
  policy: Policy,
  history: History,
  seq: number,
): string[] | undefined {
  const record = store.event(seq)?.record
  if (record?.kind !== 'call') return undefined
  const [contract, evidence] = [policy.contracts.get(record.tool), history.evidence.callEvidence(seq)]
  if (!contract || !evidence) return undefined
  const proposal = { seq, time: record.time, actor: record, contract, action: record.action, evidence }
  const endorsed = endorsements.placesOf(record).map(({ place }) => place)
  const decideWith = (further: Place[]) =>
    decide(proposal, withEndorsed(policy, [...endorsed, ...further]), history, { observing: true })
  const isFree = (decision: Decision) => decision.verdict === 'permit' && decision.observed.length === 0

  const asItIs = decideWith([])
  if (isFree(asItIs)) return []
  const places = asItIs.call ? placesToEndorse(asItIs.call.record).sort() : []
  if (places.length === 0 || places.length > MAX_SUGGESTED_PLACES) return undefined
  return isFree(decideWith(places.flatMap((text) => parsePlace(text, policy.sources) ?? [])))
    ? places
    : undefined
}
