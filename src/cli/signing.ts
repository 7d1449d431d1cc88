import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign } from 'node:crypto'
import { linkStatement, type Signature } from '../authority/statements.js'
import { InterlockError } from '../base/errors.js'
import { readIfPresent } from '../monitor/data-folder.js'
import { privateKeyFileOf } from '../monitor/privacy/approver-keys.js'
import { publicBytesOf } from '../receipts/checkpoint.js'
import { type AccessOptions, dataFolderOf } from './access.js'

export interface SigningOptions extends AccessOptions {
  as: string
  key?: string
}

export const KEY_OPTION = [
  '--key <file>',
  "the approver's private key (default: theirs in the data folder)",
] as const

const publicTextOf = (key: KeyObject) => publicBytesOf(createPublicKey(key)).toString('base64')

function privateKeyIn(file: string): KeyObject {
  try {
    const key = createPrivateKey(readIfPresent(file) ?? '')
    if (key.asymmetricKeyType === 'ed25519') return key
  } catch {
    // Missing, unreadable and malformed all have one remedy.
  }
  throw new InterlockError('invalid', `${file} holds no Ed25519 private key. Name the approver's with --key.`)
}

export async function signAs(options: SigningOptions, statement: string): Promise<Signature> {
  const key = privateKeyIn(options.key ?? privateKeyFileOf(await dataFolderOf(options), options.as))
  return { key: publicTextOf(key), signature: sign(null, Buffer.from(statement), key).toString('base64') }
}

/**
 * What a sign-in link's fragment needs, which no server sees, for the approver's key to vouch for the browser's.
 * That key does not exist yet, so the link carries one of its own to pass the word on.
 */
export async function vouchingFragment(options: SigningOptions, until: number): Promise<string> {
  const { privateKey } = generateKeyPairSync('ed25519')
  const linkKey = publicTextOf(privateKey)
  const own = await signAs(options, linkStatement(options.as, linkKey, until))
  const secret = privateKey.export({ format: 'der', type: 'pkcs8' }).toString('base64')
  return `&${new URLSearchParams({ vouch: JSON.stringify({ own, linkKey, secret, until }) })}`
}
