import { hash, type KeyObject, sign } from 'node:crypto'
import type { Head } from './chain.js'

const ED25519_SIGNATURE = 1

type Extent = Pick<Head, 'log' | 'size'>

export function publicBytesOf(publicKey: KeyObject): Buffer {
  return Buffer.from(publicKey.export({ format: 'jwk' }).x as string, 'base64url')
}

export const publicTextOf = (publicKey: KeyObject) => publicBytesOf(publicKey).toString('base64')

/** A C2SP checkpoint of one chain. It names the other chains too, so that none can be dropped unseen. */
export function signCheckpoint(
  { log, size, root }: Extent & { root: Buffer },
  others: readonly Extent[],
  key: { privateKey: KeyObject; publicKey: KeyObject },
): string {
  const origin = `interlock/${log}`
  const lines = [
    origin,
    size,
    root.toString('base64'),
    ...others.map((other) => `beside ${other.log} ${other.size}`),
  ]
  const body = `${lines.join('\n')}\n`
  const identity = [Buffer.from(`${origin}\n`), Buffer.of(ED25519_SIGNATURE), publicBytesOf(key.publicKey)]
  const keyId = hash('sha256', Buffer.concat(identity), 'buffer').subarray(0, 4)
  const signature = Buffer.concat([keyId, sign(null, Buffer.from(body), key.privateKey)])
  return `${body}\n— ${origin} ${signature.toString('base64')}\n`
}
