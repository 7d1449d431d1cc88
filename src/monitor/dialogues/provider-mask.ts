import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { DIGEST } from '../../contracts/secrets.js'
import { isPieced, Mask } from '../secrets/mask.js'
import { taskOfKey } from './app-keys.js'

const EVERY_DIGEST = new RegExp(DIGEST, 'g')
const MAX_RESTORABLE = 256

const needles = new WeakMap<Mask, string[]>()

/** How tokens begin, and each credential's longest stretch that no escaping changes. */
function needlesOf(credentials: Mask): string[] {
  // A credential that is hidden piece by piece may show any one piece.
  const longestOf = (value: string) =>
    isPieced(value)
      ? ''
      : (value.split(/[^A-Za-z0-9]/).sort((first, second) => second.length - first.length)[0] ?? '')
  if (!needles.has(credentials))
    needles.set(credentials, ['.eyJ', 'ilk_task_', ...credentials.values.map(longestOf)])
  return needles.get(credentials) as string[]
}

/** Keeps secrets from a provider, and puts them back where its model uses their digests in a call. */
export class ProviderMask {
  readonly #mask: Mask

  /** `restorable` has, by digest, what the conversation's application has itself sent. It is added to. */
  constructor(
    readonly credentials: Mask,
    secrets: readonly string[],
    readonly restorable = new Map<string, string>(),
  ) {
    const values = [...new Set([...credentials.values, ...secrets, ...restorable.values()])]
    this.#mask =
      values.length > credentials.values.length ? new Mask(values, credentials.digestOf) : credentials
  }

  /** False only if the JSON text holds nothing to hide. It takes a fraction of the time of hiding. */
  mayBeIn(json: Buffer): boolean {
    return this.#mask !== this.credentials || needlesOf(this.#mask).some((needle) => json.includes(needle))
  }

  readonly hide = (text: string): string => this.#mask.text(text, this.#note)

  readonly #note = (digest: string, value: string): void => {
    const isInterlocks = this.credentials.values.includes(value) || taskOfKey(value) !== undefined
    if (!isInterlocks && this.restorable.size < MAX_RESTORABLE) this.restorable.set(digest, value)
  }

  /** The same object when it holds no known digest. */
  restore(args: JsonObject): JsonObject {
    let isChanged = false
    const restored = (value: Json): Json => {
      if (Array.isArray(value)) return value.map(restored)
      if (isJsonObject(value))
        return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, restored(each)]))
      if (typeof value !== 'string') return value
      const whole = value.replace(EVERY_DIGEST, (digest) => this.restorable.get(digest) ?? digest)
      isChanged ||= whole !== value
      return whole
    }
    const whole = this.restorable.size > 0 ? (restored(args) as JsonObject) : args
    return isChanged ? whole : args
  }
}
