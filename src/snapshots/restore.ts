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
import { messageOf } from '../base/errors.js'
import { type Change, GIT_NOTES } from './changes.js'
import { codeOf, enter, isWithin, onDisk } from './places.js'
import { isAsSeen, type Work } from './scan.js'
import { type Entry, isSame, type State, type Vault } from './vault.js'

const OWNER_ONLY = 0o700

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
      if (codeOf(error)?.startsWith('SQLITE')) throw error
      const isInUse = codeOf(error) === 'ENOTEMPTY'
      failed.add(path)
      result.left.push({ path, why: isInUse ? 'It holds files that the undo leaves.' : messageOf(error) })
    }
  }
  const steps = changes
    .map((change) => ({ ...change, now: vault.entryAt(change.path) }))
    .filter(({ path, was, now }) => !isSame(was, now) && !guarded.some((each) => isWithin(path, each)))
  const deepestFirst = steps.toReversed()

  for (const { path, was, now } of steps) {
    yield attempt(path, () => {
      checkNothingIsLost(vault, was, now)
      // A folder that the call made read-only must take entries again.
      if (now?.kind === 'folder') setMode(path, now.mode | OWNER_ONLY)
    })
  }
  for (const { path, was, now } of deepestFirst) {
    if (!now || (was && (was.kind === 'folder') === (now.kind === 'folder'))) continue
    yield attempt(path, () => {
      const name = reach(path, now)
      if (now.kind === 'folder') rmdirSync(name)
      else unlinkSync(name)
      if (!was && now.kind !== 'folder') result.removed++
    })
  }
  for (const { path, was, now } of steps) {
    if (!was) continue
    yield attempt(path, () => {
      if (was.kind === 'folder') return enterMaking(path)
      putBack(vault, was, reach(path, now))
      result.restored++
    })
  }
  for (const { path, was } of deepestFirst)
    if (was?.kind === 'folder') yield attempt(path, () => setMode(path, was.mode))

  result.overwritten = steps
    .filter(({ path, is, now }) => now && now.kind !== 'folder' && !isSame(is, now) && !failed.has(path))
    .flatMap(({ path }) => (GIT_NOTES.test(path) ? [] : path))
  return result
}

function checkNothingIsLost(vault: Vault, was: State | undefined, now: Entry | undefined): void {
  if (was?.kind === 'skipped' || now?.kind === 'skipped')
    throw new Error('Installed packages and caches are not kept.')
  if (was?.kind === 'unkept') throw new Error('It was too large to keep, or could not be read.')
  if (now?.kind === 'unkept') throw new Error('What it holds now cannot be kept, and would be lost.')
  if (was && was.kind !== 'folder' && !vault.value('SELECT 1 FROM contents WHERE id = ?', was.content))
    throw new Error('Its copy made room for newer ones.')
}

/** Enters the path's folder, and gives its name there. Throws if it holds anything that the vault has not seen. */
function reach(path: string, seen: Entry | undefined): string | Buffer {
  enterMaking(dirname(path))
  const name = onDisk(basename(path))
  const stats = lstatSync(name, { throwIfNoEntry: false })
  if (!stats || (stats.isDirectory() && seen?.kind === 'folder')) return name
  if (seen && isAsSeen({ ...seen, changed: stats.ctimeMs }, stats)) return name
  throw new Error('It changed during the undo.')
}

function enterMaking(folder: string): void {
  try {
    enter(folder)
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error
    enterMaking(dirname(folder))
    mkdirSync(basename(folder))
    enter(folder)
  }
}

function setMode(folder: string, mode: number): void {
  enter(folder)
  chmodSync('.', mode)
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
