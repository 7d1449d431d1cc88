import type { CallRecord, OutcomeStatus } from '../../history/events.js'
import type { Receipt } from '../../receipts/receipt.js'
import type { Found } from '../../store/search/index.js'
import { resourcesOf, soughtTerm, termsOfTarget } from '../../store/search/terms.js'

/** A receipt as people read it: for a call, with what it was aimed at and how it ended. */
export interface LogRow {
  receipt: Receipt
  targets: string[]
  /** Arguments that the contract does not mention, and that may therefore name anyone. */
  unmentioned: string[]
  resources: string[]
  does: readonly string[]
  amount?: string
  status?: OutcomeStatus
  /** What an unknown outcome was later settled as. */
  happened?: boolean
  isErased?: true
}

/** A call's record has a stand-in target, such as `(bcc)`, for each argument that its contract forgot. */
const argumentIn = ({ kind, value, unparsed }: CallRecord['targets'][number]) =>
  kind === 'name' && unparsed ? /^\((.*)\)$/s.exec(value)?.[1] : undefined

export const namedTargets = ({ targets }: CallRecord) =>
  targets.filter((each) => argumentIn(each) === undefined)

/** Those that were searched for come first, and then those outside, since a short list shows only the first few. */
export function targetsOf(call: CallRecord, sought?: string): string[] {
  const term = sought && soughtTerm('target', sought)
  const targets = namedTargets(call)
  const first = term && targets.length > 1 ? targets.filter((each) => termsOfTarget(each).includes(term)) : []
  return [
    ...new Set(
      [...first, ...targets.filter(({ external }) => external), ...targets].map(({ value }) => value),
    ),
  ]
}

export function rowOf({ receipt, call, outcome, happened, isErased }: Found, sought?: string): LogRow {
  return {
    receipt,
    targets: call ? targetsOf(call, sought) : [],
    unmentioned: call?.targets.flatMap((target) => argumentIn(target) ?? []) ?? [],
    resources: call ? resourcesOf(call) : [],
    does: call?.does ?? ('does' in receipt ? receipt.does : []),
    amount: call?.spend,
    status: receipt.kind === 'outcome' ? receipt.status : outcome?.status,
    happened,
    isErased: isErased || undefined,
  }
}
