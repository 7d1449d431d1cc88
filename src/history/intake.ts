import { type Json, type Scalar, scalarsIn } from '../base/json.js'
import { textsIn } from '../contracts/action.js'
import type { CallRecord, OutcomeRecord, StoredEvent } from './events.js'
import { storedIn } from './rows.js'
import { selectFields } from './values/fields.js'
import { FIELD_KINDS, recordedIn } from './values/recorded.js'

/** What a result gives the agent, by its contract. */
export interface Intake {
  /** Trusted as whole values. */
  values: Scalar[]
  /** Trusted even where an agent has written, but never as an address. */
  identifiers?: Scalar[]
  /** Whether `values` are from a database's columns. No statement can make one up, so none is an echo. */
  isStored?: true
  /** Trusted in each value that they mention. */
  texts: string[]
  /** Whether anything else is in it. */
  untrusted: boolean
}

export function declaresTrust({
  trusted,
  mentions,
  rows,
}: Pick<CallRecord, 'trusted' | 'mentions' | 'rows'>): boolean {
  if (rows?.trusted) return true
  return trusted === 'all' || (trusted?.length ?? 0) + (mentions?.length ?? 0) > 0
}

const termsOf = ({ trusted, mentions }: CallRecord) => JSON.stringify([trusted, mentions])

export const trustsIdentifiers = ({ trusted }: CallRecord) =>
  Array.isArray(trusted) && trusted.includes('identifiers')

/** Only identifiers and a database's columns outlast what an agent stored after untrusted input. */
export const vouchesDespiteTaint = (call: CallRecord) =>
  trustsIdentifiers(call) || call.rows?.trusted !== undefined

/** The stored outcome, if its result was taken in just as this call's would be. */
export function outcomeUnderSameTerms(
  call: CallRecord,
  inheritsTaint: boolean,
  stored: StoredEvent | undefined,
): OutcomeRecord | undefined {
  const { record, outcome } = stored ?? {}
  if (record?.kind !== 'call' || outcome?.status !== 'ok' || record.rows || call.rows) return undefined
  const inheritedTaint = (outcome.inherited ?? record.inherited)?.untrusted !== undefined
  return inheritedTaint === inheritsTaint && termsOf(record) === termsOf(call) ? outcome : undefined
}

/** `views` are the parts of the result that reach the agent. */
export function intakeOf(
  { trusted = [], mentions = [], rows }: CallRecord,
  views: Json[],
  planted: readonly string[] = [],
): Intake {
  if (rows?.trusted) return { texts: [], isStored: true, ...storedIn(rows, planted, views) }
  if (trusted === 'all') return { values: scalarsIn(views), texts: textsIn(views), untrusted: false }
  try {
    return fieldsIn(views, trusted, mentions)
  } catch {
    // A result that is too odd to take apart still has to be recorded.
    return { values: [], texts: [], untrusted: true }
  }
}

function fieldsIn(views: Json[], trusted: readonly string[], mentions: readonly string[]): Intake {
  const paths = trusted.filter((each) => !FIELD_KINDS.includes(each))
  const recorded = paths.length < trusted.length ? recordedIn(views, trusted) : undefined
  const fields = views.map((view) => selectFields(view, paths))
  const prose = mentions.length > 0 ? views.flatMap((view) => selectFields(view, mentions).values) : []
  return {
    values: [...fields.flatMap(({ values }) => values), ...(recorded?.others ?? [])],
    identifiers: recorded?.identifiers,
    texts: prose.map(String),
    // Prose that may vouch for a value can still carry an instruction, so it counts as untrusted input.
    untrusted: fields.some(({ complete }) => !complete),
  }
}
