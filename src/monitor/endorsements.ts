import { hash } from 'node:crypto'
import { readFileSync, statSync } from 'node:fs'
import { InterlockError } from '../base/errors.js'
import { type Place, Places } from '../contracts/places.js'
import { isNamedKey } from '../contracts/resources.js'
import type { Call } from '../history/call.js'
import type { Policy } from '../policy/program/compile.js'
import type { Documents } from '../store/store.js'
import type { Ledger } from './ledger.js'
import type { Person } from './rolling.js'

const MAX_ENDORSED_FILE_BYTES = 64 << 20

/** A place that counts, for one principal and for a time, as if the policy endorsed it. */
export interface PlaceEndorsement extends Person {
  place: Place
  by: string
  expiresAt: number
  receipt: number
}

interface ContentEndorsement {
  receipt: number
  /** For a file, which can change without Interlock seeing it. */
  file?: { path: string; digest: string }
}

/** The policy as it stands for someone with these further endorsed places. */
export function withEndorsed(policy: Policy, places: readonly Place[]): Policy {
  const { own, endorsed } = policy.organisation
  return places.length === 0
    ? policy
    : { ...policy, organisation: { own, endorsed: new Places([...endorsed.all, ...places]) } }
}

function digestOfFile(path: string): string | undefined {
  const file = statSync(path, { throwIfNoEntry: false })
  return file?.isFile() && file.size <= MAX_ENDORSED_FILE_BYTES
    ? hash('sha256', readFileSync(path))
    : undefined
}

/** What people have vouched for outside the policy. Writes run inside a transaction. */
export class Endorsements {
  readonly #places: Documents<PlaceEndorsement[]>
  readonly #contents: Documents<ContentEndorsement>
  readonly #counts: Documents<number>

  constructor(private readonly ledger: Ledger) {
    this.#places = ledger.store.documents('endorsed-places')
    this.#contents = ledger.store.documents('endorsed-content')
    this.#counts = ledger.store.documents('endorsed-content-count')
  }

  placesOf({ tenant, principal }: Person): PlaceEndorsement[] {
    return (
      this.#places.get(`${tenant}\n${principal}`)?.filter(({ expiresAt }) => expiresAt > this.ledger.now()) ??
      []
    )
  }

  /** A period of zero takes the endorsement back. */
  endorsePlace({ tenant, principal }: Person, place: Place, periodMs: number, by: string): PlaceEndorsement {
    const expiresAt = this.ledger.now() + periodMs
    const { seq } = this.ledger.record({ kind: 'endorsement', tenant, principal, by, expiresAt }, { place })
    const endorsement = { tenant, principal, place, by, expiresAt, receipt: seq }
    const others = this.placesOf(endorsement).filter((other) => other.place.keys.join() !== place.keys.join())
    this.#places.put(`${tenant}\n${principal}`, [...others, endorsement])
    return endorsement
  }

  /** Reading the resource stops being untrusted input, until it changes. Its labels stay. */
  endorseContent(
    tenant: string,
    key: string,
    by: string,
    path?: string,
  ): { receipt: number; digest?: string } {
    const digest = path === undefined ? undefined : digestOfFile(path)
    if (path !== undefined && !digest)
      throw new InterlockError('invalid', `${path} is not a file of at most 64 MiB.`)
    const { seq } = this.ledger.record({ kind: 'endorsement', tenant, by }, { key, digest })
    this.#contents.put(`${tenant}\n${key}`, {
      receipt: seq,
      file: path && digest ? { path, digest } : undefined,
    })
    this.#counts.put(tenant, (this.#counts.get(tenant) ?? 0) + 1)
    return { receipt: seq, digest }
  }

  hasContent(tenant: string): boolean {
    return this.#counts.get(tenant) !== undefined
  }

  /** Whether the call reads only resources that are still as they were endorsed. */
  clears(tenant: string, { reads, effect, does }: Pick<Call, 'reads' | 'effect' | 'does'>): boolean {
    const keys = reads.filter(isNamedKey)
    if (keys.length === 0 || effect || does.includes('send')) return false
    return keys.every((key) => {
      const endorsed = this.#contents.get(`${tenant}\n${key}`)
      if (
        !endorsed ||
        this.ledger.store.writers(tenant, key, endorsed.receipt, this.ledger.store.nextSeq()).length > 0
      )
        return false
      return !endorsed.file || digestOfFile(endorsed.file.path) === endorsed.file.digest
    })
  }
}
