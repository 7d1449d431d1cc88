import type { Documents, Store } from '../../store/store.js'

/** Most conversations are short, and their items then cost no document of their own. */
const MAX_FIRST = 12

/** An item that a conversation has taken in, or a wait of its for a person. */
export interface Heard {
  /** The reply that it followed. The same words after another reply are said again. Absent for its own replies. */
  after?: string
  /** For a result: its call, or else the labels that it may carry. */
  call?: number
  labels?: readonly string[]
  /** The documents that lead to the conversation by way of this item, besides a reply's own. */
  leads?: Lead[]
  /** The id of the item before it. The chain lets an erasure find them all, at the cost of no index. */
  before?: string
}

export type Lead = [kind: 'anchor' | 'reply' | 'stored-reply' | 'held-request', id: string]

/** A conversation's first items, and the id of the last of the others. */
export interface Heards {
  first?: [id: string, Heard][]
  last?: string
}

/** What one conversation has taken in. Writes run inside a transaction, which must also save `kept`. */
export class HeardItems {
  readonly #others: Documents<Heard>

  constructor(
    store: Store,
    private readonly conversation: string,
    public kept: Heards = {},
  ) {
    this.#others = store.documents('heard')
  }

  get(id: string): Heard | undefined {
    const { first, last } = this.kept
    return (
      first?.find(([each]) => each === id)?.[1] ??
      (last === undefined ? undefined : this.#others.get(this.#keyOf(id)))
    )
  }

  put(id: string, given: Omit<Heard, 'before'>): void {
    const { first = [], last } = this.kept
    const known = this.get(id)
    const heard = known?.leads ? { ...given, leads: [...known.leads, ...(given.leads ?? [])] } : given
    const others = known ? first.filter(([each]) => each !== id) : first
    if (others.length < MAX_FIRST) this.kept = { first: [...others, [id, heard]], last }
    else {
      this.#others.put(this.#keyOf(id), { before: known ? known.before : last, ...heard })
      if (!known) this.kept = { first, last: id }
    }
  }

  /** Returns their leads. */
  removeAll(): Lead[] {
    const all = [...(this.kept.first ?? [])]
    for (let id = this.kept.last; id !== undefined; id = all.at(-1)?.[1].before) {
      all.push([id, this.get(id) ?? {}])
      this.#others.remove(this.#keyOf(id))
    }
    return all.flatMap(([id, { leads = [] }]): Lead[] => [['reply', id], ...leads])
  }

  #keyOf(id: string): string {
    return `${this.conversation}\n${id}`
  }
}
