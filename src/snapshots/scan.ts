import { createHash } from 'node:crypto'
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { codeOf } from '../base/errors.js'
import { enter, namesHere, onDisk, outermost, settledTimeOf } from './places.js'
import type { Space } from './space.js'
import { type Entry, type Kind, PIECE_BYTES, type State, type Vault } from './vault.js'

const MAX_ENTRIES = 400_000
const MAX_UNKEPT = 200
const ENTRIES_PER_PAUSE = 500
const NEVER_FOLLOWING = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK
const NO_THROW = { throwIfNoEntry: false }
/** Tools make these again. `.gitignore` has no say, since ignored files are often the ones that git cannot bring back. */
const REBUILT = new Set(
  'node_modules __pycache__ .next .nuxt .svelte-kit .turbo .parcel-cache .tox .gradle DerivedData'.split(' '),
)
const ENVIRONMENT = /^\.?v?env\b/
const GIT_PACK = /^pack-[0-9a-f]+\.pack$/

const buffer = Buffer.allocUnsafe(PIECE_BYTES)

/** Work that pauses often, so that other callers' work can go on. The working folder does not outlast a pause. */
export type Work<Result = void> = Generator<void, Result>

export const isAsSeen = (entry: Entry, stats: Stats) =>
  entry.changed === stats.ctimeMs &&
  entry.modified === stats.mtimeMs &&
  entry.size === stats.size &&
  entry.inode === stats.ino

function stateOf(kind: Kind, stats?: Stats, content: number | null = null): State {
  const mode = stats && (kind === 'file' || kind === 'folder') ? stats.mode & 0o777 : 0
  if (!stats || content === null) return { kind, mode, content, size: 0, inode: 0, modified: 0, changed: 0 }
  const changed = settledTimeOf(stats)
  return { kind, mode, content, size: stats.size, inode: stats.ino, modified: stats.mtimeMs, changed }
}

/** A failure of the vault is the snapshot's. Any other is one path's. */
function rethrowIfVaults(error: unknown): void {
  if (codeOf(error).startsWith('SQLITE')) throw error
}

/** Brings the vault up to date with the disk. It only reads: it runs no program, and follows no link. */
export class Scan {
  readonly #unkept: string[] = []
  #entries = 0

  constructor(
    private readonly vault: Vault,
    private readonly space: Space,
    /** Interlock's own files. */
    private readonly guarded: ReadonlySet<string>,
    /** Whether what it finds was made by a call. */
    private readonly isAgents = false,
  ) {}

  /** Gives the paths that could not be kept. */
  *of(roots: readonly string[]): Work<string[]> {
    const folders: string[] = []
    for (const root of roots) {
      const [folder, name] = [dirname(root), basename(root)]
      if (!existsSync(folder)) this.vault.note(folder, name, undefined)
      else if (name === '') folders.push(root)
      else {
        enter(folder)
        yield* this.#see(folder, name, folders)
      }
    }
    // Breadth first, so that what is left over when a bound is reached lies deep.
    for (const folder of folders) {
      yield
      yield* this.#walk(folder, folders, roots.includes(folder))
    }
    let unkept = this.#unkept
    while (unkept.length > MAX_UNKEPT) {
      const longest = unkept.reduce((most, path) => Math.max(most, dirname(path).length), 0)
      unkept = outermost(unkept.map((path) => (dirname(path).length > longest / 2 ? dirname(path) : path)))
    }
    return unkept
  }

  *#walk(folder: string, folders: string[], isRoot: boolean): Work {
    const { vault } = this
    const [parent, ownName] = [dirname(folder), basename(folder)]
    try {
      if (this.#entries > MAX_ENTRIES) throw new Error('There are too many entries.')
      enter(folder)
      const own = lstatSync('.')
      const names = namesHere(own)
      const isKept = vault.entryAt(folder)?.kind === 'folder'
      // A folder that has been kept stays so, or an agent could mark the person's work as a cache.
      const isSkipped = !isKept && (REBUILT.has(ownName) || (!isRoot && isMarkedAsCache(ownName, names)))
      this.#note(parent, ownName, stateOf(isSkipped ? 'skipped' : 'folder', own))
      if (isSkipped) return

      let entries = vault.entriesIn(folder)
      let [known, sincePause] = [0, 0]
      for (const name of names) {
        const entry = entries.get(name)
        if (entry) known++
        const stats = entry?.kind === 'file' ? lstatSync(onDisk(name), NO_THROW) : undefined
        if (entry && stats && isAsSeen(entry, stats)) continue
        yield* this.#see(folder, name, folders)
        if (++sincePause % ENTRIES_PER_PAUSE === 0) yield* pauseIn(folder)
        entries = vault.entriesIn(folder)
      }
      this.#entries += names.length
      if (known === entries.size) return
      // Only the list can tell: where case is folded, a file still answers to the name that it had.
      const listed = new Set(namesHere(lstatSync('.')))
      for (const name of [...entries.keys()]) if (!listed.has(name)) vault.note(folder, name, undefined)
    } catch (error) {
      rethrowIfVaults(error)
      if (codeOf(error) === 'ENOENT') vault.note(parent, ownName, undefined)
      else this.#note(parent, ownName, stateOf('unkept'))
    }
  }

  #note(folder: string, name: string, state: State | undefined): void {
    const last = this.vault.entriesIn(folder).get(name)
    if (state?.kind === 'unkept') this.#unkept.push(join(folder, name))
    const isKnown = state?.content === null && last?.kind === state.kind && last.mode === state.mode
    if (!isKnown && (state || last)) this.vault.note(folder, name, state, this.isAgents)
  }

  /** Takes in one name of the working folder. A folder is added to those to be walked. */
  *#see(folder: string, name: string, folders: string[]): Work {
    const path = join(folder, name)
    if (this.guarded.has(path)) return this.#note(folder, name, stateOf('skipped'))
    const stats = lstatSync(onDisk(name), NO_THROW)
    if (stats?.isDirectory()) {
      if (onDisk(name) === name) folders.push(path)
      // Such a folder can be neither entered nor named, so the one that holds it answers for it.
      else this.#unkept.push(folder)
      return
    }
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return this.#note(folder, name, undefined)
    const entry = this.vault.entriesIn(folder).get(name)
    if (entry && isAsSeen(entry, stats)) return
    let state: State | undefined
    try {
      state = stats.isFile()
        ? yield* this.#file(name)
        : stateOf('link', stats, this.#whole(readlinkSync(onDisk(name), 'buffer')))
    } catch (error) {
      rethrowIfVaults(error)
      state = codeOf(error) === 'ENOENT' ? undefined : stateOf('unkept')
    }
    this.#note(folder, name, state)
    if (process.cwd() !== folder) enter(folder)
  }

  *#file(name: string): Work<State> {
    const file = openSync(onDisk(name), NEVER_FOLLOWING)
    try {
      const stats = fstatSync(file)
      // The times are judged before the bytes are read, so that a write during the copy shows next time.
      const state = stateOf('file', stats, 0)
      // A repository's history is often one large pack, which never changes.
      const isTooLarge = stats.size > this.space.limits.fileBytes && !GIT_PACK.test(name)
      if (!stats.isFile() || isTooLarge) return stateOf('unkept')
      const content =
        stats.size < PIECE_BYTES
          ? this.#whole(buffer.subarray(0, readSync(file, buffer, 0, stats.size, 0)))
          : yield* this.#inPieces(file, stats.size)
      return { ...state, content }
    } finally {
      closeSync(file)
    }
  }

  #whole(bytes: Buffer): number {
    return this.vault.contentOf(bytes, () => this.space.take(bytes.length))
  }

  *#inPieces(file: number, size: number): Work<number> {
    const { vault } = this
    const digestOf = function* (each?: (piece: Buffer) => void): Work<Buffer> {
      const hash = createHash('sha256')
      for (let at = 0; at < size; at += PIECE_BYTES) {
        const piece = buffer.subarray(0, readSync(file, buffer, 0, Math.min(PIECE_BYTES, size - at), at))
        hash.update(piece)
        each?.(piece)
        yield
      }
      return hash.digest()
    }
    // A file that was only moved or touched needs no room.
    const isSizeKnown = vault.value(`SELECT 1 FROM versions WHERE size = ? AND size >= ${PIECE_BYTES}`, size)
    const same = isSizeKnown ? vault.contentWith(yield* digestOf()) : undefined
    if (same !== undefined) return same

    this.space.take(size)
    const content = vault.write('INSERT INTO contents (digest) VALUES (NULL)')
    try {
      const digest = yield* digestOf((piece) => vault.addPiece(content, piece))
      const known = vault.contentWith(digest)
      if (known === undefined) vault.write('UPDATE contents SET digest = ? WHERE id = ?', digest, content)
      return known ?? content
    } finally {
      if (vault.value('SELECT 1 FROM contents WHERE id = ? AND digest IS NULL', content))
        vault.dropContent(content)
    }
  }
}

function* pauseIn(folder: string): Work {
  yield
  enter(folder)
}

function isMarkedAsCache(name: string, names: string[]): boolean {
  if (names.includes('.git')) return false
  return names.includes('CACHEDIR.TAG') || (ENVIRONMENT.test(name) && names.includes('pyvenv.cfg'))
}
