import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { InterlockError, messageOf } from '../base/errors.js'
import type { DataFolder } from '../deployment/data-folder.js'
import type { Key, Keyring } from '../deployment/keyring.js'
import { sha256 } from '../receipts/chain.js'
import { publicTextOf, signCheckpoint } from '../receipts/checkpoint.js'
import { Frontier, hashLeaf } from '../receipts/merkle.js'
import type { Receipt } from '../receipts/receipt.js'
import { type LogReader, type Position, pagesOf } from '../store/log-reader.js'
import type { StoredReceipt } from '../store/store.js'
import { withReader } from './reader.js'
import {
  RECORDING_FILE,
  type RecordedChain,
  type Recording,
  readRecording,
  writeRecording,
} from './recording.js'

function rewritten({ log, size }: Pick<RecordedChain, 'log' | 'size'>): InterlockError {
  return new InterlockError(
    'refused',
    `Chain ${log} no longer goes on from its checkpoint of ${size} receipts, so no new one is signed. The store was changed, or put back to an earlier state. If that was meant, move the recorder's ${RECORDING_FILE} away.`,
  )
}

async function grow(reader: LogReader, { head, seq }: Position, known?: RecordedChain, signal?: AbortSignal) {
  const peaks = known?.peaks.map((peak) => Buffer.from(peak, 'base64'))
  const tree = new Frontier(known?.size, peaks)
  const refusal = () => rewritten({ log: head.log, size: known?.size ?? 0 })
  let hash = known?.hash ?? ''
  for await (const page of pagesOf(reader, head.log, known?.seq ?? 0, seq)) {
    const { index, prev } = JSON.parse((page[0] as StoredReceipt).text) as Receipt
    if (index !== tree.size || prev !== hash) throw refusal()
    for (const { text } of page) tree.add(hashLeaf(text))
    hash = sha256((page.at(-1) as StoredReceipt).text)
    // Calls go first.
    await nextTurn()
    signal?.throwIfAborted()
  }
  if (tree.size !== head.size || hash !== head.hash) throw refusal()
  return { ...head, seq, root: tree.root(), peaks: tree.peaks.map((peak) => peak.toString('base64')) }
}

/** Checkpoints of all that is committed. Only the receipts after those that are `known` are read. */
export async function checkpoint(
  reader: LogReader,
  known: readonly RecordedChain[],
  key: Key,
  signal?: AbortSignal,
): Promise<RecordedChain[]> {
  const positions = await reader.positions()
  const lost = known.find(({ log }) => !positions.some(({ head }) => head.log === log))
  if (lost) throw rewritten(lost)
  const grown = []
  for (const position of positions) {
    const before = known.find(({ log }) => log === position.head.log)
    grown.push(await grow(reader, position, before, signal))
  }
  const extents = positions.map(({ head }) => head)
  return grown.map(({ root, ...chain }) => {
    const others = extents.filter(({ log }) => log !== chain.log)
    return { ...chain, note: signCheckpoint({ ...chain, root }, others, key) }
  })
}

/** Signs checkpoints, and publishes them in the data folder. A separate one remembers them in its own `state`. */
export class Recorder {
  #published = ''

  constructor(
    private readonly data: DataFolder,
    private readonly keyring: Keyring,
    private readonly state?: DataFolder,
  ) {}

  async record(signal?: AbortSignal): Promise<Recording> {
    const { data, keyring, state } = this
    const known = readRecording(state ?? data).chains
    const chains = await withReader(data, (reader) => checkpoint(reader, known, keyring.current, signal))
    const separateKeys = state && keyring.keys.map((key) => publicTextOf(key.publicKey))
    const recording = { separateKeys, chains }
    const text = JSON.stringify(recording)
    if (text === this.#published) return recording
    // Remembered first: a crash in between must not let it sign another history of this size.
    if (state) writeRecording(state, recording)
    writeRecording(data, recording)
    this.#published = text
    return recording
  }

  /** Goes on until the signal. A failure is reported once, and tried again. */
  async keepRecording(everyMs: number, signal: AbortSignal, log: (line: string) => void): Promise<void> {
    let lastFailure: string | undefined
    while (!signal.aborted) {
      try {
        await sleep(everyMs, undefined, { signal, ref: this.state !== undefined })
        await this.record(signal)
        lastFailure = undefined
      } catch (error) {
        if (!signal.aborted && messageOf(error) !== lastFailure)
          log(`The recorder failed: ${messageOf(error)}`)
        lastFailure = messageOf(error)
      }
    }
  }
}

/** Returns the way to end it. */
export function recordInServer(
  data: DataFolder,
  keyring: Keyring,
  everyMs: number,
  log: (line: string) => void,
): () => Promise<void> {
  const ending = new AbortController()
  const running = new Recorder(data, keyring).keepRecording(everyMs, ending.signal, log)
  return () => {
    ending.abort()
    return running
  }
}
