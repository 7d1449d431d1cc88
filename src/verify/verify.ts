import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { Fault } from './fault.js'
import type { Keys } from './keys.js'
import { EXPORT_FORMAT, FILES, manifestFormat } from './layout.js'
import { type Checkpoint, readCheckpoints, signersOf } from './notes.js'
import { checkProofs } from './proofs.js'
import type { Receipt } from './receipt.js'
import { readStored } from './stored.js'
import type { VoteCounts } from './votes.js'
import { checkWholeLog, type Reading } from './whole-log.js'

export const ASSURANCES = ['signed', 'checkpointed', 'witnessed'] as const
export type Assurance = (typeof ASSURANCES)[number]

export interface VerifyOptions extends Reading {
  keys: Keys
  /** Checkpoints that were kept out of the operator's reach. The log must go on from each. */
  saved?: readonly Checkpoint[]
  /** By default `checkpointed` when the keys name a recorder. */
  require?: Assurance
}

export interface Verified {
  /** What holds for every receipt. */
  assurance: Assurance
  /** Whether the export has the receipts themselves, rather than proofs about them. */
  whole: boolean
  receipts: number
  chains: number
  checkpointed: number
  witnessed: number
  witnesses: string[]
  /** Receipts whose evidence an erasure accounts for. */
  erased: number
  /** What the approvers' votes rest on. Only a whole log says. */
  votes?: VoteCounts
  /** The one receipt that was proved to be in the log. */
  proved?: Receipt
  checkpoints: Checkpoint[]
}

/** Throws a `Fault` for a log that cannot be trusted. */
export function verifyExport(options: VerifyOptions): Verified {
  const { folder, keys } = options
  if (!existsSync(folder)) throw new InterlockError('invalid', `There is no folder ${folder}.`)
  const manifest = readStored(join(folder, FILES.manifest), EXPORT_FORMAT, manifestFormat)
  if (!manifest) throw new Fault(`${folder} has no ${FILES.manifest}, so it is not a finished export.`)
  const hasRecorder = keys.of('recorder').length > 0
  const signer = manifest.proofs ? 'recorder' : 'decider'
  if (keys.of(signer).length === 0)
    throw new InterlockError('refused', `The keys name no ${signer}. Get them with "interlock keys".`)

  const exported = readCheckpoints(folder).map((each) => ({ ...each, whose: "the export's checkpoint" }))
  const saved = (options.saved ?? []).map((each) => ({ ...each, whose: 'the saved checkpoint' }))
  const all = [...saved, ...exported]
  const proved = manifest.proofs && checkProofs(manifest.proofs, exported, saved)
  const { sizes, erased, votes } = manifest.proofs
    ? { sizes: new Map(exported.map(({ log, size }) => [log, size])), erased: 0, votes: undefined }
    : checkWholeLog(options, keys, all)

  const signed = all.filter((each) => signersOf(each, keys, 'recorder').length > 0)
  const stranger = exported.find((each) => !signed.includes(each))
  if (hasRecorder && stranger)
    throw new Fault(`The checkpoint of chain ${stranger.log} is not signed by the recorder's key.`)
  const cosigned = signed.filter((each) => signersOf(each, keys, 'witness').length > 0)
  const receipts = [...sizes.values()].reduce((sum, size) => sum + size, 0)
  const [checkpointed, witnessed] = [countUnder(signed), countUnder(cosigned)]
  const assurance =
    witnessed === receipts ? 'witnessed' : checkpointed === receipts ? 'checkpointed' : 'signed'

  const required = options.require ?? (hasRecorder ? 'checkpointed' : 'signed')
  if (ASSURANCES.indexOf(assurance) < ASSURANCES.indexOf(required)) {
    const covered = required === 'witnessed' ? witnessed : checkpointed
    throw new Fault(`Only ${covered} of ${receipts} receipts are ${required}, so the log may not be whole.`)
  }
  return {
    ...{ assurance, whole: !manifest.proofs, receipts, chains: sizes.size, checkpointed, witnessed },
    witnesses: [...new Set(cosigned.flatMap((each) => signersOf(each, keys, 'witness')))],
    ...{ erased, votes, proved, checkpoints: exported },
  }
}

function countUnder(checkpoints: readonly Checkpoint[]): number {
  const largest = new Map<string, number>()
  for (const { log, size } of checkpoints) largest.set(log, Math.max(size, largest.get(log) ?? 0))
  return [...largest.values()].reduce((sum, size) => sum + size, 0)
}
