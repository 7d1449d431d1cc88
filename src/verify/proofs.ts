import type { Expected } from './chain.js'
import { Fault } from './fault.js'
import type { Proofs } from './layout.js'
import { checkEvidence, parseReceipt, type Receipt } from './receipt.js'
import { leafHash, provesConsistency, provesInclusion } from './tree.js'

/** Checks an export that has proofs in place of the log. Returns the receipt that it proves, if any. */
export function checkProofs(
  proofs: Proofs,
  exported: readonly Expected[],
  saved: readonly Expected[],
): Receipt | undefined {
  const checkpointOf = (log: string, leastSize = 1) => {
    const checkpoint = exported.find((each) => each.log === log && each.size >= leastSize)
    if (checkpoint) return checkpoint
    throw new Fault(`No checkpoint covers ${leastSize} receipts of chain ${log}.`)
  }
  if (exported.length === 0) throw new Fault('The export holds no checkpoint.')
  if (new Set(exported.map(({ log }) => log)).size < exported.length)
    throw new Fault('The export holds two checkpoints of one chain.')
  for (const { log, size } of exported.flatMap(({ beside }) => beside)) checkpointOf(log, size)
  for (const old of saved) {
    const proof = proofs.consistency.find(({ log, from }) => log === old.log && from === old.size)
    if (!provesConsistency(old, checkpointOf(old.log, old.size), proof?.hashes ?? []))
      throw new Fault(
        `Nothing proves that chain ${old.log} goes on from ${old.whose}, of ${old.size} receipts.`,
      )
  }

  if (!proofs.receipt) return undefined
  const { text, evidence, hashes } = proofs.receipt
  const receipt = parseReceipt(text)
  if (!provesInclusion(leafHash(text), receipt.index, checkpointOf(receipt.log), hashes))
    throw new Fault('Its proof does not lead to the checkpoint.', receipt.seq)
  if (evidence) checkEvidence(receipt, evidence)
  return receipt
}
