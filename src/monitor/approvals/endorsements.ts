import { hash } from 'node:crypto'
import { readFileSync, statSync } from 'node:fs'
import { sep } from 'node:path'
import type { Hold } from '../../authority/hold.js'
import { InterlockError } from '../../base/errors.js'
import { type Place, parsePlace } from '../../contracts/places.js'
import { resourceKey } from '../../contracts/resource-key.js'
import { isNamedKey } from '../../contracts/resources.js'
import { realPath } from '../../deployment/real-path.js'
import type { Call } from '../../history/call.js'
import { principalKeyOf } from '../../history/events.js'
import type { Documents, Store } from '../../store/store.js'
import { worktreesOf } from '../call/worktrees.js'
import type { Ledger } from '../ledger.js'
import type { Person } from '../tokens/rolling.js'

const PLACES = 'endorsed-places'
const MAX_ENDORSED_FILE_BYTES = 64 << 20
const MAX_PLACES_PER_PERSON = 1000
/** No client says that a conversation is over, since any can be resumed. */
const CONVERSATION_MS = 7 * 86_400_000

/** A place that counts, for one principal and for a time, as if the policy endorsed it. */
export interface PlaceEndorsement extends Person {
  place: Place
  /** Set when it holds in one conversation alone. */
  request?: string
  by: string
  expiresAt: number
  receipt: number
  /** The hold whose approval gave it. */
  hold?: string
}

export interface ContentEndorsement {
  tenant: string
  key: string
  by: string
  receipt: number
  /** For a file, which can change without Interlock seeing it. */
  file?: { path: string; digest: string }
}

function digestOfFile(path: string): string | undefined {
  try {
    const file = statSync(path)
    return file.isFile() && file.size <= MAX_ENDORSED_FILE_BYTES
      ? hash('sha256', readFileSync(path))
      : undefined
  } catch {
    // What cannot be read is not as it was endorsed.
    return undefined
  }
}

function fileAt(absolutePath: string): NonNullable<ContentEndorsement['file']> {
  const path = realPath(absolutePath).split(sep).join('/')
  const digest = digestOfFile(path)
  if (!digest)
    throw new InterlockError(
      'invalid',
      `${path} is not a readable file of at most 64 MiB. A host, folder, repository or address is endorsed as a place: "interlock endorse --place PLACE --for 7d".`,
    )
  return { path, digest }
}

/** Finds the endorsements that hold at a time in an actor's request, or with no request, in all. */
export const endorsedPlaces =
  (store: Pick<Store, 'documents'>, now: number) => (actor: Person & { request?: string }) =>
    (store.documents<PlaceEndorsement[]>(PLACES).get(principalKeyOf(actor)) ?? []).filter(
      ({ expiresAt, request }) => expiresAt > now && (request === undefined || request === actor.request),
    )

/** What people have vouched for outside the policy. Writes run inside a transaction. */
export class Endorsements {
  readonly #places: Documents<PlaceEndorsement[]>
  readonly #contents: Documents<ContentEndorsement>
  readonly #counts: Documents<number>

  constructor(private readonly ledger: Ledger) {
    this.#places = ledger.store.documents(PLACES)
    this.#contents = ledger.store.documents('endorsed-content')
    this.#counts = ledger.store.documents('endorsed-content-count')
  }

  placesOf(actor: Person & { request?: string }): PlaceEndorsement[] {
    return endorsedPlaces(this.ledger.store, this.ledger.now())(actor)
  }

  #allOf(person: Person): PlaceEndorsement[] {
    return (
      this.#places.get(principalKeyOf(person))?.filter(({ expiresAt }) => expiresAt > this.ledger.now()) ?? []
    )
  }

  /** The places that count as endorsed in a request. A client's own tools also work in own folders' worktrees. */
  inForceFor(actor: Person & { request: string }, withWorktrees = false): Place[] {
    const given = this.placesOf(actor).map(({ place }) => place)
    if (!withWorktrees) return given
    const { own, endorsed } = this.ledger.policy.organisation
    const folders = [...own.all, ...endorsed.all, ...given].filter(({ kind }) => kind === 'path')
    const worktrees = folders.flatMap(({ text }) => worktreesOf(text))
    return [...given, ...worktrees.flatMap((folder) => parsePlace(folder, { folder: '', home: '' }) ?? [])]
  }

  /** Gives the leave that an approved hold stated, now that its call runs. */
  giveLeaveOf({ leave = [], votes, tenant, principal, request, id }: Hold): void {
    const approver = votes.at(-1)?.approver ?? ''
    // An approver who could not endorse a place has approved the one call.
    if (!this.ledger.policy.approvers.get(approver)?.may.includes('untrusted-steering')) return
    const person = { tenant, principal }
    for (const { place, forMs } of leave) {
      // Conversations are many, so the oldest of their answers give way.
      const current = this.#allOf(person)
      const oldest =
        current.length >= MAX_PLACES_PER_PERSON / 2 ? current.find((each) => each.request) : undefined
      if (current.length >= MAX_PLACES_PER_PERSON) return
      const terms = { by: `approver:${approver}`, expiresAt: this.ledger.now() + (forMs ?? CONVERSATION_MS) }
      const within = forMs ? undefined : request
      const { seq } = this.ledger.record(
        { kind: 'endorsement', ...person, ...terms },
        { place, request: within },
      )
      const endorsement = { ...person, ...terms, place, receipt: seq, hold: id, request: within }
      this.#places.put(
        principalKeyOf(person),
        [...current.filter((each) => each !== oldest), endorsement],
        tenant,
      )
    }
  }

  /** A period of zero takes the endorsement back, in every conversation too. */
  endorsePlace(
    { tenant, principal }: Person,
    place: Place,
    periodMs: number,
    by: string,
    hold?: string,
  ): PlaceEndorsement {
    const current = this.#allOf({ tenant, principal })
    const others = current.filter((other) => other.place.keys.join() !== place.keys.join())
    if (periodMs === 0 && others.length === current.length)
      throw new InterlockError('not-found', `${place.text} is not endorsed for ${principal} for a period.`)
    if (others.length >= MAX_PLACES_PER_PERSON)
      throw new InterlockError(
        'too-large',
        `${principal} has ${MAX_PLACES_PER_PERSON} endorsed places already.`,
      )

    const expiresAt = this.ledger.now() + periodMs
    const { seq } = this.ledger.record({ kind: 'endorsement', tenant, principal, by, expiresAt }, { place })
    const endorsement = { tenant, principal, place, by, expiresAt, receipt: seq, hold }
    this.#places.put(principalKeyOf(endorsement), periodMs > 0 ? [...others, endorsement] : others, tenant)
    return endorsement
  }

  /** Ends the endorsements that came with an approval which is now withdrawn. */
  endThoseOf(hold: Hold, by: string): void {
    for (const { place } of this.placesOf(hold).filter((each) => each.hold === hold.id))
      this.endorsePlace(hold, place, 0, by)
  }

  /** For an erasure. Fewer endorsements can only hold more calls. */
  forget(person: Person): void {
    this.#places.remove(principalKeyOf(person))
  }

  /**
   * Reading the resource stops being untrusted input, until it changes. Its labels stay.
   * In the space `file`, the name is an absolute path.
   */
  endorseContent(tenant: string, space: string, name: string, by: string): ContentEndorsement {
    const file = space === 'file' ? fileAt(name) : undefined
    const key = resourceKey(space, file?.path ?? name.trim())
    const { seq } = this.ledger.record({ kind: 'endorsement', tenant, by }, { key, digest: file?.digest })
    const endorsement = { tenant, key, by, receipt: seq, file }
    this.#contents.put(`${tenant}\n${key}`, endorsement, tenant)
    this.#counts.put(tenant, (this.#counts.get(tenant) ?? 0) + 1)
    return endorsement
  }

  endContent(tenant: string, space: string, name: string, by: string): ContentEndorsement {
    const names = space === 'file' ? [name, realPath(name).split(sep).join('/')] : [name.trim()]
    const [ended] = names.flatMap(
      (each) => this.#contents.get(`${tenant}\n${resourceKey(space, each)}`) ?? [],
    )
    if (!ended) throw new InterlockError('not-found', `${name} is not endorsed.`)
    this.ledger.record({ kind: 'endorsement', tenant, by, expiresAt: this.ledger.now() }, { key: ended.key })
    this.#contents.remove(`${tenant}\n${ended.key}`)
    return ended
  }

  list(tenant: string): {
    places: PlaceEndorsement[]
    contents: (ContentEndorsement & { stands: boolean })[]
  } {
    return {
      places: this.#places
        .list(tenant)
        .flat()
        .filter(({ expiresAt }) => expiresAt > this.ledger.now()),
      contents: this.#contents.list(tenant).map((each) => ({ ...each, stands: this.#stands(each) })),
    }
  }

  hasContent(tenant: string): boolean {
    return this.#counts.get(tenant) !== undefined
  }

  /** Whether the call reads only resources that are still as they were endorsed. */
  clears(tenant: string, { reads, effect, does, evidence }: Call): boolean {
    const keys = reads.filter(isNamedKey)
    if (keys.length === 0 || effect || does.includes('send')) return false
    const paths = Object.values(evidence.paths ?? {}).map(({ real }) => real)
    return keys.every((key) => {
      const endorsed = this.#contents.get(`${tenant}\n${key}`)
      // Keys fold case, and some file systems do not: "NOTES" may be another file than "notes".
      const isAnother = (path: string) => path !== endorsed?.file?.path && resourceKey('file', path) === key
      return endorsed !== undefined && !paths.some(isAnother) && this.#stands(endorsed)
    })
  }

  #stands({ tenant, key, receipt, file }: ContentEndorsement): boolean {
    const { store } = this.ledger
    if (store.writers(tenant, key, receipt, store.nextSeq()).length > 0) return false
    return !file || digestOfFile(file.path) === file.digest
  }
}
