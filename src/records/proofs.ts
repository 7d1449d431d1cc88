import { InterlockError } from '../base/errors.js'
import { hashLeaf, Prover } from '../receipts/merkle.js'
import type { Receipt } from '../receipts/receipt.js'
import { type LogEntry, type LogReader, pagesOf } from '../store/log-reader.js'
import type { Proofs } from '../verify/layout.js'
import type { RecordedChain } from './recording.js'

export interface ProofRequest {
  /** The `seq` of a receipt to prove included. */
  receipt?: number
  /** Earlier checkpoints to prove extended. */
  earlier: readonly { log: string; size: number }[]
}

export async function proofsOf(
  reader: LogReader,
  chains: readonly RecordedChain[],
  { receipt, earlier }: ProofRequest,
): Promise<Proofs> {
  const prove = async (log: string, leastSize: number, proverFor: (size: number) => Prover) => {
    const chain = chains.find((each) => each.log === log && each.size >= leastSize)
    if (!chain)
      throw new InterlockError('refused', `No checkpoint covers ${leastSize} receipts of chain ${log}.`)
    const prover = proverFor(chain.size)
    for await (const page of pagesOf(reader, log, 0, chain.seq))
      for (const { text } of page) prover.add(hashLeaf(text))
    return prover.hashes()
  }

  const proofs: Proofs = { consistency: [] }
  for (const { log, size: from } of earlier)
    proofs.consistency.push({
      log,
      from,
      hashes: await prove(log, from, (size) => Prover.consistency(from, size)),
    })
  if (receipt === undefined) return proofs
  const { text, evidence } = await entryAt(reader, receipt)
  const { log, index } = JSON.parse(text) as Receipt
  const hashes = await prove(log, index + 1, (size) => Prover.inclusion(index, size))
  return { ...proofs, receipt: { text, evidence, hashes } }
}

async function entryAt(reader: LogReader, seq: number): Promise<LogEntry> {
  for await (const entry of reader.entries(seq - 1)) {
    if (entry.seq === seq) return entry
    break
  }
  throw new InterlockError('not-found', `There is no receipt ${seq}.`)
}
