import { statSync } from 'node:fs'
import { join } from 'node:path'
import { Chain, type Expected, type Seal } from './chain.js'
import { Erasures } from './erasures.js'
import { Fault } from './fault.js'
import { Companion, Lines } from './files.js'
import type { Keys } from './keys.js'
import { FILES } from './layout.js'
import { checkEvidence, type Evidence, parseReceipt, type Receipt } from './receipt.js'
import { jsonIn } from './stored.js'
import { VoteChecker } from './votes.js'

const MAX_CHAINS = 10_000
const RECEIPTS_PER_REPORT = 1024

export interface Reading {
  folder: string
  /** A witness is not given the evidence. */
  withoutEvidence?: boolean
  /** Whether the caller has itself checked this receipt's evidence, which the export then lacks. */
  isEvidenceChecked?(seq: number): boolean
  /** The part of the receipts that has been read, from 0 to 1. */
  onProgress?(part: number): void
  /** Told of each receipt, whose evidence has been checked but whose seal may not have been. */
  onReceipt?(receipt: Receipt, evidence: ExportedEvidence | undefined): void
}

export interface ExportedEvidence {
  text: string
  /** For `evidenceAt`. */
  place: string
}

/** Reads evidence again, and checks it again, since the file may have changed. */
export function evidenceAt(lines: Lines, place: string): string {
  const { span, ...receipt } = JSON.parse(place)
  const evidence = (jsonIn(lines.at(span)) ?? {}) as Evidence
  checkEvidence(receipt, evidence)
  return evidence.text
}

/** The receipts of an export, one at a time. `evidence` looks up, and checks, that of the current one. */
function* receiptsIn({ folder, onProgress }: Reading) {
  const lines = new Lines(join(folder, FILES.receipts))
  const evidenceLines = new Companion<Evidence>(join(folder, FILES.evidence))
  const totalBytes = statSync(lines.file, { throwIfNoEntry: false })?.size ?? 0
  const evidenceOf = (receipt: Receipt): ExportedEvidence | undefined => {
    const row = evidenceLines.take(receipt.seq)
    if (!row) return undefined
    checkEvidence(receipt, row)
    const { seq, evidence } = receipt
    return { text: row.text, place: `{"seq":${seq},"evidence":"${evidence}","span":[${evidenceLines.span}]}` }
  }
  try {
    for (let count = 1, seq = 0, text = lines.next(); text !== undefined; count++, text = lines.next()) {
      const receipt = parseReceipt(text, seq + 1)
      seq = receipt.seq
      yield { receipt, text, evidenceOf }
      if (count % RECEIPTS_PER_REPORT === 0) onProgress?.(lines.bytesRead / totalBytes)
    }
  } finally {
    lines.close()
    evidenceLines.close()
  }
}

/** Reads the log once. Returns the size of each chain, or throws the first fault. */
export function checkWholeLog(reading: Reading, keys: Keys, checkpoints: readonly Expected[]) {
  const chains = new Map<string, Chain>()
  const erasures = new Erasures()
  const votes = new VoteChecker(keys.of('approver'))
  const seals = new Companion<Seal>(join(reading.folder, FILES.seals))
  const chainOf = ({ log, seq }: Receipt) => {
    if (!chains.has(log)) {
      if (chains.size === MAX_CHAINS) throw new Fault(`A log has ${MAX_CHAINS} chains at most.`, seq)
      const own = checkpoints.filter((checkpoint) => checkpoint.log === log)
      chains.set(log, new Chain(log, keys.of('decider'), own))
    }
    return chains.get(log) as Chain
  }

  try {
    let lastSeq = 0
    for (const { receipt, text, evidenceOf } of receiptsIn(reading)) {
      const chain = chainOf(receipt)
      chain.expect(receipt)
      if (receipt.seq <= lastSeq)
        throw new Fault(`It is out of place: receipt ${receipt.seq} follows it.`, lastSeq)
      lastSeq = receipt.seq
      chain.add(receipt, text, seals.take(receipt.seq))
      votes.take(receipt)
      if (receipt.kind === 'erasure') erasures.note(receipt)
      if (reading.withoutEvidence || reading.isEvidenceChecked?.(receipt.seq)) continue
      const evidence = evidenceOf(receipt)
      if (!evidence && receipt.evidence !== undefined) erasures.absent.push(receipt.seq)
      reading.onReceipt?.(receipt, evidence)
    }
    for (const checkpoint of checkpoints) checkLength(checkpoint, chains)
    for (const chain of chains.values()) chain.end()
    seals.end()
    if (chains.size === 0) throw new Fault('The export holds no receipts.')
    erasures.end()
  } catch (error) {
    if (!(error instanceof Fault)) throw error
    const faults = [...[...chains.values()].flatMap((chain) => chain.lookCloser() ?? []), error]
    const place = ({ receipt = Number.MAX_SAFE_INTEGER }: Fault) => receipt
    throw faults.sort((first, second) => place(first) - place(second))[0]
  } finally {
    seals.close()
  }
  const sizes = new Map([...chains].map(([log, { size }]) => [log, size]))
  return { sizes, erased: erasures.absent.length, votes: votes.counts }
}

function checkLength(checkpoint: Expected, chains: ReadonlyMap<string, Chain>): void {
  for (const { log, size } of [checkpoint, ...checkpoint.beside]) {
    const chain = chains.get(log)
    if (!chain)
      throw new Fault(`All of chain ${log} is missing: ${checkpoint.whose} counts ${size} receipts in it.`)
    if (chain.size >= size) continue
    const reason = `It is missing: chain ${log} ends after ${chain.size} receipts, and ${checkpoint.whose} counts ${size}.`
    throw new Fault(reason, chain.lastSeq + 1)
  }
}
