import type { Parts } from '../parts.js'

export interface Undo {
  call: number | 'last'
  /** Whether all that has changed since goes back too. */
  since: boolean
}

/** The part of `control` that brings files back from snapshots. Only a person's tenant is in their reach. */
export function filesOf({ snapshots, store, ledger }: Parts) {
  return {
    changedFiles: (tenant: string | undefined, limit: number) => snapshots.list(tenant, limit),

    undoFiles: ({ call, since }: Undo, { by, tenant }: { by: string; tenant?: string }) =>
      snapshots.undo({ call, since, tenant }, (undone, owner) =>
        store.transact(
          () => ledger.record({ kind: 'undo', ...owner, call: undone, since: since || undefined, by }).seq,
        ),
      ),
  }
}
