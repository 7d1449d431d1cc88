import { join } from 'node:path'
import { z } from 'zod'
import { type DataFolder, writeDurably } from '../deployment/data-folder.js'
import { readStored } from '../verify/stored.js'

export const RECORDING_FILE = 'checkpoints.json'
const RECORDING_FORMAT = 1

const recordedChain = z.object({
  log: z.string(),
  size: z.int(),
  /** The last receipt that the checkpoint covers, and its hash. */
  seq: z.int(),
  hash: z.string(),
  peaks: z.array(z.base64()),
  note: z.string(),
})

const recordingFormat = z.object({
  /** The public keys of a separate recorder. Absent when the key is in the data folder. */
  separateKeys: z.array(z.base64()).optional(),
  chains: z.array(recordedChain),
})

export type RecordedChain = z.output<typeof recordedChain>
/** How far a recorder has come. Its size grows with the logarithm of the log's. */
export type Recording = z.output<typeof recordingFormat>

export function readRecording({ path }: DataFolder): Recording {
  return readStored(join(path, RECORDING_FILE), RECORDING_FORMAT, recordingFormat) ?? { chains: [] }
}

export function writeRecording({ path }: DataFolder, recording: Recording): void {
  writeDurably(join(path, RECORDING_FILE), JSON.stringify({ format: RECORDING_FORMAT, ...recording }))
}
