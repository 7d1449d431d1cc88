import { basename, dirname, join } from 'node:path'
import { isSame, type State, type Vault, type Version } from './vault.js'

const ALIVE = 'born <= @tick AND (died IS NULL OR died > @tick)'
export const GIT_STORE = /[\\/]\.git[\\/](?:modules[\\/].+[\\/])?(?:objects|lfs)[\\/]/
/** Git rewrites these when it only looks, as in `git status`. */
export const GIT_NOTES = /[\\/]\.git[\\/](?:.+[\\/])?(?:index|FETCH_HEAD)$/

export interface Change {
  path: string
  was?: State
  is?: State
}

export const byPath = (one: Change, other: Change) => (one.path < other.path ? -1 : 1)
const pathOf = ({ folder, name }: Version) => join(folder, name)
const isOpaque = (state?: State) => state?.kind === 'skipped' || state?.kind === 'unkept'

/** How the roots differed between two ticks, each folder before what it holds. */
export function changesBetween(vault: Vault, roots: string[], before: number, after: number): Change[] {
  const changes = new Map<string, Change>()
  const add = (side: 'was' | 'is', condition: string) => {
    for (const version of vault.all<Version>(`SELECT * FROM versions WHERE ${condition}`, {
      before,
      after,
    })) {
      const path = pathOf(version)
      changes.set(path, { ...changes.get(path), path, [side]: version })
    }
  }
  add('was', 'died > @before AND died <= @after AND +born <= @before')
  add('is', 'born > @before AND born <= @after AND (died IS NULL OR +died > @after)')

  const isRoot = new Set(roots)
  const seen = new Map<string, boolean>()
  // What a folder held is known only if every folder on the way to it was read.
  const wasSeenInto = (folder: string): boolean => {
    if (!seen.has(folder)) {
      const isReached = isRoot.has(folder) || (dirname(folder) !== folder && wasSeenInto(dirname(folder)))
      seen.set(folder, isReached && !isOpaque(versionAt(vault, folder, before)))
    }
    return seen.get(folder) as boolean
  }
  return [...changes.values()]
    .filter(({ path, was, is }) => !isSame(was, is) && (isRoot.has(path) || wasSeenInto(dirname(path))))
    .sort(byPath)
}

function versionAt(vault: Vault, path: string, tick: number): Version | undefined {
  const sql = `SELECT * FROM versions WHERE folder = ? AND name = ? AND ${ALIVE}`
  return vault.all<Version>(sql, dirname(path), basename(path), { tick })[0]
}

/** Whether a person would call it a change to files. */
export const isNoticeable = ({ path, was, is }: Change) =>
  was
    ? !GIT_NOTES.test(path) && !isOpaque(was)
    : !GIT_NOTES.test(path) && !GIT_STORE.test(path) && !isOpaque(is)
