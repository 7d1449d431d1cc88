import { join } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { readIfPresent, writeDurably } from '../deployment/data-folder.js'
import { type Key, Keyring } from '../deployment/keyring.js'
import { publicBytesOf, publicTextOf } from '../receipts/checkpoint.js'
import { Keys, type ListedKey } from '../verify/keys.js'
import { noteFileOf } from '../verify/layout.js'
import { cosign, readCheckpoints } from '../verify/notes.js'
import { type Verified, verifyExport } from '../verify/verify.js'
import type { Reading } from '../verify/whole-log.js'
import { inOwnFolder } from './own-folder.js'

/** Someone other than the operator, who remembers one deployment's checkpoints and cosigns only what goes on from them. */
export class Witness {
  readonly listed: ListedKey

  private constructor(
    private readonly folder: string,
    private readonly key: Key,
    name: string | undefined,
  ) {
    const publicKey = publicTextOf(key.publicKey)
    const nameFile = join(folder, 'name')
    if (name !== undefined) writeDurably(nameFile, name)
    this.listed = { role: 'witness', name: readIfPresent(nameFile) ?? `witness/${key.id}`, publicKey }
  }

  static in<Result>(folder: string, name: string | undefined, work: (witness: Witness) => Result) {
    return inOwnFolder(folder, (state) =>
      work(new Witness(folder, new Keyring(state.keyFolder('witness')).current, name)),
    )
  }

  /** Adds its cosignatures to the export, or throws the reason why not. */
  cosign(reading: Reading, given: readonly ListedKey[], timeMs: number): Verified {
    const keys = new Keys([...given, this.listed])
    const saved = readCheckpoints(this.folder)
    const verified = verifyExport({ ...reading, withoutEvidence: true, keys, saved, require: 'checkpointed' })
    const { privateKey, publicKey } = this.key
    const cosigner = { name: this.listed.name, privateKey, publicKey: publicBytesOf(publicKey) }
    for (const checkpoint of verified.checkpoints) {
      if (saved.some(({ log, size }) => log === checkpoint.log && size > checkpoint.size))
        throw new InterlockError(
          'refused',
          `A later checkpoint of chain ${checkpoint.log} was already cosigned.`,
        )
      const note = cosign(checkpoint, cosigner, timeMs)
      // Remembered before it is handed out.
      for (const folder of [this.folder, reading.folder])
        writeDurably(noteFileOf(folder, checkpoint.log), note)
    }
    return verified
  }
}
