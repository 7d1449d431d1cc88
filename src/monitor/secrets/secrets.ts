import { createHmac } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { type JsonObject, writeJson } from '../../base/json.js'
import { digestText } from '../../contracts/secrets.js'
import { Mask } from './mask.js'
import { secretsStatedIn } from './secret-values.js'

const MAX_VALUES_PER_REQUEST = 256
/** Text that belongs to no request is searched for the secrets of this many, the last used first. */
const MAX_REQUESTS_SEARCHED = 1024
const REMEMBERED_CHARACTERS = 16_000_000

/** The secrets that this process knows. They are in its memory and nowhere else. */
export class Secrets {
  /** What holds secrets and is still needed whole: arguments by hold or by local call, and an answer by task. */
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
    if (credentials.every((each) => values.includes(each))) return
    this.#credentials = new Mask([...new Set([...values, ...credentials])], digestOf)
    for (const [request, known] of [...this.#byRequest].reverse())
      this.#byRequest.set(request, new Mask([...new Set([...credentials, ...known.values])], digestOf))
  }

  maskFor(request: string): Mask {
    return this.#byRequest.get(request) ?? this.#credentials
  }

  /** The principal's own words as they are kept. Only these teach a secret: an outsider's could hide a target. */
  hideInWords(request: string, text: string): string {
    return this.learn(request, secretsStatedIn(text)).text(text)
  }

  /** A person's reason, or a goal that has no request yet, as it is kept. It teaches nothing. */
  hideInRemark(text: string, request?: string): string {
    const { values, digestOf } = request === undefined ? this.#credentials : this.maskFor(request)
    return new Mask([...values, ...secretsStatedIn(text)], digestOf).text(text)
  }

  /** For the operator's eyes only, since it would tell an agent whether it had guessed another's secret. */
  hideAll(text: string): string {
    let hidden = text
    let searched = 0
    for (const mask of this.#byRequest.values()) {
      if (searched++ === MAX_REQUESTS_SEARCHED) break
      hidden = mask.text(hidden)
    }
    return this.#credentials.text(hidden)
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
