import { InterlockError } from '../base/errors.js'
import type { Deployment } from '../deployment/deployment.js'
import { Keyring } from '../deployment/keyring.js'
import { inOwnFolder, refuseWithin } from './own-folder.js'
import { refuseSharedKeys } from './public-keys.js'
import { Recorder } from './recorder.js'

/** Runs the work with a recorder whose key and memory are in a folder of its own, which is locked meanwhile. */
export async function withSeparateRecorder(
  { data, settings, file }: Deployment,
  folder: string,
  work: (recorder: Recorder) => Promise<void>,
): Promise<void> {
  if (!settings.recorder.separate) {
    const help = `Set "recorder: { separate: true }" in ${file}, and start the server again.`
    throw new InterlockError('invalid', `The server signs the checkpoints itself. ${help}`)
  }
  refuseWithin(data, folder)
  await inOwnFolder(folder, (state) => {
    const keyring = new Keyring(state.keyFolder('recorder'))
    refuseSharedKeys(data, keyring, 'recorder')
    return work(new Recorder(data, keyring, state))
  })
}
