import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
} from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { keyIdOf } from '../receipts/chain.js'
import { readIfPresent, writeDurably } from './data-folder.js'

export interface Key {
  id: string
  privateKey: KeyObject
  publicKey: KeyObject
}

function keyOf(privateKey: KeyObject): Key {
  return { id: keyIdOf(privateKey), privateKey, publicKey: createPublicKey(privateKey) }
}

/** The Ed25519 keys of one role. The newest signs, and all of them verify, so rotation stops nothing. */
export class Keyring {
  readonly keys: Key[]
  readonly #folder: string

  constructor(folder: string) {
    this.#folder = folder
    const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.pem')) : []
    this.keys = files.sort().map((name) => keyOf(createPrivateKey(readFileSync(join(folder, name)))))
    if (this.keys.length === 0) this.rotate()
  }

  get current(): Key {
    return this.keys.at(-1) as Key
  }

  rotate(): Key {
    const key = keyOf(generateKeyPairSync('ed25519').privateKey)
    const name = `${String(this.keys.length + 1).padStart(6, '0')}.pem`
    writeDurably(join(this.#folder, name), key.privateKey.export({ format: 'pem', type: 'pkcs8' }).toString())
    this.keys.push(key)
    return key
  }
}

/** The random secret in the file, which is made if it is not there. */
export function secretIn(file: string): string {
  const kept = readIfPresent(file)?.trim()
  if (kept) return kept
  const secret = randomBytes(32).toString('base64url')
  writeDurably(file, `${secret}\n`)
  return secret
}
