import { InterlockError } from '../../base/errors.js'
import type { Documents, Store } from '../../store/store.js'

export interface Published {
  version: number
  /** The hash of what it says. */
  policy: string
  publisher: string
  time: number
}

const [ALL, NEWEST] = ['all', 'newest']
const idOf = (version: number) => String(version).padStart(16, '0')

/** The policy bundles that have been published. Writes run inside a transaction. */
export class Shelf {
  readonly #entries: Documents<Published>
  readonly #texts: Documents<string>

  constructor(store: Store) {
    this.#entries = store.documents('bundle')
    this.#texts = store.documents('bundle-text')
  }

  list(): Published[] {
    return this.#entries.list(ALL)
  }

  newest(): Published | undefined {
    return this.#entries.list(NEWEST)[0]
  }

  signed(version: number): string {
    const text = this.#texts.get(idOf(version))
    if (text === undefined) throw new InterlockError('not-found', `No bundle has version ${version}.`)
    return text
  }

  add(entry: Published, signed: string): void {
    const newest = this.newest()?.version ?? 0
    if (entry.version <= newest) {
      throw new InterlockError(
        'refused',
        `Versions only rise, and ${newest} is already published. To go back, use "interlock bundle rollback".`,
      )
    }
    this.#entries.put(idOf(entry.version), entry, ALL)
    this.#entries.put(NEWEST, entry, NEWEST)
    this.#texts.put(idOf(entry.version), signed)
  }
}
