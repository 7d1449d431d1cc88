import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { secretsSaidIn } from './audience.js'
import type { Item, Studied } from './items.js'

const KEPT_CHARS = 4_000_000
const KEPT_MS = 600_000
const MAX_PER_CALLER = 8
const OVERHEAD_CHARS = 200

/** An application sends the same long instructions with every request, so each text is searched and hashed once. */
export class Instructions {
  readonly #byCaller = new LRUCache<string, (Studied & { text: string })[]>({
    maxSize: KEPT_CHARS,
    sizeCalculation: (all) => all.reduce((chars, { text }) => chars + text.length, OVERHEAD_CHARS),
    ttl: KEPT_MS,
    ttlAutopurge: true,
  })

  /** Callers share nothing, so none is served sooner for what another has sent. */
  study(caller: string, items: readonly Item[]): void {
    for (const item of items) {
      if (item.kind !== 'system' || item.studied) continue
      const { text } = item
      const known = this.#byCaller.get(caller) ?? []
      item.studied = known.find((each) => each.text === text)
      if (item.studied) continue
      const studied = { text, digest: hash('sha256', text, 'base64url'), secrets: secretsSaidIn(text) }
      this.#byCaller.set(caller, [studied, ...known.slice(0, MAX_PER_CALLER - 1)])
      item.studied = studied
    }
  }
}
