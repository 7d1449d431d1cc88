// Looks at files for the sandbox's sake. What cannot be looked at is not thereby missing: a command can close a
// folder, and open it again from the next sandbox.
import { isUtf8 } from 'node:buffer'
import { accessSync, constants, type Dirent, lstatSync, readdirSync, realpathSync, type Stats } from 'node:fs'
import { dirname } from 'node:path'
import { codeOf, InterlockError } from '../base/errors.js'
import { realPath } from '../deployment/real-path.js'
import { entryAt, foldersAbove, isFolder } from './paths.js'

/** Nothing is there, macOS keeps it from every program of ours, or its mount is dead. */
const OUT_OF_REACH = 'ENOENT ENOTDIR ELOOP ENAMETOOLONG EPERM ENOTCONN EHOSTDOWN ESTALE ENODEV'.split(' ')
const LISTS_AND_ENTERS = constants.R_OK | constants.X_OK
const LOST_BYTE = '\ufffd'

export const isOwn = ({ uid }: Stats) => uid === process.getuid?.()

/** In a name that is not UTF-8, each byte beyond ASCII is written as NUL and two hexadecimal digits. */
export const isUnnamed = (path: string) => path.includes('\0')

export const shown = (path: string) => path.replaceAll('\0', '%')

export const onDisk = (path: string): string | Buffer =>
  isUnnamed(path)
    ? Buffer.concat(path.split(/\0(..)/).map((part, at) => Buffer.from(part, at % 2 ? 'hex' : 'utf8')))
    : path

export const upToUnnamed = (path: string) => path.replace(/(\0[^/]*).*/s, '$1')

export const nameOf = (bytes: Buffer) =>
  isUtf8(bytes)
    ? bytes.toString()
    : bytes.toString('latin1').replace(/[\x80-\xff]/g, (byte) => `\0${byte.charCodeAt(0).toString(16)}`)

export function leadsToUnnamed(path: string): boolean {
  try {
    return !isUtf8(realpathSync.native(path, 'buffer'))
  } catch {
    return false
  }
}

export const unnamedError = (path: string) =>
  new InterlockError(
    'refused',
    `${shown(path)} leads to a secret, a start-up file or a repository, which cannot be guarded under a name that is not UTF-8. Ask the user to rename it.`,
  )

/** Where the path leads, as far as it can be followed. */
export function followed(path: string): string {
  try {
    return realPath(path)
  } catch {
    return path
  }
}

export function entriesIn(folder: string): Dirent[] {
  const entries = readdirSync(onDisk(folder), { withFileTypes: true })
  if (!entries.some(({ name }) => name.includes(LOST_BYTE))) return entries
  return readdirSync(onDisk(folder), { withFileTypes: true, encoding: 'buffer' }).map(
    (entry) => Object.assign(entry as unknown as Dirent, { name: nameOf(entry.name) }) as Dirent,
  )
}

export function mayUse(folder: string, bits: number): boolean {
  try {
    accessSync(onDisk(folder), bits)
    return true
  } catch {
    return false
  }
}

/** Whether the entry is another user's, and its mode keeps these permissions from a command. */
export function withholds(entry: Stats, bits: number): boolean {
  const mode = process.getgroups?.().includes(entry.gid) ? entry.mode >> 3 : entry.mode
  return !isOwn(entry) && (mode & bits) !== bits
}

/** Whether the way to the path ends at another user's folder, which no command can open. */
export function isClosedByOthers(path: string): boolean {
  const real = followed(path)
  const entry = [real, ...foldersAbove(real)].map(entryAt).find(Boolean)
  return entry !== undefined && withholds(entry, LISTS_AND_ENTERS)
}

export const isOutOfReach = (error: unknown) => OUT_OF_REACH.includes(codeOf(error))

export const unseenText = (path: string, error: unknown) =>
  `${shown(followed(path))} cannot be looked at (${codeOf(error)}), so what is there cannot be guarded.`

/** Undefined only where commands would find nothing either. */
function surely<Seen>(path: string, look: (path: string) => Seen): Seen | undefined {
  try {
    return look(path)
  } catch (error) {
    if (
      isOutOfReach(error) ||
      (codeOf(error) === 'EACCES' && isClosedByOthers(path) && !mayUse(path, constants.X_OK))
    )
      return undefined
    throw new InterlockError('refused', unseenText(path, error))
  }
}

export const sureEntryAt = (path: string) =>
  surely(path, () => lstatSync(onDisk(path), { throwIfNoEntry: false }))

export const sureRealPath = (path: string) => surely(path, (each) => realpathSync.native(each))

export const pathsIn = (folder: string): string[] =>
  (surely(folder, (each) => readdirSync(each)) ?? []).map((name) => `${folder}/${name}`)

/** As `pathsIn`, but a closed folder counts as empty. */
export const openPathsIn = (folder: string) => (mayUse(folder, LISTS_AND_ENTERS) ? pathsIn(folder) : [])

/** False for a folder that cannot be looked into, or that has left with its parent, since it may hold anything. */
export function isEmptyOrGone(folder: string): boolean {
  try {
    return lstatSync(folder).isDirectory() && readdirSync(folder).length === 0
  } catch (error) {
    return codeOf(error) === 'ENOENT' && isFolder(dirname(folder))
  }
}
