import { randomBytes } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { LRUCache } from 'lru-cache'
import { InterlockError } from '../../base/errors.js'
import { sha256 } from '../../receipts/chain.js'
import { nameHere, referIfElsewhere } from '../peers/elsewhere.js'
import type { Gateway } from '../route.js'

const MAX_WAITING = 2000
const BROWSER_PATIENCE_MS = 600_000

export const newSecret = () => randomBytes(32).toString('base64url')

/** Steps of a sign-in that wait for the same browser to come back, each once and not for long. */
export class BrowserSteps<Value> {
  readonly #steps = new LRUCache<string, { value: Value; browser: string; expiresAt: number }>({
    max: MAX_WAITING,
  })
  readonly #cookieName: string
  readonly #cookieAttributes: string

  constructor(private readonly gateway: Gateway) {
    const isSecure = gateway.url.startsWith('https:')
    // The prefix keeps a neighbouring host from planting a cookie that it knows.
    this.#cookieName = `${isSecure ? '__Host-' : ''}interlock-browser`
    this.#cookieAttributes = `Path=/; HttpOnly; SameSite=Lax${isSecure ? '; Secure' : ''}`
  }

  /** Returns the secret that names the step. */
  add(request: IncomingMessage, response: ServerResponse, value: Value): string {
    const [id, browser] = [nameHere(this.#node, newSecret()), this.#browserOf(request) ?? newSecret()]
    response.appendHeader('set-cookie', `${this.#cookieName}=${browser}; ${this.#cookieAttributes}`)
    this.#steps.set(sha256(id), {
      value,
      browser: sha256(browser),
      expiresAt: this.#now + BROWSER_PATIENCE_MS,
    })
    return id
  }

  take(request: IncomingMessage, id: string | undefined): Value {
    referIfElsewhere(this.#node, id)
    const key = sha256(id ?? '')
    const step = this.#steps.get(key)
    if (!step || step.expiresAt <= this.#now || step.browser !== sha256(this.#browserOf(request) ?? '')) {
      throw new InterlockError(
        'refused',
        `This sign-in is over, or was not begun in this browser at ${this.gateway.url}. Start again.`,
      )
    }
    this.#steps.delete(key)
    return step.value
  }

  get #node(): string | undefined {
    return this.gateway.read.store.fleet?.node
  }

  get #now(): number {
    return this.gateway.read.ledger.now()
  }

  #browserOf({ headers: { cookie = '' } }: IncomingMessage): string | undefined {
    return new RegExp(`(?:^|; )${this.#cookieName}=([\\w-]{43})(?:;|$)`).exec(cookie)?.[1]
  }
}
