import type { Documents, Store } from '../../store/store.js'

/** An item that a conversation has taken in, or a wait of its for a person. */
export interface Heard {
  /** The reply that it followed. The same words after another reply are said again. */
  after: string
  /** For a result: its call, or else the labels that it may carry. */
  call?: number
  labels?: readonly string[]
  /** The documents that lead to the conversation by way of this item. */
  leads?: Lead[]
  /** The id of the item before it. The chain lets an erasure find them all, at the cost of no index. */
  before?: string
}

export type Lead = [kind: 'anchor' | 'reply' | 'stored-reply' | 'held-request', id: string]

/** What one conversation has taken in. Writes run inside a transaction, which must also save `last`. */
export class HeardItems {
  readonly #items: Documents<Heard>

  constructor(
    store: Store,
    private readonly conversation: string,
    public last?: string,
  ) {
    this.#items = store.documents('heard')
  }

  get(id: string): Heard | undefined {
    return this.last === undefined ? undefined : this.#items.get(`${this.conversation}\n${id}`)
  }

  put(id: string, heard: Omit<Heard, 'before'>): void {
    const known = this.get(id)
    const leads = known?.leads ? [...known.leads, ...(heard.leads ?? [])] : heard.leads
    this.#items.put(`${this.conversation}\n${id}`, {
      ...heard,
      leads,
      before: known ? known.before : this.last,
    })
    if (!known) this.last = id
  }

  /** Returns their leads. */
  removeAll(): Lead[] {
    const all: Lead[] = []
    while (this.last !== undefined) {
      const { leads = [], before } = this.get(this.last) ?? {}
      all.push(...leads)
      this.#items.remove(`${this.conversation}\n${this.last}`)
      this.last = before
    }
    return all
  }
}
