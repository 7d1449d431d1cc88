import { LRUCache } from 'lru-cache'
import type { JsonObject } from '../../base/json.js'

const MAX_CLIENTS = 10_000

/** What a legacy client has said in earlier requests. A modern one says it in each. */
export interface LegacyClient {
  capabilities?: JsonObject
  logLevel?: string
  uris: Set<string>
}

/** By access key, since there are no sessions. Nothing here bears on a decision, so it may be forgotten. */
export class LegacyClients {
  readonly #clients = new LRUCache<string, LegacyClient>({ max: MAX_CLIENTS })

  find(key: string): LegacyClient | undefined {
    return this.#clients.get(key)
  }

  of(key: string): LegacyClient {
    const client = this.find(key) ?? { uris: new Set<string>() }
    this.#clients.set(key, client)
    return client
  }
}
