import type { Scope } from '../../authority/scope.js'
import { influenceOf } from '../../history/influence.js'
import { recordInput } from '../inputs/messages.js'
import type { Ledger } from '../ledger.js'

/** What a text may carry with it into another conversation. */
export interface Carried {
  untrusted: boolean
  marks: readonly string[]
  /** For a reply: whether a stranger wrote any message before it. */
  hasStranger?: boolean
}

export const UNTRUSTED: Carried = { untrusted: true, marks: [] }

export function joinCarried(first: Carried | undefined, second: Carried): Carried {
  if (!first) return second
  return {
    untrusted: first.untrusted || second.untrusted,
    hasStranger: first.hasStranger || second.hasStranger,
    marks: [...new Set([...first.marks, ...second.marks])],
  }
}

export const addsTo = (had: Carried, { untrusted, marks }: Carried): boolean =>
  (untrusted && !had.untrusted) || marks.some((mark) => !had.marks.includes(mark))

/** Records a text as input that brings this much. Runs inside a transaction. */
export function recordCarried(ledger: Ledger, to: Scope, from: string, text: string, carried: Carried): void {
  const brings = influenceOf(ledger.store.nextSeq(), carried.untrusted, carried.marks) ?? { marks: {} }
  recordInput(ledger, to, from, text, brings)
}

/** All that the scope's context has taken in so far. */
export function carriedBy(
  { history }: Ledger,
  { request, context }: Pick<Scope, 'request' | 'context'>,
): Carried {
  const { taintedBy, marks } = history.request(request).context(context)
  return { untrusted: taintedBy !== undefined, marks: [...marks.keys()] }
}
