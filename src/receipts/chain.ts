import { createPublicKey, hash, type KeyObject, randomFillSync, sign } from 'node:crypto'
import { canonicalJson } from '../base/json.js'
import { RECEIPT_VERSION, type Receipt, type ReceiptBody, type ReceiptStamp } from './receipt.js'

/** The end of one chain of receipts. */
export interface Head {
  log: string
  size: number
  hash: string
}

export interface Evidence {
  salt: string
  text: string
  /** In place of the text: the call under which the store has it in pieces. */
  piecesOf?: number
}

export type Digested = Evidence & { digest: string }

/** The decider's signature over a chain's head, which covers every receipt up to there. */
export interface Seal {
  key: string
  signature: string
}

export const sha256 = (text: string) => hash('sha256', text)

/** Writes the receipt's place onto it, because copying it would double the cost. */
export function link(
  receipt: ReceiptBody & ReceiptStamp & Partial<Pick<Receipt, 'v' | 'log' | 'index' | 'prev'>>,
  head: Head,
): { text: string; head: Head } {
  receipt.v = RECEIPT_VERSION
  receipt.log = head.log
  receipt.index = head.size
  receipt.prev = head.hash
  const text = canonicalJson(receipt)
  return { text, head: { log: head.log, size: head.size + 1, hash: sha256(text) } }
}

export function keyIdOf(key: KeyObject): string {
  const { x = '' } = (key.type === 'private' ? createPublicKey(key) : key).export({ format: 'jwk' })
  return sha256(x).slice(0, 16)
}

export function seal({ log, size, hash }: Head, key: { id: string; privateKey: KeyObject }): Seal {
  const statement = `interlock seal v${RECEIPT_VERSION}\n${log}\n${size}\n${hash}\n`
  return { key: key.id, signature: sign(null, Buffer.from(statement), key.privateKey).toString('base64') }
}

const SALT_BYTES = 16
const saltPool = Buffer.alloc(SALT_BYTES * 256)
let saltOffset = saltPool.length

export function newSalt(): string {
  if (saltOffset === saltPool.length) {
    randomFillSync(saltPool)
    saltOffset = 0
  }
  const salt = saltPool.toString('hex', saltOffset, saltOffset + SALT_BYTES)
  saltOffset += SALT_BYTES
  return salt
}

/** The salt is stored with the evidence, so that once both are erased the digest tells nothing. */
export function salted(text: string): Digested {
  const salt = newSalt()
  return { salt, text, digest: sha256(salt + text) }
}
