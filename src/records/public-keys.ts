import { existsSync } from 'node:fs'
import { InterlockError } from '../base/errors.js'
import type { DataFolder } from '../deployment/data-folder.js'
import { Keyring } from '../deployment/keyring.js'
import { publicTextOf } from '../receipts/checkpoint.js'
import { keyIdOf, type ListedKey, refuseTwoRoles } from '../verify/keys.js'
import { readRecording } from './recording.js'

const publicKeysIn = ({ keys }: Keyring) => keys.map(({ publicKey }) => publicTextOf(publicKey))

/** Undefined when the role has no key here. It makes none. */
export function keyringIn(data: DataFolder, role: string): Keyring | undefined {
  return existsSync(data.keyFolder(role)) ? new Keyring(data.keyFolder(role)) : undefined
}

/** Every key that has signed a deployment's log, the oldest first. */
export function publicKeysOf(data: DataFolder): ListedKey[] {
  const decider = keyringIn(data, 'decider')
  if (!decider)
    throw new InterlockError('invalid', `There are no keys in ${data.path}. The first start makes them.`)
  const local = keyringIn(data, 'recorder')
  const recorders = readRecording(data).separateKeys ?? (local ? publicKeysIn(local) : [])
  const listed = (role: ListedKey['role']) => (publicKey: string) => ({
    role,
    name: keyIdOf(publicKey),
    publicKey,
  })
  return [...publicKeysIn(decider).map(listed('decider')), ...recorders.map(listed('recorder'))]
}

/** Throws if any two of the deployment's roles, and this further one, have a key in common. */
export function refuseSharedKeys(data: DataFolder, keyring: Keyring, role: string): void {
  refuseTwoRoles([...publicKeysOf(data), ...publicKeysIn(keyring).map((publicKey) => ({ role, publicKey }))])
}
