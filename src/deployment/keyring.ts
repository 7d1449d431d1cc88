import { createPrivateKey, createPublicKey, type KeyObject, randomBytes } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { keyIdOf } from '../receipts/chain.js'
import { newPrivateKey } from '../receipts/new-key.js'
import { readIfPresent, writeDurably } from './data-folder.js'

export interface Key {
  id: string
  privateKey: KeyObject
  publicKey: KeyObject
  /** Set once it has been retired: the time from which nothing that it signed is accepted. */
  endsAt?: number
}

function keyOf(privateKey: KeyObject): Key {
  return { id: keyIdOf(privateKey), privateKey, publicKey: createPublicKey(privateKey) }
}

/** The Ed25519 keys of one role. The newest signs, and the others verify until they end, so rotation stops nothing. */
export class Keyring {
  readonly keys: Key[]
  readonly #folder: string
  /** Not the count of keys: someone may have deleted an old one, and its successor must not come back as new. */
  #lastNumber: number

  constructor(folder: string) {
    this.#folder = folder
    const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.pem')) : []
    this.keys = files.sort().map((name) => keyOf(createPrivateKey(readFileSync(join(folder, name)))))
    this.#lastNumber = Math.max(0, ...files.map((name) => Number.parseInt(name, 10) || 0))
    for (const key of this.keys.slice(0, -1)) {
      const written = readIfPresent(this.#endFile(key))
      if (written !== undefined) key.endsAt = Number(written)
    }
    if (this.keys.length === 0) this.rotate()
  }

  get current(): Key {
    return this.keys.at(-1) as Key
  }

  /** With `endsAt`, every earlier key ends by then. */
  rotate(endsAt?: number): Key {
    const ending = this.keys.filter((key) => endsAt !== undefined && endsAt < (key.endsAt ?? Infinity))
    // After a crash between the two writes the old key is still the newest, whose end is ignored.
    for (const key of ending) writeDurably(this.#endFile(key), String(endsAt))
    const key = keyIn(join(this.#folder, `${String(++this.#lastNumber).padStart(6, '0')}.pem`))
    for (const each of ending) each.endsAt = endsAt
    this.keys.push(key)
    return key
  }

  #endFile({ id }: Key): string {
    return join(this.#folder, `${id}.ends`)
  }
}

/** The Ed25519 key in the file, which is made if it is not there. */
export function keyIn(file: string): Key {
  const kept = readIfPresent(file)
  if (kept !== undefined) return keyOf(createPrivateKey(kept))
  const privateKey = newPrivateKey()
  writeDurably(file, privateKey.export({ format: 'pem', type: 'pkcs8' }).toString())
  return keyOf(privateKey)
}

/** The random secret in the file, which is made if it is not there. */
export function secretIn(file: string): string {
  const kept = readIfPresent(file)?.trim()
  if (kept) return kept
  const secret = randomBytes(32).toString('base64url')
  writeDurably(file, `${secret}\n`)
  return secret
}
