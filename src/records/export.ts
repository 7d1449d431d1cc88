import { closeSync, existsSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { InterlockError } from '../base/errors.js'
import { type DataFolder, writeDurably } from '../deployment/data-folder.js'
import type { Evidence } from '../receipts/chain.js'
import type { Receipt } from '../receipts/receipt.js'
import type { LogReader } from '../store/log-reader.js'
import { EXPORT_FORMAT, FILES, noteFileOf } from '../verify/layout.js'
import { type ProofRequest, proofsOf } from './proofs.js'
import { keyringIn } from './public-keys.js'
import { checkpoint } from './recorder.js'
import { type RecordedChain, readRecording } from './recording.js'

const RECORDER_PATIENCE_MS = 15_000
const POLL_MS = 100
const FLUSH_CHARACTERS = 1 << 18

export interface ExportOptions {
  /** Proofs only, in place of the whole log. */
  proofs?: ProofRequest
  onProgress?(part: number): void
  /** For a caller who checks some evidence itself, and wants no copy of it. */
  takesEvidence?(receipt: Receipt, evidence: Evidence | undefined): boolean
}

export interface Exported {
  receipts: number
  /** Receipts that a separate recorder has not signed for yet. */
  leftOut: number
  checkpoints: number
}

const total = (chains: readonly { size: number }[]) => chains.reduce((sum, { size }) => sum + size, 0)

/** Writes what an outsider needs, up to the latest checkpoints. With the recorder's key at hand, that is everything. */
export async function exportLog(
  data: DataFolder,
  reader: LogReader,
  folder: string,
  { proofs, ...options }: ExportOptions = {},
): Promise<Exported> {
  const isSeparate = readRecording(data).separateKeys !== undefined
  if (isSeparate) await recorderCatchesUp(data, reader)
  // Read before the snapshot, so that it is not ahead of it.
  const known = readRecording(data).chains
  const key = isSeparate ? undefined : keyringIn(data, 'recorder')?.current

  return reader.snapshot(async () => {
    const heads = (await reader.positions()).map(({ head }) => head)
    const chains = key ? await checkpoint(reader, known, key) : known
    const extents = chains.length > 0 ? chains : heads
    const proven = proofs && (await proofsOf(reader, chains, proofs))
    clear(folder)
    if (!proven) await writeEntries(reader, folder, extents, options)
    for (const { log, note } of chains) writeDurably(noteFileOf(folder, log), note)
    // Last, so that an export that was cut short is not taken for one.
    writeDurably(
      join(folder, FILES.manifest),
      `${JSON.stringify({ format: EXPORT_FORMAT, proofs: proven })}\n`,
    )
    return {
      receipts: proven ? Number(proven.receipt !== undefined) : total(extents),
      leftOut: total(heads) - total(extents),
      checkpoints: chains.length,
    }
  })
}

async function recorderCatchesUp(data: DataFolder, reader: LogReader): Promise<void> {
  const wanted = await reader.positions()
  const covers = (chains: RecordedChain[]) =>
    wanted.every(({ head }) => chains.some(({ log, size }) => log === head.log && size >= head.size))
  for (let waitedMs = 0; waitedMs < RECORDER_PATIENCE_MS; waitedMs += POLL_MS) {
    if (covers(readRecording(data).chains)) return
    await sleep(POLL_MS)
  }
}

/** Removes an earlier export from the folder, and nothing else. */
function clear(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const { checkpoints, ...files } = FILES
  const notes = existsSync(join(folder, checkpoints)) ? readdirSync(join(folder, checkpoints)) : []
  const earlier = [
    ...Object.values(files),
    ...notes.filter((name) => name.endsWith('.note')).map((name) => join(checkpoints, name)),
  ].filter((name) => existsSync(join(folder, name)))
  if (earlier.length > 0 && !earlier.includes(FILES.manifest)) {
    throw new InterlockError(
      'invalid',
      `${folder} holds ${earlier[0]}, and is not a finished export. Choose another folder.`,
    )
  }
  for (const name of earlier) rmSync(join(folder, name))
}

export class LineWriter {
  readonly #descriptor: number
  #waiting = ''

  constructor(file: string) {
    this.#descriptor = openSync(file, 'wx', 0o600)
  }

  add(line: string): void {
    this.#waiting += `${line}\n`
    if (this.#waiting.length > FLUSH_CHARACTERS) this.#flush()
  }

  close(): void {
    this.#flush()
    closeSync(this.#descriptor)
  }

  #flush(): void {
    writeFileSync(this.#descriptor, this.#waiting)
    this.#waiting = ''
  }
}

async function writeEntries(
  reader: LogReader,
  folder: string,
  extents: readonly { log: string; size: number }[],
  { onProgress, takesEvidence }: ExportOptions,
): Promise<void> {
  const sizes = new Map(extents.map(({ log, size }) => [log, size]))
  const wanted = total(extents)
  const open = (name: string) => new LineWriter(join(folder, name))
  const files = { receipts: open(FILES.receipts), seals: open(FILES.seals), evidence: open(FILES.evidence) }
  let written = 0
  try {
    for await (const { seq, text, seal, evidence } of reader.entries(0)) {
      const receipt = JSON.parse(text) as Receipt
      if (receipt.index >= (sizes.get(receipt.log) ?? 0)) continue
      files.receipts.add(text)
      if (seal) files.seals.add(JSON.stringify({ seq, ...seal }))
      if (!takesEvidence?.(receipt, evidence) && evidence)
        files.evidence.add(JSON.stringify({ seq, ...evidence }))
      if (++written % 1024 === 0) onProgress?.(written / wanted)
    }
  } finally {
    for (const file of Object.values(files)) file.close()
  }
}
