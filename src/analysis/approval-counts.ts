import { stringify } from 'yaml'
import { type Hold, rulesOf } from '../authority/hold.js'
import { listed } from '../base/wording.js'
import type { Read } from '../monitor/door.js'
import type { DecisionReceipt } from '../receipts/receipt.js'

const MAX_COUNTED = 2000
const APPROVALS_FOR_A_DRAFT = 3

export type Fate = 'approved' | 'rejected' | 'expired' | 'waiting' | 'overtaken'

export interface RuleCount extends Record<Fate, number> {
  rule: string
  /** Templates for what was approved again and again, and never rejected. A person reviews and adds them. */
  drafts: { approvals: number; yaml: string }[]
}

function fateOf({ state, votes, quorum }: Hold): Fate {
  if (state === 'rejected') return 'rejected'
  if (votes.length >= quorum) return 'approved'
  return state === 'pending' ? 'waiting' : state === 'expired' ? 'expired' : 'overtaken'
}

/** How the latest holds ended, for each rule, with the busiest first. */
export function approvalCounts(read: Read, tenant: string | undefined) {
  const receipts = read.store
    .receipts({ tenant, verdict: 'hold', newestFirst: true, limit: MAX_COUNTED })
    .map(({ text }) => JSON.parse(text) as DecisionReceipt)
  const holds = [...new Set(receipts.flatMap(({ hold }) => hold ?? []))].map((id) => read.holds.get(id))
  const rules = [...groupedBy(holds, rulesOf)]
    .sort(([, first], [, second]) => second.length - first.length)
    .map(([rule, held]): RuleCount => {
      const count = { approved: 0, rejected: 0, expired: 0, waiting: 0, overtaken: 0 }
      for (const hold of held) count[fateOf(hold)]++
      return { rule, ...count, drafts: draftsFor(read, rule, held) }
    })
  return { holds: holds.length, rules }
}

function groupedBy(holds: readonly Hold[], keysOf: (hold: Hold) => string[]): Map<string, Hold[]> {
  const groups = new Map<string, Hold[]>()
  for (const hold of holds) {
    for (const key of keysOf(hold)) if (!groups.get(key)?.push(hold)) groups.set(key, [hold])
  }
  return groups
}

function draftsFor(read: Read, rule: string, holds: readonly Hold[]): RuleCount['drafts'] {
  const decided = holds.filter((hold) => ['approved', 'rejected'].includes(fateOf(hold)))
  return [...groupedBy(decided, (hold) => conditionOf(read, rule, hold))].flatMap(([where, alike]) => {
    if (alike.length < APPROVALS_FOR_A_DRAFT || alike.some((hold) => fateOf(hold) === 'rejected')) return []
    const { tool, receipt } = alike[0] as Hold
    const targets = read.attempts.call(receipt).record.targets.map(({ value }) => value)
    const says = `${tool} may go ahead${targets.length > 0 ? ` for ${listed(targets)}` : ' with these values'}.`
    const templates = { [`${rule}-${receipt}`]: { says, lifts: rule, where } }
    return [{ approvals: alike.length, yaml: stringify({ templates }, { lineWidth: 0 }) }]
  })
}

/** As narrow as what was approved: the same tool at each step, and the same values steering the held call. */
function conditionOf({ store, attempts }: Read, rule: string, hold: Hold): string[] {
  const { targets, steering } = attempts.call(hold.receipt).record
  const values = [...new Set([...targets, ...steering].map(({ value }) => value))].sort()
  const steps = Object.entries(hold.matches.find((match) => match.rule === rule)?.steps ?? {})
  if (values.length === 0 || !steps.some(([, seq]) => seq === hold.receipt)) return []
  const conditions = steps.flatMap(([step, seq]) => {
    const { record } = store.event(seq) ?? {}
    if (record?.kind !== 'call') return []
    const sameTool = `${step}.tool == ${JSON.stringify(record.tool)}`
    if (seq !== hold.receipt) return [sameTool]
    const sameValues = `${step}.steering.all(value, value in ${JSON.stringify(values)})`
    return [sameTool, `size(${step}.steering) == ${values.length}`, sameValues]
  })
  return [conditions.join(' && ')]
}
