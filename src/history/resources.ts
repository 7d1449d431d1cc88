import { LRUCache } from 'lru-cache'
import { keysAbove } from '../contracts/resources.js'
import type { Archive } from './archive.js'
import { influenceWithoutOwners } from './erased.js'
import type { CallRecord, Influence } from './events.js'
import { joinInfluence } from './influence.js'

const CACHED_NODES = 50_000

const at = (key: string) => `=${key}`
const beneath = (key: string) => `>${key}`
const nodesWritten = (key: string) => [at(key), ...keysAbove(key).map(beneath)]

/** What has been written to each resource, so that a read inherits from every write in a few look-ups. */
export class Resources {
  readonly #archive: Archive
  // `max` would allocate every slot at once, and a replay makes a history for each run.
  readonly #cache = new LRUCache<string, { influence?: Influence }>({
    maxSize: CACHED_NODES,
    sizeCalculation: () => 1,
  })

  constructor(archive: Archive) {
    this.#archive = archive
  }

  /** What a read of these keys takes in. */
  influenceOn(tenant: string, keys: readonly string[]): Influence | undefined {
    let influence: Influence | undefined
    for (const key of keys) {
      for (const node of [at(key), beneath(key), ...keysAbove(key).map(at)]) {
        influence = joinInfluence(influence, this.#node(tenant, node).influence)
      }
    }
    return influence
  }

  addWrite(tenant: string, keys: readonly string[], written: Influence | undefined): void {
    if (!written) return
    for (const key of keys) {
      for (const name of nodesWritten(key)) {
        const node = this.#node(tenant, name)
        const joined = joinInfluence(node.influence, written) ?? written
        if (joined === node.influence) continue
        node.influence = joined
        this.#archive.setInfluence(tenant, name, joined)
      }
    }
  }

  /** For a write that is erased. */
  forgetOwners({ tenant, writes, seq }: CallRecord): void {
    for (const name of writes.flatMap(nodesWritten)) {
      const node = this.#node(tenant, name)
      const kept = node.influence && influenceWithoutOwners(node.influence, seq)
      if (!kept || Object.keys(node.influence?.marks ?? {}).every((mark) => Object.hasOwn(kept.marks, mark)))
        continue
      node.influence = kept
      this.#archive.setInfluence(tenant, name, kept)
    }
  }

  /** Asks the archive for all that a call with these keys may need. */
  prefetch(tenant: string, reads: readonly string[], writes: readonly string[]): void {
    this.influenceOn(tenant, reads)
    for (const name of writes.flatMap(nodesWritten)) this.#node(tenant, name)
  }

  #node(tenant: string, name: string): { influence?: Influence } {
    // Another node may have written since.
    if (this.#archive.fleet) return { influence: this.#archive.influence(tenant, name) }
    const id = `${tenant}\n${name}`
    let node = this.#cache.get(id)
    if (!node) {
      node = { influence: this.#archive.influence(tenant, name) }
      this.#cache.set(id, node)
    }
    return node
  }
}
