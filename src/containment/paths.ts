import { chmodSync, closeSync, constants, lchmodSync, openSync, readlinkSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { entryAt, realPath } from '../deployment/real-path.js'

export { entryAt }

export const isWithin = (path: string, folder: string) =>
  folder === '/' || path === folder || path.startsWith(`${folder}/`)

export const isWithinAny = (path: string, folders: readonly string[]) =>
  folders.some((folder) => isWithin(path, folder))

/** Nearest first. */
export const foldersAbove = (path: string): string[] =>
  path === dirname(path) ? [] : [dirname(path), ...foldersAbove(dirname(path))]

export const isFolder = (path: string) => entryAt(path)?.isDirectory() === true
export const isLink = (path: string) => entryAt(path)?.isSymbolicLink() === true
/** Claude Code's own sandbox puts these in a project for the length of each command. Nothing obeys an empty file. */
export function isPlaceholder(path: string): boolean {
  const entry = entryAt(path)
  return entry?.isFile() === true && entry.size === 0 && (entry.mode & 0o222) === 0
}

export const realPaths = (paths: readonly string[]) => [
  ...new Set(paths.map((path) => realPath(resolve(path)))),
]

export const exists = (path: string) => entryAt(path) !== undefined

/** A file's times come from a coarser clock, which can lag by this much. */
export const TICK_MS = 10

/** Changes whenever the entry does. No program can set the time of a change. */
export function versionOf(path: string): string {
  const entry = entryAt(path)
  return entry ? `${entry.ino} ${entry.ctimeMs}` : ''
}

/** Linux's flag for opening a path that one may not read. */
const O_PATH = 0o10000000

export const OWNER_LISTS = 0o500

/** Gives a folder's owner these permissions back. A link that takes the folder's place meanwhile is not followed. */
export function reopen(folder: string, bits: number): void {
  const entry = entryAt(folder)
  if (!entry?.isDirectory() || entry.uid !== process.getuid?.() || (entry.mode & bits) === bits) return
  const mode = (entry.mode & 0o7777) | bits
  if (process.platform !== 'linux') {
    lchmodSync(folder, mode)
    return
  }
  let fd: number
  try {
    fd = openSync(folder, O_PATH | constants.O_DIRECTORY)
  } catch {
    // It has just gone, or been closed from above. Whoever wanted to look into it will find that out.
    return
  }
  try {
    if (readlinkSync(`/proc/self/fd/${fd}`) === folder) chmodSync(`/proc/self/fd/${fd}`, mode)
  } finally {
    closeSync(fd)
  }
}
