import { randomBytes } from 'node:crypto'
import {
  chmodSync,
  closeSync,
  fchmodSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname } from 'node:path'
import { codeOf, messageOf } from '../base/errors.js'
import { type Change, GIT_NOTES } from './changes.js'
import { enter, isWithin, onDisk } from './places.js'
import { isAsSeen, type Work } from './scan.js'
import { type Entry, isSame, type State, type Vault } from './vault.js'

const OWNER_WRITES = 0o200

export interface Restored {
  restored: number
  removed: number
  /** Paths that had changed again since the call. What they held is in the undo's own snapshot. */
  overwritten: string[]
  left: { path: string; why: string }[]
}

/**
 * Puts each path back as it was. The vault must have just seen the disk: nothing is replaced or removed that it
 * does not hold. It runs no program, and neither follows a link nor writes into a file that exists.
 */
export function* restore(vault: Vault, changes: Change[], guarded: readonly string[]): Work<Restored> {
  const result: Restored = { restored: 0, removed: 0, overwritten: [], left: [] }
  const failed = new Set<string>()
  const attempt = (path: string, step: () => void) => {
    if (failed.has(path)) return
    try {
      step()
    } catch (error) {
      if (codeOf(error).startsWith('SQLITE')) throw error
      const isInUse = codeOf(error) === 'ENOTEMPTY'
      failed.add(path)
      result.left.push({ path, why: isInUse ? 'It holds files that the undo leaves.' : messageOf(error) })
    }
  }
  const steps = changes
    .map((change) => ({ ...change, now: vault.entryAt(change.path) }))
    .filter(({ path, was, now }) => !isSame(was, now) && !guarded.some((each) => isWithin(path, each)))
  const deepestFirst = steps.toReversed()

  const folders = new Folders()

  for (const { path, was, now } of steps) yield attempt(path, () => checkNothingIsLost(vault, was, now))
  for (const { path, was, now } of deepestFirst) {
    if (!now || (was && (was.kind === 'folder') === (now.kind === 'folder'))) continue
    yield attempt(path, () => {
      const name = folders.reach(path, now)
      if (now.kind === 'folder') rmdirSync(name)
      else unlinkSync(name)
      folders.modes.delete(path)
      if (!was && now.kind !== 'folder') result.removed++
    })
  }
  for (const { path, was, now } of steps) {
    if (!was) continue
    yield attempt(path, () => {
      if (was.kind === 'folder') return folders.open(path)
      putBack(vault, was, folders.reach(path, now))
      result.restored++
    })
  }
  for (const { path, was } of steps) if (was?.kind === 'folder') folders.modes.set(path, was.mode)
  for (const [path, mode] of [...folders.modes].sort(([one], [other]) => other.length - one.length)) {
    yield attempt(path, () => {
      enter(path)
      chmodSync('.', mode)
    })
  }

  result.overwritten = steps
    .filter(({ path, is, now }) => now && now.kind !== 'folder' && !isSame(is, now) && !failed.has(path))
    .flatMap(({ path }) => (GIT_NOTES.test(path) ? [] : path))
  return result
}

function checkNothingIsLost(vault: Vault, was: State | undefined, now: Entry | undefined): void {
  if (was?.kind === 'skipped' || now?.kind === 'skipped')
    throw new Error('Installed packages and caches are not kept.')
  if (was?.kind === 'unkept') throw new Error('It was too large to keep, or could not be read.')
  if (now?.kind === 'unkept') throw new Error('It is now too large to keep, or cannot be read.')
  if (was && was.kind !== 'folder' && !vault.value('SELECT 1 FROM contents WHERE id = ?', was.content))
    throw new Error('Its copy made room for newer ones.')
}

/** Opens the way to the paths that an undo changes. */
class Folders {
  /** What each folder's mode must be in the end. */
  readonly modes = new Map<string, number>()

  /** Enters the path's folder, and gives its name there. Throws if it holds anything that the vault has not seen. */
  reach(path: string, seen: Entry | undefined): string | Buffer {
    this.open(dirname(path))
    const name = onDisk(basename(path))
    const stats = lstatSync(name, { throwIfNoEntry: false })
    if (!stats || (stats.isDirectory() && seen?.kind === 'folder')) return name
    if (seen && isAsSeen({ ...seen, changed: stats.ctimeMs }, stats)) return name
    throw new Error('It changed during the undo.')
  }

  /** Enters the folder, which is made if it is missing, and is writable for the time being. */
  open(folder: string): void {
    try {
      enter(folder)
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error
      this.open(dirname(folder))
      mkdirSync(basename(folder))
      enter(folder)
    }
    const { mode } = lstatSync('.')
    if (mode & OWNER_WRITES) return
    chmodSync('.', mode | OWNER_WRITES)
    this.modes.set(folder, mode)
  }
}

/** The file gets the present time, as from git, so that build tools see that it has changed. */
function putBack(vault: Vault, { kind, mode, content }: State, name: string | Buffer): void {
  const draft = `.interlock-${randomBytes(8).toString('hex')}`
  const pieces = vault.piecesOf(content as number)
  try {
    if (kind === 'link') symlinkSync(Buffer.concat([...pieces]), draft)
    else {
      const file = openSync(draft, 'wx', 0o600)
      try {
        for (const piece of pieces) writeFileSync(file, piece)
        fchmodSync(file, mode)
      } finally {
        closeSync(file)
      }
    }
    renameSync(draft, name)
  } catch (error) {
    rmSync(draft, { force: true })
    throw error
  }
}
