import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { type Change, changesBetween, isNoticeable } from './changes.js'
import { foldersAbove, isWithin, outermost, overlap } from './places.js'
import { keepingRepositoriesWhole } from './repositories.js'
import { type Restored, restore } from './restore.js'
import { Scan, type Work } from './scan.js'
import { type Limits, Space } from './space.js'
import { Vault } from './vault.js'

const SHOWN_CHANGES = 20
const MAX_SHOWN_PATHS = 200

export interface Owner {
  tenant: string
  principal: string
}

export interface Subject {
  /** The receipt that it is kept under. */
  call: number
  owner: Owner
  /** Interlock's own files, which are neither kept nor restored. */
  guarded: string[]
}

interface Snapshot {
  call: number
  time: number
  owner: Owner
  roots: string[]
  before: number
  /** Null until the roots have been seen after the call. */
  after: number | null
  undoes: number | null
  undoneBy: number | null
}

export interface Listed {
  call: number
  time: number
  undoes?: number
  undoneBy?: number
  count: number
  changes: { path: string; change: 'created' | 'changed' | 'deleted' }[]
}

/** A call's changes lie between two looks at its roots: one before it runs, and one once it has ended. */
export class Keeper {
  readonly #vault: Vault
  readonly #space: Space
  /** The roots of the calls that have ended, and have not been looked at since. */
  readonly #ended = new Map<number, string[]>()
  readonly #scanning = new Set<string[]>()

  constructor(folder: string, limits: Limits) {
    this.#vault = new Vault(folder)
    this.#space = new Space(this.#vault, limits, () => [...this.#scanning].flat())
  }

  /** Keeps what the paths hold now, and gives those that could not be kept. */
  *keep({ call, owner, guarded, paths }: Subject & { paths: string[] }): Work<string[]> {
    const roots = outermost(paths.map(withMissingFolders))
    // One look serves as the end of the calls before and the start of this one.
    const ended = [...this.#ended].filter(([, of]) =>
      of.some((each) => roots.some((root) => overlap(each, root))),
    )
    for (const [each] of ended) this.#ended.delete(each)
    const unkept = yield* this.#look([...roots, ...ended.flatMap(([, of]) => of)], guarded, ended)
    this.#vault.write(
      'INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, NULL, NULL, NULL)',
      ...[call, Date.now(), JSON.stringify(owner), JSON.stringify(roots), this.#vault.tick],
    )
    return unkept.filter((path) => roots.some((root) => overlap(path, root)))
  }

  /** Notes that a call has ended. Without a report, the next look at its roots was already its end. */
  end({ call, isReported }: { call: number; isReported: boolean }): void {
    const [snapshot] = this.#snapshots('call = ?', call)
    if (snapshot && (isReported || snapshot.after === null)) this.#ended.set(call, snapshot.roots)
  }

  /** Looks at what the ended calls have left, so that what a person does next is not taken for theirs. */
  *settle({ guarded }: Pick<Subject, 'guarded'>): Work {
    const ended = [...this.#ended]
    if (ended.length === 0) return
    const roots = ended.flatMap(([, of]) => of)
    for (const pause of this.#look(roots, guarded, ended)) {
      if (!ended.some(([call]) => this.#ended.has(call))) return
      yield pause
    }
    for (const [call] of ended) this.#ended.delete(call)
  }

  /** The calls of a tenant that changed files, newest first. */
  *list({ tenant, limit, guarded }: { tenant?: string; limit: number; guarded: string[] }): Work<Listed[]> {
    const listed: Listed[] = []
    for (const snapshot of yield* this.#upToDate(tenant, guarded)) {
      if (listed.length === limit) break
      const changes = this.#changesOf(snapshot).filter(isNoticeable)
      if (changes.length > 0) listed.push(listingOf(snapshot, changes))
      yield
    }
    return listed
  }

  /** The call that an undo is for. The last one is the newest that changed files, and is neither undone nor an undo. */
  *find(asked: {
    call: number | 'last'
    since: boolean
    tenant?: string
    guarded: string[]
  }): Work<Snapshot> {
    const seen: string[] = []
    for (const snapshot of yield* this.#upToDate(asked.tenant, asked.guarded)) {
      if (snapshot.call === asked.call) return snapshot
      if (asked.call !== 'last' || snapshot.undoes !== null || snapshot.undoneBy !== null) continue
      if (asked.since && !covers(seen, snapshot.roots)) {
        yield* this.#look(snapshot.roots, asked.guarded, [])
        seen.push(...snapshot.roots)
      }
      const after = asked.since ? this.#vault.tick : snapshot.after
      if (this.#changesOf({ ...snapshot, after }).some(isNoticeable)) return snapshot
      yield
    }
    throw new InterlockError(
      'not-found',
      asked.call === 'last'
        ? 'No call that changed files is left to undo. For what a background job did later, add --since.'
        : `No files are kept for call ${asked.call}.`,
    )
  }

  /** Takes back what a call changed, or with `since` all that has changed from then on. It keeps a snapshot first. */
  *undo({ undoes, since, ...subject }: Subject & { undoes: number; since: boolean }): Work<Restored> {
    const vault = this.#vault
    const [undone] = this.#snapshots('call = ?', undoes)
    if (!undone) throw new InterlockError('not-found', `No files are kept for call ${undoes}.`)
    const { roots, before } = undone
    yield* this.keep({ ...subject, paths: roots })
    vault.write('UPDATE snapshots SET undoes = ? WHERE call = ?', undoes, subject.call)
    // The undo's own snapshot is durable before any file changes.
    vault.commit()

    const after = since ? vault.tick : (undone.after ?? vault.tick)
    const all = changesBetween(vault, roots, before, after)
    const { changes, staying } = keepingRepositoriesWhole(vault, all, before, after)
    const { overwritten, left, ...counts } = yield* restore(vault, changes, subject.guarded)
    yield* this.#look(roots, subject.guarded, [[subject.call, roots]])

    const later = since
      ? this.#snapshots('call > ? AND call < ? AND undoneBy IS NULL', undoes, subject.call)
      : []
    for (const { call } of [undone, ...later.filter((each) => covers(roots, each.roots))])
      vault.write('UPDATE snapshots SET undoneBy = ? WHERE call = ?', subject.call, call)
    vault.write('UPDATE snapshots SET undoneBy = NULL WHERE undoneBy = ?', undoes)
    const repositories = staying.map((path) => ({ path, why: 'The repository has been used since.' }))
    return {
      ...counts,
      overwritten: overwritten.slice(0, MAX_SHOWN_PATHS),
      left: [...repositories, ...left].slice(0, MAX_SHOWN_PATHS),
    }
  }

  /** Deletes the snapshots that are past their time, and all of an owner's up to a receipt. */
  forget({ owner, upTo }: { owner?: Owner; upTo?: number }): void {
    if (owner) this.#space.drop('owner = ? AND call <= ?', JSON.stringify(owner), upTo)
    this.#space.expire()
    this.#vault.shrink()
  }

  commit(): void {
    this.#vault.commit()
  }

  close(): void {
    this.#vault.close()
  }

  /** Scans the paths. That is the end of the given calls, and for now of any within them that has not reported. */
  *#look(paths: string[], guarded: string[], ended: [number, string[]][]): Work<string[]> {
    const vault = this.#vault
    const roots = outermost(paths.map(withMissingFolders))
    const open = this.#snapshots('after IS NULL').filter((each) => covers(roots, each.roots))
    if (this.#scanning.size === 0) this.#space.measure()
    this.#scanning.add(roots)
    try {
      const isAgents = ended.length + open.length > 0
      const unkept = yield* new Scan(vault, this.#space, new Set(guarded), isAgents).of(roots)
      for (const call of [...ended.map(([each]) => each), ...open.map((each) => each.call)])
        vault.write('UPDATE snapshots SET after = ? WHERE call = ?', vault.tick, call)
      return unkept
    } finally {
      this.#scanning.delete(roots)
    }
  }

  *#upToDate(tenant: string | undefined, guarded: string[]): Work<Snapshot[]> {
    yield* this.settle({ guarded })
    const open = this.#snapshots('after IS NULL').flatMap(({ roots }) => roots)
    if (open.length > 0) yield* this.#look(open, guarded, [])
    return this.#snapshots('true').filter(({ owner }) => !tenant || owner.tenant === tenant)
  }

  #snapshots(condition: string, ...values: unknown[]): Snapshot[] {
    return this.#vault
      .all<Snapshot>(`SELECT * FROM snapshots WHERE ${condition} ORDER BY call DESC`, ...values)
      .map((row) => ({ ...row, owner: JSON.parse(String(row.owner)), roots: JSON.parse(String(row.roots)) }))
  }

  #changesOf({ roots, before, after }: Snapshot): Change[] {
    return changesBetween(this.#vault, roots, before, after ?? before)
  }
}

const covers = (roots: string[], paths: string[]) =>
  paths.every((path) => roots.some((root) => isWithin(path, root)))

/** A call that writes a file also makes the folders that it lacks. */
function withMissingFolders(path: string): string {
  return [path, ...foldersAbove(path)].find((each) => existsSync(dirname(each))) ?? path
}

function listingOf({ call, time, undoes, undoneBy }: Snapshot, changes: Change[]): Listed {
  const isFolder = ({ was, is }: Change) => (was ?? is)?.kind === 'folder'
  const files = changes.every(isFolder) ? changes : changes.filter((change) => !isFolder(change))
  // The person's own files come before the repository's.
  const rank = ({ path }: Change) => Number(/[\\/]\.git[\\/]/.test(path))
  return {
    ...{ call, time, undoes: undoes ?? undefined, undoneBy: undoneBy ?? undefined, count: files.length },
    changes: files
      .sort((one, other) => rank(one) - rank(other))
      .slice(0, SHOWN_CHANGES)
      .map(({ path, was, is }) => ({ path, change: !was ? 'created' : is ? 'changed' : 'deleted' })),
  }
}
