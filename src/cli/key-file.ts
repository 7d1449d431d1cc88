import { existsSync } from 'node:fs'
import { InterlockError, messageOf } from '../base/errors.js'
import { type Key, keyIn } from '../deployment/keyring.js'

/** The Ed25519 key in the file, which is made if it is not there. */
export function keyFrom(file: string): Key {
  try {
    const key = keyIn(file)
    if (key.privateKey.asymmetricKeyType !== 'ed25519') throw new Error('It is of another kind.')
    return key
  } catch (error) {
    throw new InterlockError('invalid', `Cannot use ${file} as an Ed25519 private key. ${messageOf(error)}`)
  }
}

export function existingKey(file: string): Key {
  if (!existsSync(file))
    throw new InterlockError('invalid', `There is no ${file}. "interlock key" makes a key.`)
  return keyFrom(file)
}
