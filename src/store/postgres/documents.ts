import type { Documents } from '../store.js'
import type { Access } from './archive.js'
import { documentId, listOf } from './changes.js'
import { indexable } from './connection.js'

/** Nothing is cached from one transaction to the next, so no node acts on a document that another has changed. */
export class PostgresDocuments<Value> implements Documents<Value> {
  constructor(
    private readonly access: Access,
    private readonly kind: string,
  ) {}

  get(id: string): Value | undefined {
    const changed = this.access.changes?.documents.get(documentId(this.kind, id))
    if (changed) return changed.value as Value | undefined
    const [row] = this.access.read({ what: 'document', name: indexable(id), detail: this.kind })
    return row && JSON.parse(row.value)
  }

  put(id: string, value: Value, group?: string): void {
    this.access.write().documents.set(documentId(this.kind, id), { kind: this.kind, id, group, value })
  }

  remove(id: string): void {
    this.access.write().documents.set(documentId(this.kind, id), { kind: this.kind, id })
  }

  list(group: string): Value[] {
    const rows = this.access.query<{ id: string; value: string }>({
      name: 'list',
      text: 'SELECT id, value FROM documents WHERE listed = $1',
      values: [listOf(this.kind, group)],
    })
    const listed = new Map<string, unknown>(rows.map(({ id, value }) => [id, JSON.parse(value)]))
    for (const changed of this.access.changes?.documents.values() ?? []) {
      if (changed.kind !== this.kind) continue
      if (changed.group === group) listed.set(indexable(changed.id), changed.value)
      else listed.delete(indexable(changed.id))
    }
    return [...listed.keys()].sort().map((id) => listed.get(id) as Value)
  }
}
