// Looks at files for the sandbox's sake. What cannot be looked at is not thereby missing: a command can close a
// folder, and open it again from the next sandbox.
import { isUtf8 } from 'node:buffer'
import { accessSync, constants, type Dirent, lstatSync, readdirSync, type Stats } from 'node:fs'
import { dirname } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { realPath } from '../deployment/real-path.js'
import { entryAt, foldersAbove, isFolder, OWNER_LISTS, reopen } from './paths.js'

/** Nothing is there, macOS keeps it from every program of ours, or its mount is dead. */
const OUT_OF_REACH = 'ENOENT ENOTDIR ELOOP ENAMETOOLONG EPERM ENOTCONN EHOSTDOWN ESTALE ENODEV'.split(' ')
const LISTS_AND_ENTERS = 0o5
const LOST_BYTE = '\ufffd'

export const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? ''

export const isOwn = ({ uid }: Stats) => uid === process.getuid?.()

/** In a name that is not UTF-8, each byte beyond ASCII is written as NUL and two hexadecimal digits. */
export const isUnnamed = (path: string) => path.includes('\0')

export const shown = (path: string) => path.replaceAll('\0', '%')

export const onDisk = (path: string): string | Buffer =>
  isUnnamed(path)
    ? Buffer.concat(path.split(/\0(..)/).map((part, at) => Buffer.from(part, at % 2 ? 'hex' : 'utf8')))
    : path

const nameOf = (bytes: Buffer) =>
  isUtf8(bytes)
    ? bytes.toString()
    : bytes.toString('latin1').replace(/[\x80-\xff]/g, (byte) => `\0${byte.charCodeAt(0).toString(16)}`)

export function entriesIn(folder: string): Dirent[] {
  const entries = readdirSync(onDisk(folder), { withFileTypes: true })
  if (!entries.some(({ name }) => name.includes(LOST_BYTE))) return entries
  return readdirSync(onDisk(folder), { withFileTypes: true, encoding: 'buffer' }).map(
    (entry) => Object.assign(entry as unknown as Dirent, { name: nameOf(entry.name) }) as Dirent,
  )
}

/** The entries that a path may lead through, when bytes of it were lost in decoding. */
export function unnamedOn(path: string): string[] {
  if (!path.includes(LOST_BYTE)) return []
  const folder = dirname(path.slice(0, path.indexOf(LOST_BYTE) + 1))
  reopen(folder, OWNER_LISTS)
  return (surely(folder, entriesIn) ?? []).map(({ name }) => `${folder}/${name}`).filter(isUnnamed)
}

export function canEnter(folder: string): boolean {
  try {
    accessSync(onDisk(folder), constants.X_OK)
    return true
  } catch {
    return false
  }
}

/** Whether the way to the path ends at another user's folder, which no command can open. */
export function isClosedByOthers(path: string): boolean {
  const real = realPath(path)
  const entry = [real, ...foldersAbove(real)].map(entryAt).find(Boolean)
  if (!entry || isOwn(entry)) return false
  const mode = process.getgroups?.().includes(entry.gid) ? entry.mode >> 3 : entry.mode
  return (mode & LISTS_AND_ENTERS) !== LISTS_AND_ENTERS
}

export const isOutOfReach = (error: unknown) => OUT_OF_REACH.includes(codeOf(error))

export const unseenText = (path: string, error: unknown) =>
  `${shown(path)} cannot be looked at (${codeOf(error)}), so what is there cannot be guarded.`

/** Undefined only where commands would find nothing either. */
export function surely<Seen>(path: string, look: (path: string) => Seen): Seen | undefined {
  try {
    return look(path)
  } catch (error) {
    if (isOutOfReach(error) || (codeOf(error) === 'EACCES' && isClosedByOthers(path) && !canEnter(path)))
      return undefined
    throw new InterlockError('refused', unseenText(path, error))
  }
}

export const sureEntryAt = (path: string) =>
  surely(path, () => lstatSync(onDisk(path), { throwIfNoEntry: false }))

export const pathsIn = (folder: string): string[] =>
  (surely(folder, (each) => readdirSync(each)) ?? []).map((name) => `${folder}/${name}`)

/** False for a folder that cannot be looked into, or that has left with its parent, since it may hold anything. */
export function isEmptyOrGone(folder: string): boolean {
  try {
    return lstatSync(folder).isDirectory() && readdirSync(folder).length === 0
  } catch (error) {
    return codeOf(error) === 'ENOENT' && isFolder(dirname(folder))
  }
}
