import { CSV_HEAD, csvOf } from '../../analysis/search/csv.js'
import { ocsfOf } from '../../analysis/search/ocsf.js'
import { isShownTo, pageOf, wasErasedFrom } from '../../analysis/search/pages.js'
import { rowOf } from '../../analysis/search/rows.js'
import { writeJson } from '../../base/json.js'
import type { Read } from '../../monitor/door.js'
import type { Receipt } from '../../receipts/receipt.js'
import type { Found } from '../../store/search/index.js'
import type { SearchQuery } from '../../store/search/search.js'

const PAGE_SIZE = 100
const EXPORTED_PER_PAGE = 500
const MOST_PLACES = 100

function newest(read: Read, query: SearchQuery, limit: number, isWanted = (_: Found) => true) {
  const isShown = (found: Found) => isShownTo(read, query.tenant, found.receipt) && isWanted(found)
  return pageOf(read, { ...query, orNoTenant: true, newestFirst: true }, { limit }, isShown)
}

/** A person's reason, or what they endorsed. Either is evidence, and so is gone after an erasure. */
function wordsOf({ store }: Read, { kind, seq }: Receipt): string | undefined {
  if (!['vote', 'stop', 'reconciliation', 'endorsement'].includes(kind)) return undefined
  const { reason, place, key } = JSON.parse(store.evidence(seq) ?? '{}')
  return reason ?? place?.text ?? key
}

/** One page of the log, newest first. `older` is where the next starts. A call's outcome stands in its row. */
export async function activityPage(read: Read, query: SearchQuery) {
  const { found, next } = await newest(read, query, PAGE_SIZE, ({ receipt }) => receipt.kind !== 'outcome')
  const rows = found.map((each) => {
    const { targets, resources, ...row } = rowOf(each, query.target)
    return {
      ...{ ...row, words: wordsOf(read, row.receipt) },
      ...{ targets: targets.slice(0, MOST_PLACES), targetCount: targets.length },
      ...{ resources: resources.slice(0, MOST_PLACES), resourceCount: resources.length },
    }
  })
  const hasErasures = (query.target ?? query.resource) !== undefined && (await wasErasedFrom(read, query))
  return { rows, older: next, hasErasures }
}

export type ActivityRow = Awaited<ReturnType<typeof activityPage>>['rows'][number]

/** One page of a file. The pages, joined in order, are the whole of it. */
export async function exportedPage(read: Read, query: SearchQuery, format: 'csv' | 'ocsf') {
  const { found, next } = await newest(read, query, EXPORTED_PER_PAGE)
  const rows = found.map((each) => rowOf(each, query.target))
  const lines = rows.map((row) => (format === 'csv' ? csvOf(row) : `${writeJson(ocsfOf(row))}\n`))
  return {
    text: (format === 'csv' && query.beforeSeq === undefined ? CSV_HEAD : '') + lines.join(''),
    older: next,
  }
}
