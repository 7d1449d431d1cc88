import type { Actor, CallRecord } from '../../history/events.js'
import { sha256 } from '../../receipts/chain.js'
import type { Documents, Store } from '../../store/store.js'
import type { LocalTerms } from '../ask.js'

/** The calls that a client knows by one name. A client with no ids of its own names equal calls alike. */
interface Named {
  name: string
  group?: string
  /** Their receipts, oldest first. */
  calls: number[]
}

const MAX_CALLS_PER_NAME = 500

/** Finds local calls by their clients' names, after a restart and on any node. Writes run inside a transaction. */
export class LocalNames {
  readonly #named: Documents<Named>

  constructor(
    store: Store,
    private readonly digestSecret: string,
  ) {
    this.#named = store.documents('local-call')
  }

  /** A name may quote the call's arguments, so only a keyed digest of it is stored. */
  digestOf({ tenant, principal, agent }: Actor, name: string): string {
    return sha256(JSON.stringify([this.digestSecret, tenant, principal, agent, name])).slice(0, 32)
  }

  /** Returns the digest of the call's name, if it has a name. */
  add(call: CallRecord, { id, group }: LocalTerms): string | undefined {
    if (id === undefined) return undefined
    const name = this.digestOf(call, id)
    const calls = [...(this.#named.get(name)?.calls ?? []), call.seq].slice(-MAX_CALLS_PER_NAME)
    this.#save({ name, group: group && this.digestOf(call, group), calls })
    return name
  }

  remove(name: string, call: number): void {
    const named = this.#named.get(name)
    if (named) this.#save({ ...named, calls: named.calls.filter((each) => each !== call) })
  }

  callsNamed(name: string): readonly number[] {
    return this.#named.get(name)?.calls ?? []
  }

  inGroup(actor: Actor, group: string): Named[] {
    return this.#named.list(this.digestOf(actor, group))
  }

  #save(named: Named): void {
    if (named.calls.length > 0) this.#named.put(named.name, named, named.group)
    else this.#named.remove(named.name)
  }
}
