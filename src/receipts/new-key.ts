import { createPrivateKey, generateKeyPairSync, type KeyObject } from 'node:crypto'

/**
 * An Ed25519 key. It is read back from text, because a generated key shares a lock with the job that made it, and
 * Node hangs for good if that job is collected while the key is being exported.
 */
export function newPrivateKey(): KeyObject {
  const { privateKey } = generateKeyPairSync('ed25519', {
    privateKeyEncoding: { format: 'pem', type: 'pkcs8' },
    publicKeyEncoding: { format: 'pem', type: 'spki' },
  })
  return createPrivateKey(privateKey)
}
