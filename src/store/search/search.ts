import { setImmediate as nextTurn } from 'node:timers/promises'
import type { ReceiptQuery } from '../store.js'
import {
  digestOf,
  type Found,
  foundIn,
  type Range,
  type SearchIndex,
  type Segment,
  unpacked,
} from './index.js'
import { FIELDS, type Field, soughtTerm, TERMS } from './terms.js'

/** Calls wait during one step of a search, so each step is small. */
const STEP_RECEIPTS = 32
const STEP_SEGMENTS = 32

export interface SearchQuery extends Omit<ReceiptQuery, 'limit' | 'seqs'> {
  /** In any spelling. A domain, a site or a folder also finds what is in it. */
  target?: string
  /** A key such as `memory:notes`, a key's name alone, or a path. */
  resource?: string
  tool?: string
  /** The digest of a read's tool and arguments. */
  action?: string
  hold?: string
  /** With `tenant`: whether receipts that belong to no tenant are wanted too. */
  orNoTenant?: boolean
}

export interface Step {
  found: Found[]
  /** The search has looked as far as this receipt. */
  reachedSeq: number
}

/** A receipt must have one of the terms. */
interface Clause {
  field: Field
  terms: string[]
}

function clausesOf(query: SearchQuery): Clause[] {
  return FIELDS.flatMap((field) => {
    const value = query[field]
    if (value === undefined) return []
    return {
      field,
      terms: [soughtTerm(field, value), ...(field === 'tenant' && query.orNoTenant ? [''] : [])],
    }
  })
}

/** The receipts that match, in order, a step at a time. Other work runs between the steps. */
export async function* search(
  index: SearchIndex,
  query: SearchQuery,
  stepReceipts = STEP_RECEIPTS,
): AsyncGenerator<Step> {
  const { request, newestFirst, sinceTime = 0, untilTime = Infinity } = query
  const range = {
    afterSeq: query.afterSeq ?? 0,
    beforeSeq: query.beforeSeq ?? Number.MAX_SAFE_INTEGER,
    newestFirst,
  }
  const clauses = clausesOf(query)
  const isWanted = ({ receipt, call }: Found) =>
    sinceTime <= receipt.time &&
    receipt.time < untilTime &&
    clauses.every(({ field, terms }) => TERMS[field](receipt, call).some((term) => terms.includes(term)))
  // The store can leave out much that is not wanted, which is quicker than reading it.
  const { principal, agent, verdict, rule, tenant, target, resource, tool, action } = query
  const kind = query.kind ?? ((target ?? resource ?? tool ?? action) === undefined ? undefined : 'decision')
  const narrowing = {
    ...{ request, principal, agent, verdict, rule, kind, tenant: query.orNoTenant ? undefined : tenant },
    ...{ sinceTime: query.sinceTime, untilTime: query.untilTime },
  }
  const past = (left: Range, seq: number) => ({ ...left, [newestFirst ? 'beforeSeq' : 'afterSeq']: seq })

  async function* read(part: Range, seqs?: number[]): AsyncGenerator<Step> {
    for (let left = part; ; await nextTurn()) {
      const some = seqs?.splice(0, stepReceipts)
      const rows = (
        await index.rows({ ...left, ...(some ? { seqs: some } : narrowing), limit: stepReceipts })
      ).map(foundIn)
      const reachedSeq = rows.at(-1)?.receipt.seq
      if (reachedSeq === undefined) return
      yield { found: rows.filter(isWanted), reachedSeq }
      if (seqs ? seqs.length === 0 : rows.length < stepReceipts) return
      left = past(left, reachedSeq)
    }
  }

  async function* lookUp(part: Range): AsyncGenerator<Step> {
    for (let left = part; ; await nextTurn()) {
      const segments = await index.segments(left, STEP_SEGMENTS)
      const last = segments.at(-1)
      if (!last) return
      const timely = segments.filter(
        ({ firstTime, lastTime }) => sinceTime <= lastTime && firstTime < untilTime,
      )
      for (const [{ afterSeq, lastSeq }, lists] of await postingsFor(index, timely, clauses)) {
        const within = {
          ...{
            afterSeq: Math.max(afterSeq, part.afterSeq),
            beforeSeq: Math.min(lastSeq + 1, part.beforeSeq),
          },
          newestFirst,
        }
        const seqs = common(lists, afterSeq)?.filter((seq) => within.afterSeq < seq && seq < within.beforeSeq)
        await nextTurn()
        if (seqs?.length !== 0) yield* read(within, newestFirst ? seqs?.reverse() : seqs)
      }
      const reachedSeq = newestFirst ? last.afterSeq + 1 : last.lastSeq
      yield { found: [], reachedSeq }
      left = past(left, reachedSeq)
    }
  }

  const indexedSeq = await index.indexedSeq()
  const indexed = lookUp({ ...range, beforeSeq: Math.min(range.beforeSeq, indexedSeq + 1) })
  const recent = read({ ...range, afterSeq: Math.max(range.afterSeq, indexedSeq) })
  if (indexedSeq <= range.afterSeq) yield* recent
  else for (const steps of newestFirst ? [recent, indexed] : [indexed, recent]) yield* steps
}

/** The segments in which every clause is met, each with the packed lists of each clause. */
async function postingsFor(index: SearchIndex, segments: readonly Segment[], clauses: readonly Clause[]) {
  let left = segments.map((segment): [Segment, string[][]] => [segment, []])
  for (const { field, terms } of clauses) {
    if (left.length === 0) break
    const ids = left.map(([{ lastSeq }]) => lastSeq)
    const postings = await index.postings(
      ids,
      terms.map((term) => digestOf(field, term)),
    )
    for (const [{ lastSeq }, lists] of left)
      lists.push(postings.filter(({ segment }) => segment === lastSeq).map(({ seqs }) => seqs))
    left = left.filter(([, lists]) => lists.at(-1)?.length)
  }
  return left
}

/** The receipts that meet every clause, in rising order. Undefined when there is no clause. */
function common(clauses: readonly string[][], afterSeq: number): number[] | undefined {
  let seqs: number[] | undefined
  for (const lists of clauses) {
    if (seqs?.length === 0) break
    const [first = [], ...more] = lists.map((list) => unpacked(list, afterSeq))
    const own = more.length > 0 ? first.concat(...more).sort((a, b) => a - b) : first
    let at = 0
    seqs =
      seqs?.filter((seq) => {
        while (at < own.length && (own[at] as number) < seq) at++
        return own[at] === seq
      }) ?? own
  }
  return seqs
}
