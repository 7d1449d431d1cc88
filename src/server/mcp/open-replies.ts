import { InFlight } from '../../base/in-flight.js'
import { RPC_ERROR } from '../../base/mcp.js'
import { RpcError } from './message.js'

/** Replies that are still open, by the access key that they were asked under. */
export class OpenReplies<Entry> {
  readonly #byKey = new InFlight<string, Set<Entry>>()

  constructor(
    private readonly noun: string,
    private readonly maxPerKey: number,
  ) {}

  add(key: string, entry: Entry): void {
    const entries = this.#byKey.get(key) ?? new Set()
    if (entries.size >= this.maxPerKey) {
      const reason = `This task has reached its limit of ${this.maxPerKey} open ${this.noun}. Wait for one to end.`
      throw new RpcError(RPC_ERROR.internal, reason, 429)
    }
    this.#byKey.set(key, entries.add(entry))
  }

  delete(key: string, entry: Entry): void {
    const entries = this.#byKey.get(key)
    if (entries?.delete(entry) && entries.size === 0) this.#byKey.delete(key)
  }

  under(key: string): Entry[] {
    return [...(this.#byKey.get(key) ?? [])]
  }

  all(): Entry[] {
    return this.#byKey.values().flatMap((entries) => [...entries])
  }
}
