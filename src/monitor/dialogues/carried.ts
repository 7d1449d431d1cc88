import type { Scope } from '../../authority/scope.js'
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

/** All that the scope's context has taken in so far. */
export function carriedBy({ history }: Ledger, { request, context }: Scope): Carried {
  const { taintedBy, marks } = history.request(request).context(context)
  return { untrusted: taintedBy !== undefined, marks: [...marks.keys()] }
}
