import type { Fleet } from './fleet.js'

type Counted = { readonly fleet?: Pick<Fleet, 'seqAway'> }

// A search with no index looks through so many receipts at a time. In a shared store most numbers are unused,
// so the receipts must be counted.

/** The `seq` that lies so many receipts after this one. It may be past the log's end. */
export function seqAfter({ fleet }: Counted, seq: number, count: number): number {
  return fleet ? (fleet.seqAway(seq, count) ?? Infinity) : seq + count
}
