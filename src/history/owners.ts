import { isRowName } from '../contracts/rows.js'

const MAX_LINKS = 5000

/** A row's name, and the name of its owner: an address, or a row that is nearer to one. */
export type OwnerLink = readonly [child: string, parent: string]

export interface SavedOwners {
  seen: [string, string][]
  parents: [string, string][]
  mixed: string[]
}

const kindOf = (name: string) => (isRowName(name) ? name.slice(0, name.lastIndexOf('/')) : '')

/** Which rows and addresses one context has seen to belong to the same person. */
export class Owners {
  /** By a name and the kind of its owner's name. */
  readonly #seen: Map<string, string>
  /** A forest, with a tree for each person. An address is its tree's root. */
  readonly #parents: Map<string, string>
  /** The roots of trees that may hold two people, because a row was seen with two owners. */
  readonly #mixed: Set<string>

  constructor(saved?: SavedOwners) {
    this.#seen = new Map(saved?.seen)
    this.#parents = new Map(saved?.parents)
    this.#mixed = new Set(saved?.mixed)
  }

  get saved(): SavedOwners | undefined {
    if (this.#seen.size === 0) return undefined
    return { seen: [...this.#seen], parents: [...this.#parents], mixed: [...this.#mixed] }
  }

  add([child, parent]: OwnerLink): void {
    const key = `${child} ${kindOf(parent)}`
    const known = this.#seen.get(key)
    if (known === parent || (known === undefined && this.#seen.size >= MAX_LINKS)) return
    this.#seen.set(key, parent)
    const roots = [this.#rootOf(parent), this.#rootOf(child)] as const
    const [kept, joined] = isRowName(roots[1]) ? roots : [roots[1], roots[0]]
    if (kept !== joined) this.#parents.set(joined, kept)
    if (known !== undefined || this.#mixed.has(joined) || (kept !== joined && !isRowName(joined)))
      this.#mixed.add(kept)
  }

  areSame(first: string, second: string): boolean {
    const root = this.#rootOf(first)
    return !this.#mixed.has(root) && root === this.#rootOf(second)
  }

  #rootOf(name: string): string {
    let root = name
    for (let next = this.#parents.get(root); next; next = this.#parents.get(root)) root = next
    if (root !== name) this.#parents.set(name, root)
    return root
  }
}
