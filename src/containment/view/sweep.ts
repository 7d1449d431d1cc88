// A mount can guard only a file that exists. So a start-up file that appears while contained code runs is renamed,
// and nothing obeys it until a person has agreed. A file that is replaced from outside loses its mount, and contained
// code may have written it since, so an unknown text there is renamed too and the earlier one put back.
import { randomInt } from 'node:crypto'
import { readlinkSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, normalize, resolve } from 'node:path'
import { InterlockError, messageOf } from '../../base/errors.js'
import { bytesOf, gitFoldersOf, realOrNothing, type Setting } from '../git.js'
import { followed, isUnnamed, onDisk, pathsIn, shown, upToUnnamed } from '../listing.js'
import {
  entryAt,
  exists,
  foldersAbove,
  isFolder,
  isPlaceholder,
  isWithin,
  isWithinAny,
  OWNER_LISTS,
  reopen,
  TICK_MS,
  versionOf,
} from '../paths.js'
import { isInert, isInertChange, isOfAClone, settingsOf } from './git-settings.js'
import type { KnownTexts } from './known-texts.js'
import { checkoutAt, courseOf, keptAt, type Repository, Submodules } from './repositories.js'
import type { PathRules } from './rules.js'
import type { Look } from './survey.js'
import type { View } from './view.js'

const SET_ASIDE = /\.set-aside(?:-\d+)?$/

const MAX_NAME_BYTES = 200
const OWNER_WRITES = 0o200
/** Those that the survey does not reach, as in `node_modules`. */
const MAX_UNLISTED_SUBMODULES = 1000

/** Returns the new name. */
export function setAside(path: string): string | undefined {
  // A link on the way could lead the rename out of the project.
  if (realOrNothing(dirname(path)) !== dirname(path) || !entryAt(onDisk(path))) return undefined
  // A command must not be able to make the rename fail.
  const stem = Buffer.byteLength(basename(path)) > MAX_NAME_BYTES ? `${dirname(path)}/long-name` : shown(path)
  const aside = `${stem}.set-aside${exists(`${stem}.set-aside`) ? `-${randomInt(2 ** 40)}` : ''}`
  reopen(dirname(path), OWNER_WRITES)
  renameSync(onDisk(path), aside)
  return aside
}

export interface Removed {
  path: string
  /** Whether the text that it had before is back in its place. */
  isPutBack: boolean
}

/** Knows which start-up files are the person's, from one start of a sandbox on. */
export class Sweep {
  /** Contained code did not run before this time, so what has not changed since is the person's. */
  notBefore = 0
  /** Versions of files that no mount covers, and that may stay as they are. */
  readonly #accepted = new Map<string, string>()
  /** What the obeyed files that have a mount of their own held at the start. */
  readonly #earlier = new Map<string, { bytes: Buffer; mode: number }>()
  /** Obeyed paths at which nothing was, to put a mount on. */
  readonly #missing: string[] = []
  readonly #links = new Map<string, string>()
  readonly #submodules = new Submodules()
  readonly #firstControls = new Set<string>()
  /** Of the doubtful pointers that were there at the start. */
  readonly #courses = new Map<string, string>()

  private constructor(
    private readonly roots: string[],
    private readonly writable: string[],
    private covered: string[],
    private readonly first: Look,
    private readonly rules: PathRules,
    private readonly known: KnownTexts,
    private readonly expected: readonly string[],
  ) {}

  static async from(
    { look: first, roots, walls, guarded, obeyed }: View,
    rules: PathRules,
    known: KnownTexts,
    expected: readonly string[],
  ) {
    const { writable } = walls
    const covered = walls.frozen.filter((path) => exists(path) && linkAt(path) === undefined)
    covered.push(...walls.standIns.map(({ realPath }) => realPath))
    const sweep = new Sweep(roots, writable, covered, first, rules, known, expected)
    for (const path of obeyed) {
      const [entry, bytes] = [entryAt(path), bytesOf(path)]
      if (!entry) sweep.#missing.push(path)
      else if (bytes && covered.includes(path)) sweep.#earlier.set(path, { bytes, mode: entry.mode })
    }
    for (const path of guarded.flatMap((each) => [each, ...foldersAbove(each)]))
      if (entryAt(path)?.isSymbolicLink() && isWithinAny(path, writable))
        sweep.#links.set(path, readlinkSync(path))
    await sweep.#accept(first)
    if (first.failure) throw new InterlockError('refused', first.failure)
    return sweep
  }

  /** Whether contained code can make or change the file. */
  canWrite(path: string): boolean {
    return !isWithinAny(path, this.covered) && isWithinAny(path, this.writable)
  }

  isMounted(path: string): boolean {
    return this.covered.includes(path)
  }

  /** Takes note that these paths have lost their mounts. */
  uncover(paths: readonly string[]): void {
    this.covered = this.covered.filter((path) => !paths.includes(path))
  }

  /** Sets aside what contained code may have made. Until `isOver`, a generator may be at work. */
  async clear(look: Look, { isOver, isBusy }: { isOver: boolean; isBusy: boolean }): Promise<Removed[]> {
    const removed: Removed[] = []
    // Whatever fails, the rest is still swept, since the next sandbox takes what it finds for the person's.
    let failure: unknown
    const remove = (path: string) => {
      try {
        const earlier = this.#earlier.get(path)
        if (!setAside(path)) return
        removed.push({ path: shown(path), isPutBack: earlier !== undefined })
        if (earlier) writeFileSync(path, earlier.bytes, { flag: 'wx', mode: earlier.mode })
      } catch (error) {
        failure = error
      }
    }
    const judged = new Set<string>()
    const judge = async (path: string, mayStay: () => Promise<boolean>) => {
      if (judged.has(path)) return
      judged.add(path)
      const [version, entry] = [versionOf(path), entryAt(path)]
      // Whoever has just made it has yet to write it.
      if (!entry || (isBusy && entry.isFile() && entry.size === 0)) return
      // A second write within the clock's tick would leave the version as it is.
      const isSettled = Date.now() - entry.ctimeMs > TICK_MS
      // No mount would guard the file under a second name.
      const hasOneName = entry.nlink === 1
      const stays =
        isWithinAny(path, this.expected) || (hasOneName && (this.#isAsBefore(path) || (await mayStay())))
      if (!stays) remove(path)
      else if (isSettled) this.#accepted.set(path, version)
    }
    for (const [path, target] of this.#links) {
      if (linkAt(path) === target || isWithinAny(path, this.expected) || !exists(dirname(path))) continue
      remove(path)
      try {
        reopen(dirname(path), OWNER_WRITES)
        if (realOrNothing(dirname(path)) === dirname(path)) symlinkSync(target, path)
      } catch (error) {
        failure = error
      }
    }
    // Repositories come first, since git is asked about the rest.
    const check = async (folder: string, repositoryAt: (folder: string) => Repository, isListed = true) => {
      const files = this.#controlFiles(repositoryAt(folder), look)
      for (const path of files.filter((each) => this.#isNew(each)))
        await judge(path, () => this.#isHarmlessControl(path, folder))
      if (!files.some((path) => this.#isSmuggled(path))) return
      // A pointer may just have been set aside, and git then looks elsewhere.
      const repository = repositoryAt(folder)
      const { entrance } = repository
      if (this.#firstControls.has(`${entrance}/config`) || (isListed && !this.#isNew(entrance))) return
      for (const path of this.#controlFiles(repository, look).filter((each) => this.#isSmuggled(each)))
        if (!(await this.#isHarmlessControl(path, folder))) remove(entrance)
    }
    const checkouts = new Set(look.checkouts)
    const listedCount = checkouts.size
    let count = 0
    for (const checkout of checkouts) {
      await check(checkout, checkoutAt, count++ < listedCount)
      for (const path of await this.#submodulesOf(checkout, look)) {
        const unchecked = isUnnamed(path) ? upToUnnamed(path) : `${path}/.git`
        if (checkouts.has(path) || !entryAt(onDisk(unchecked))) continue
        if (!isUnnamed(path) && checkouts.size < listedCount + MAX_UNLISTED_SUBMODULES) checkouts.add(path)
        else if (this.canWrite(unchecked)) remove(unchecked)
      }
    }
    for (const folder of look.gitFolders) await check(folder, keptAt)
    // These were real paths, so a link on the way to one is new.
    for (const path of this.#missing.flatMap(foldersAbove))
      if (this.canWrite(path) && linkAt(path) !== undefined && !isWithinAny(path, this.expected)) remove(path)
    const named = [
      ...this.#earlier.keys(),
      ...this.#missing.flatMap((path) => (isFolder(path) ? this.#pathsIn(path, look) : path)),
    ]
    for (const path of named.filter((each) => this.#isNew(each))) await judge(path, () => this.#isKnown(path))
    for (const path of look.startUpFiles.filter((each) => this.#isNew(each))) {
      const made = foldersAbove(path).filter(
        (each) => look.folders.has(each) && !this.first.folders.has(each),
      )
      // A new project has start-up files of its own, and a generator writes them before it runs `git init`.
      const isNewProject = (folder: string) =>
        !isOver || (look.checkouts.includes(folder) && exists(`${folder}/.git`))
      if (made.some((folder) => !this.#isForSettings(folder) && isNewProject(folder))) continue
      await judge(path, () => this.#isKnown(path))
    }
    if (failure) throw failure
    return removed
  }

  #isAsBefore(path: string): boolean {
    const bytes = bytesOf(path)
    return bytes !== undefined && this.#earlier.get(path)?.bytes.equals(bytes) === true
  }

  /** People often edit their instructions beside a job, and a changed text counts as untrusted when it is loaded. */
  async #isKnown(path: string): Promise<boolean> {
    const isEdited = this.#earlier.has(path) && entryAt(path)?.isFile() && this.rules.isInstruction(path)
    return isEdited || this.known.has(path)
  }

  /** Such a folder, as `.vscode` or `.github/workflows`, speaks for the project around it. */
  #isForSettings(folder: string): boolean {
    return folder.includes('/.', this.roots.find((root) => isWithin(folder, root))?.length)
  }

  #isNew(path: string): boolean {
    if (!this.canWrite(path) || SET_ASIDE.test(path)) return false
    const hasChanged = (each: string) => (entryAt(each)?.ctimeMs ?? 0) >= this.notBefore
    return (
      exists(path) &&
      (!isPlaceholder(path) || this.#earlier.has(path)) &&
      this.#accepted.get(path) !== versionOf(path) &&
      !this.#links.has(path) &&
      [path, ...foldersAbove(path)].some(hasChanged)
    )
  }

  /** Takes what is there at the start for the person's. */
  async #accept(look: Look): Promise<void> {
    const submodules = await Promise.all(look.checkouts.map((checkout) => this.#submodulesOf(checkout, look)))
    const repositories = [
      ...[...look.checkouts, ...submodules.flat()].map(checkoutAt),
      ...look.gitFolders.map(keptAt),
    ]
    for (const { controls, doubtful } of repositories) {
      for (const path of controls) this.#firstControls.add(path)
      for (const path of doubtful) this.#courses.set(path, courseOf(path))
    }
    for (const path of [
      ...repositories.flatMap((each) => this.#controlFiles(each, look)),
      ...look.startUpFiles,
    ])
      this.#accepted.set(path, versionOf(path))
  }

  /** Whether a mount keeps it from being swept, though git did not obey it at the start. An earlier command may have planted it. */
  #isSmuggled(path: string): boolean {
    const wasObeyed = this.#firstControls.has(path) || this.#firstControls.has(dirname(path))
    return !wasObeyed && isWithinAny(path, this.writable) && !this.canWrite(path) && exists(path)
  }

  #controlFiles({ controls, doubtful }: Repository, look: Look): string[] {
    const isHook = (path: string) => !path.endsWith('.sample')
    const filesAt = (path: string) =>
      path.endsWith('/hooks') && isFolder(path) ? this.#pathsIn(path, look).filter(isHook) : path
    return [
      ...doubtful.filter((path) => this.#courses.get(path) !== courseOf(path)),
      ...controls.flatMap(filesAt),
    ]
  }

  /** Git runs the hooks in a folder that it cannot list. Nothing is set aside through a link. */
  #pathsIn(folder: string, look: Look): string[] {
    if (followed(folder) !== folder || !isWithinAny(folder, this.writable)) return []
    try {
      reopen(folder, OWNER_LISTS)
      return pathsIn(folder)
    } catch (error) {
      look.failure ??= messageOf(error)
      return []
    }
  }

  async #isHarmlessControl(path: string, checkout: string): Promise<boolean> {
    const text = /\/config(?:\.worktree)?$/.test(path) ? bytesOf(path)?.toString() : undefined
    const earlier = this.#earlier.get(path)?.bytes.toString()
    if (earlier !== undefined && text !== undefined) return isInertChange(earlier, text)
    const settings = text === undefined ? undefined : await settingsOf(text)
    // The remotes of the project itself say where a push needs no question.
    const isClone = !this.roots.includes(checkout)
    const isOwnCheckout = ([key, value]: Setting) =>
      key === 'core.worktree' &&
      normalize(value) === value &&
      this.#isCheckoutOf(dirname(path), resolve(dirname(path), value))
    const isHarmless = (each: Setting) => isClone && (isOfAClone(each) || isOwnCheckout(each))
    return settings?.every((each) => isInert(each, settings) || isHarmless(each)) ?? false
  }

  /** As a submodule's folder is, and points back. */
  #isCheckoutOf(gitFolder: string, folder: string): boolean {
    const isInner = isWithinAny(dirname(folder), this.roots) && followed(folder) === folder
    return isInner && this.canWrite(folder) && gitFoldersOf(folder)[0]?.own === gitFolder
  }

  #submodulesOf(checkout: string, look: Look): Promise<string[]> {
    return this.#submodules.of(checkout).catch((error) => {
      look.failure ??= messageOf(error)
      return []
    })
  }
}

const linkAt = (path: string) => (entryAt(path)?.isSymbolicLink() ? readlinkSync(path) : undefined)
