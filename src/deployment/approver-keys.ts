import { createPrivateKey, createPublicKey, type KeyObject, sign } from 'node:crypto'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Signature } from '../authority/statements.js'
import { InterlockError } from '../base/errors.js'
import type { Approver } from '../policy/policy.js'
import { publicTextOf } from '../receipts/checkpoint.js'
import type { ListedKey } from '../verify/keys.js'
import { type DataFolder, readIfPresent, writeDurably } from './data-folder.js'
import { keyIn } from './keyring.js'

// For each approver: `NAME.pem` and `NAME.pub` if their key was made here, and in `NAME.stated` every key that a
// policy has stated for them. Only the approver's side uses a `.pem`, and never the server.

const fileOf = (data: DataFolder, name: string, ending: string) =>
  join(data.keyFolder('approvers'), `${name}.${ending}`)
const linesIn = (file: string) => readIfPresent(file)?.split('\n').filter(Boolean) ?? []

export const privateKeyFileOf = (data: DataFolder, approver: string) => fileOf(data, approver, 'pem')

/** The public half of the key in the file, which is made if it is not there. */
export const publicKeyIn = (file: string) => publicTextOf(keyIn(file).publicKey)

function privateKeyIn(file: string): KeyObject {
  try {
    const key = createPrivateKey(readIfPresent(file) ?? '')
    if (key.asymmetricKeyType === 'ed25519') return key
  } catch {
    // Missing, unreadable and malformed all have one remedy.
  }
  throw new InterlockError(
    'invalid',
    `${file} holds no Ed25519 private key. Name the approver's own, as with --key.`,
  )
}

export function signWith(keyFile: string, statement: string): Signature {
  const key = privateKeyIn(keyFile)
  return {
    key: publicTextOf(createPublicKey(key)),
    signature: sign(null, Buffer.from(statement), key).toString('base64'),
  }
}

/** Makes a key for an approver who brings none, and remembers one that the policy states. */
export function provideKey(data: DataFolder, { name, key }: Approver): void {
  const file = fileOf(data, name, key ? 'stated' : 'pub')
  const known = linesIn(file)
  if (key ? known.includes(key) : known.length > 0) return
  writeDurably(file, `${[...known, key ?? publicKeyIn(privateKeyFileOf(data, name))].join('\n')}\n`)
}

export function ownKeysOf(data: DataFolder, { name, key, seats }: Approver): string[] {
  // A member of a group signs only with a browser's key.
  if (seats) return []
  return key ? [key] : linesIn(fileOf(data, name, 'pub'))
}

/** Every key that an approver has had, so that old votes stay verifiable. */
export function approverKeysOf(data: DataFolder): ListedKey[] {
  const folder = data.keyFolder('approvers')
  return (existsSync(folder) ? readdirSync(folder).sort() : []).flatMap((file) => {
    const name = /^(.+)\.(?:pub|stated)$/.exec(file)?.[1]
    return name
      ? linesIn(join(folder, file)).map((publicKey) => ({ role: 'approver' as const, name, publicKey }))
      : []
  })
}
