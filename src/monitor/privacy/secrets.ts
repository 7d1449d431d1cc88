import { createHmac } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { type JsonObject, writeJson } from '../../base/json.js'
import { digestText } from '../../contracts/secrets.js'
import type { Ledger } from '../ledger.js'
import type { Foundation } from '../parts.js'
import { Mask } from './mask.js'
import { credentialsOf } from './secret-values.js'

const MAX_VALUES_PER_REQUEST = 256
const REMEMBERED_CHARACTERS = 16_000_000

/** The secrets that this process knows. They are in its memory and nowhere else. */
export class Secrets {
  /** The arguments of held calls that hold secrets, by hold. */
  readonly held = new LRUCache<string, JsonObject>({
    maxSize: REMEMBERED_CHARACTERS,
    sizeCalculation: (args) => writeJson(args).length,
  })
  readonly #byRequest = new LRUCache<string, Mask>({
    maxSize: REMEMBERED_CHARACTERS,
    sizeCalculation: ({ weight }) => weight,
  })
  /** The deployment's own, which are hidden in every request. */
  #credentials: Mask

  constructor(key: string, credentials: readonly string[]) {
    const digestOf = (value: string) => digestText(createHmac('sha256', key).update(value).digest('hex'))
    this.#credentials = new Mask(credentials, digestOf)
  }

  addCredentials(credentials: readonly string[]): void {
    const { values, digestOf } = this.#credentials
    this.#credentials = new Mask([...new Set([...values, ...credentials])], digestOf)
  }

  maskFor(request: string): Mask {
    return this.#byRequest.get(request) ?? this.#credentials
  }

  /** From now on the values are hidden wherever the request meets them. The oldest give way. */
  learn(request: string, values: readonly string[]): Mask {
    const known = this.maskFor(request)
    const fresh = values.slice(0, MAX_VALUES_PER_REQUEST)
    if (fresh.every((value) => known.values.includes(value))) return known
    const credentials = this.#credentials.values
    const all = [...new Set([...credentials, ...fresh, ...known.values])]
    const mask = new Mask(all.slice(0, credentials.length + MAX_VALUES_PER_REQUEST), known.digestOf)
    this.#byRequest.set(request, mask)
    return mask
  }
}

const byLedger = new WeakMap<Ledger, Secrets>()

export function secretsOf({ ledger, deployment, digestSecret }: Foundation): Secrets {
  let secrets = byLedger.get(ledger)
  if (!secrets) {
    secrets = new Secrets(digestSecret, credentialsOf(deployment))
    byLedger.set(ledger, secrets)
  }
  return secrets
}
