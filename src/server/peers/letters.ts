import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto'

const CIPHER = 'aes-256-gcm'
const NONCE_BYTES = 12
const TAG_BYTES = 16

export interface Letter<Head> {
  head: Head
  body: Buffer
}

/** Letters hold tokens and results, so the store gets them sealed. Each recipient has a key of its own. */
export class Envelopes<Head> {
  constructor(private readonly secret: string) {}

  seal(recipient: string, { head, body }: Letter<Head>): Buffer {
    const nonce = randomBytes(NONCE_BYTES)
    const cipher = createCipheriv(CIPHER, this.#keyOf(recipient), nonce)
    const sealed = [cipher.update(`${JSON.stringify(head)}\n`), cipher.update(body), cipher.final()]
    return Buffer.concat([nonce, cipher.getAuthTag(), ...sealed])
  }

  /** Undefined unless a node with the same secret sealed it for this recipient. */
  open(recipient: string, sealed: Buffer): Letter<Head> | undefined {
    try {
      const nonce = sealed.subarray(0, NONCE_BYTES)
      const decipher = createDecipheriv(CIPHER, this.#keyOf(recipient), nonce, { authTagLength: TAG_BYTES })
      decipher.setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES))
      const plain = Buffer.concat([
        decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)),
        decipher.final(),
      ])
      const end = plain.indexOf('\n')
      return { head: JSON.parse(plain.toString('utf8', 0, end)), body: plain.subarray(end + 1) }
    } catch {
      return undefined
    }
  }

  #keyOf(recipient: string): Buffer {
    return Buffer.from(hkdfSync('sha256', this.secret, '', `interlock letters ${recipient}`, 32))
  }
}
