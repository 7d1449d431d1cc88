import { constants, type Dirent, lstatSync } from 'node:fs'
import { dirname } from 'node:path'
import { setImmediate as letOthersRun } from 'node:timers/promises'
import { codeOf } from '../../base/errors.js'
import {
  entriesIn,
  isClosedByOthers,
  isOutOfReach,
  isOwn,
  isUnnamed,
  mayUse,
  onDisk,
  unseenText,
  upToUnnamed,
  withholds,
} from '../listing.js'
import { entryAt, foldersAbove, isFolder, OWNER_LISTS, reopen } from '../paths.js'
import { holdsFor, type PathRules, seenFrom } from './rules.js'

/** A change within the file system's tick of a listing would leave the folder's time as it was. */
const TICK_MS = 2000
const REST_MS = 10_000
const SLICE_MS = 10
const KEPT_BY_GIT = /\/\.git\/(?:modules|worktrees)(?:\/|$)/
const GIT_DATA = /^(?:objects|refs|logs|hooks|lfs|rr-cache)$/
const MAX_REMEMBERED_FOLDERS = 400_000
/** These say nothing of the folder. */
const EXHAUSTED = ['EMFILE', 'ENFILE', 'ENOMEM']
/** Root can look where its sandbox can neither read nor mount. */
const SEES_MORE_THAN_SANDBOX = process.platform === 'linux' && process.getuid?.() === 0

/** What needs guarding in some folders. */
export interface Found {
  secretFiles: string[]
  /** With those that commands could use, and that cannot be searched. */
  secretFolders: string[]
  /** With those in start-up folders, and links that could stand for such a folder. */
  startUpFiles: string[]
  startUpFolders: string[]
  /** Folders in which git would find a repository. */
  checkouts: string[]
  /** The git folders that those keep for submodules and worktrees, and links among them. */
  gitFolders: string[]
}

export interface Look extends Found {
  folders: Set<string>
  /** False when there were more folders than it might enter. */
  isWhole: boolean
  /** Entries that lead to something that needs guarding, and that no mount can cover: their names are not UTF-8. */
  unnamed: Set<string>
  /** Why a folder could not be searched. The others were, or a command could hide a file behind that one. */
  failure?: string
}

interface Listing {
  version: string
  seenAt: number
  folders: string[]
  found?: Found
}

export interface Reach {
  maxFolders: number
  /** Whether commands can write there, and so can close a folder to keep what is in it from being found. */
  isWritable?: boolean
  /** From this depth on, a listing serves for some seconds with no look at its folder. */
  restsFrom?: number
  enters?(folder: string, depth: number): boolean
}

const nothing = (): Found => ({
  ...{ secretFiles: [], secretFolders: [] },
  ...{ startUpFiles: [], startUpFolders: [], checkouts: [], gitFolders: [] },
})

function keptBy(dotGit: string): string[] {
  reopen(dotGit, OWNER_LISTS)
  return isFolder(dotGit) ? [`${dotGit}/modules`, `${dotGit}/worktrees`].filter(isFolder) : []
}

/** A submodule's name has slashes, and may be any word of git's own. */
function sortKept(
  folder: string,
  entries: Dirent[],
  listing: Listing,
  add: (kind: keyof Found, path: string) => void,
) {
  const isGitFolder = entries.some(
    (each) => !each.isDirectory() && /^(?:head|config|commondir)$/i.test(each.name),
  )
  if (isGitFolder) add('gitFolders', folder)
  for (const entry of entries) {
    const path = `${folder}/${entry.name}`
    const isData = isGitFolder && GIT_DATA.test(entry.name) && !entryAt(`${path}/config`)?.isFile()
    if (!isData && entry.isSymbolicLink()) add('gitFolders', path)
    if (!isData && entry.isDirectory()) listing.folders.push(path)
  }
}

/** Finds such files by name. A folder is listed again only when it has changed, so a look costs one `stat` for each. */
export class Survey {
  readonly #listings = new Map<string, Listing>()

  constructor(readonly rules: PathRules) {}

  /** Nearest first. */
  async look(roots: readonly string[], reach: Reach): Promise<Look> {
    if (this.#listings.size > MAX_REMEMBERED_FOLDERS) this.#listings.clear()
    const all: Look = { ...nothing(), folders: new Set(roots), isWhole: true, unnamed: new Set() }
    const queue = roots.map((path) => ({ path, depth: 0, seen: seenFrom(path, this.rules) }))
    let sliceEnd = performance.now() + SLICE_MS
    for (const { path, depth, seen } of queue) {
      const { folders, found } = this.#listOrFail(path, seen, depth, reach, all)
      const kept = reach.isWritable && found?.checkouts.length ? keptBy(`${path}/.git`) : []
      for (const kind of found ? (Object.keys(found) as (keyof Found)[]) : [])
        for (const each of (found as Found)[kind])
          if (!isUnnamed(each)) all[kind].push(each)
          else if (reach.isWritable) all.unnamed.add(upToUnnamed(each))
          else if (kind.startsWith('secret')) all.secretFolders.push(dirname(upToUnnamed(each)))
      for (const folder of kept.length > 0 ? [...folders, ...kept] : folders) {
        if (all.folders.has(folder) || reach.enters?.(folder, depth + 1) === false) continue
        all.isWhole &&= queue.length < reach.maxFolders
        if (!all.isWhole) break
        all.folders.add(folder)
        queue.push({ path: folder, depth: depth + 1, seen })
      }
      if (performance.now() < sliceEnd) continue
      await letOthersRun()
      sliceEnd = performance.now() + SLICE_MS
    }
    return all
  }

  #listOrFail(
    folder: string,
    seen: (path: string) => string,
    depth: number,
    reach: Reach,
    look: Look,
  ): Pick<Listing, 'folders' | 'found'> {
    for (let isAgain = false; ; isAgain = true) {
      try {
        return this.#list(folder, seen, depth, reach)
      } catch (error) {
        const isClosed = codeOf(error) === 'EACCES'
        if (isOutOfReach(error)) return { folders: [] }
        const isLasting = reach.isWritable
          ? isClosed && (isUnnamed(folder) || (depth > 0 && isClosedByOthers(folder)))
          : !EXHAUSTED.includes(codeOf(error))
        if (isLasting) {
          // Whoever knows the names in a folder can use them, and its owner can open it.
          const entry = entryAt(onDisk(folder))
          const isUsable = entry !== undefined && (isOwn(entry) || mayUse(folder, constants.X_OK))
          return { folders: [], found: { ...nothing(), secretFolders: isUsable ? [folder] : [] } }
        }
        if (!isClosed || isAgain) {
          look.failure ??= unseenText(folder, error)
          return { folders: [] }
        }
        for (const each of [folder, ...foldersAbove(folder).slice(0, depth)].reverse())
          reopen(each, OWNER_LISTS)
      }
    }
  }

  #list(
    folder: string,
    seen: (path: string) => string,
    depth: number,
    { restsFrom = Infinity }: Reach,
  ): Listing {
    const [known, seenAt] = [this.#listings.get(folder), Date.now()]
    if (depth >= restsFrom && known && seenAt - known.seenAt < REST_MS) return known
    const entry = lstatSync(onDisk(folder), { throwIfNoEntry: false })
    if (!entry?.isDirectory() || (SEES_MORE_THAN_SANDBOX && withholds(entry, constants.X_OK)))
      return { version: '', seenAt, folders: [] }
    const version = `${entry.ino} ${entry.ctimeMs} ${seen(folder).length}`
    if (known?.version === version) return Object.assign(known, { seenAt })
    const listing: Listing = { version: seenAt - entry.ctimeMs < TICK_MS ? '' : version, seenAt, folders: [] }
    const add = (kind: keyof Found, path: string) => {
      listing.found ??= nothing()
      listing.found[kind].push(path)
    }
    // By way of ".", a folder that can be listed and not entered fails too.
    const entries = entriesIn(`${folder}/.`)
    if (KEPT_BY_GIT.test(folder)) sortKept(folder, entries, listing, add)
    else for (const each of entries) this.#sort(folder, each, seen, listing, add)
    this.#listings.set(folder, listing)
    return listing
  }

  #sort(
    folder: string,
    entry: Dirent,
    seen: (path: string) => string,
    listing: Listing,
    add: (kind: keyof Found, path: string) => void,
  ): void {
    const { isSecret, startsUp, leadsToStartUp, isForeign } = this.rules
    const path = `${folder}/${entry.name}`
    const name = seen(path)
    if (/^\.git$/i.test(entry.name) || (/^head$/i.test(entry.name) && !entry.isDirectory())) {
      add('checkouts', folder)
    } else if (!entry.isDirectory()) {
      const standsForFolder = entry.isSymbolicLink() && (holdsFor(startsUp, name) || leadsToStartUp(name))
      // The folder above those worktrees is read-only already.
      if ((startsUp(name) || standsForFolder) && !name.includes('/.claude/worktrees/'))
        add('startUpFiles', path)
      if (isSecret(name)) add(holdsFor(isSecret, name) ? 'secretFolders' : 'secretFiles', path)
    } else if (holdsFor(isSecret, name)) {
      add('secretFolders', path)
    } else if (!holdsFor(isForeign, name)) {
      if (holdsFor(startsUp, name) && !holdsFor(startsUp, seen(folder))) add('startUpFolders', path)
      listing.folders.push(path)
    }
  }
}
