import { LRUCache } from 'lru-cache'
import { compilePolicy } from '../../policy/load.js'
import type { PolicySources } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'
import { Fault } from '../fault.js'
import type { Receipt } from '../receipt.js'
import type { Scratch } from './scratch.js'

const COMPILED_POLICIES = 8

/** The policy in force on each chain, compiled again from the sources in the log. */
export class Policies {
  readonly #inForce = new Map<string, string>()
  #latest: string | undefined
  readonly #compiled = new LRUCache<string, Policy>({ max: COMPILED_POLICIES })

  constructor(private readonly scratch: Scratch) {}

  add({ log, seq, policy }: Receipt & { policy: string }, sources: string | undefined): void {
    this.#inForce.set(log, policy)
    this.#latest = policy
    if (sources === undefined) return
    this.#compiled.set(policy, compileRecorded(JSON.parse(sources), policy, seq))
    this.scratch.put(['policy', policy], JSON.parse(sources))
  }

  /** A chain that has recorded no policy of its own follows the latest. */
  versionFor({ log }: Receipt): string | undefined {
    return this.#inForce.get(log) ?? this.#latest
  }

  /** Undefined when its sources were erased. */
  inForce(receipt: Receipt): Policy | undefined {
    const version = this.versionFor(receipt)
    if (version === undefined) return undefined
    const sources = this.#compiled.has(version)
      ? undefined
      : this.scratch.get<PolicySources>('policy', version)
    if (sources) this.#compiled.set(version, compileRecorded(sources, version, receipt.seq))
    return this.#compiled.get(version)
  }
}

export function compileRecorded({ files, ...origin }: PolicySources, version: string, seq: number): Policy {
  const read = (name: string) => (Object.hasOwn(files, name) ? files[name] : undefined)
  const { policy, problems } = compilePolicy({ ...origin, read, packs: [], offline: true, withEdge: true })
  if (!policy) throw new Fault(`Its policy does not compile: ${problems[0]?.message}.`, seq)
  if (policy.version !== version)
    throw new Fault(`Its sources are those of policy ${policy.version}, and not of ${version}.`, seq)
  return policy
}
