import { createPublicKey } from 'node:crypto'
import { linkStatement, type Signature } from '../authority/statements.js'
import { privateKeyFileOf, signWith } from '../deployment/approver-keys.js'
import { publicTextOf } from '../receipts/checkpoint.js'
import { newPrivateKey } from '../receipts/new-key.js'
import { type AccessOptions, dataFolderOf } from './access.js'

export interface SigningOptions extends AccessOptions {
  as: string
  key?: string
}

export const KEY_OPTION = [
  '--key <file>',
  "the approver's private key (default: theirs in the data folder)",
] as const

export async function signAs(options: SigningOptions, statement: string): Promise<Signature> {
  return signWith(options.key ?? privateKeyFileOf(await dataFolderOf(options), options.as), statement)
}

/**
 * What a sign-in link's fragment needs, which no server sees, for the approver's key to vouch for the browser's.
 * That key does not exist yet, so the link carries one of its own to pass the word on.
 */
export async function vouchingFragment(options: SigningOptions, until: number): Promise<string> {
  const privateKey = newPrivateKey()
  const linkKey = publicTextOf(createPublicKey(privateKey))
  const own = await signAs(options, linkStatement(options.as, linkKey, until))
  const secret = privateKey.export({ format: 'der', type: 'pkcs8' }).toString('base64')
  return `&${new URLSearchParams({ vouch: JSON.stringify({ own, linkKey, secret, until }) })}`
}
