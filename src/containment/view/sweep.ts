// A mount can guard only a file that exists. So a start-up file that appears while contained code runs is renamed,
// and nothing obeys it until a person has agreed.
import { randomInt } from 'node:crypto'
import { readlinkSync, renameSync, symlinkSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { bytesOf, controlsOf, git, gitFoldersOf, realOrNothing } from '../git.js'
import {
  entryAt,
  exists,
  foldersAbove,
  isPlaceholder,
  isWithin,
  isWithinAny,
  pathsIn,
  reopen,
  versionOf,
} from '../paths.js'
import { isInert, isOfAClone, settingsOf } from './git-settings.js'
import type { KnownTexts } from './known-texts.js'
import type { Look } from './survey.js'
import type { View } from './view.js'

const SET_ASIDE = /\.set-aside(?:-\d+)?$/

const MAX_NAME_BYTES = 200
const OWNER_WRITES = 0o200
const MAX_CHECKOUTS = 1000

/** Returns the new name. */
export function setAside(path: string): string | undefined {
  // A link on the way could lead the rename out of the project.
  if (realOrNothing(dirname(path)) !== dirname(path) || !exists(path)) return undefined
  // A command must not be able to make the rename fail.
  const stem = Buffer.byteLength(basename(path)) > MAX_NAME_BYTES ? `${dirname(path)}/long-name` : path
  const aside = `${stem}.set-aside${exists(`${stem}.set-aside`) ? `-${randomInt(2 ** 40)}` : ''}`
  reopen(dirname(path), OWNER_WRITES)
  renameSync(path, aside)
  return aside
}

/** Knows which start-up files are the person's, from one start of a sandbox on. */
export class Sweep {
  /** Contained code did not run before this time, so what has not changed since is the person's. */
  notBefore = 0
  /** Versions of files that no mount covers, and that may stay as they are. */
  readonly #accepted = new Map<string, string>()
  readonly #links = new Map<string, string>()
  readonly #submodules = new Map<string, { version: string; paths: string[] }>()

  private constructor(
    private readonly roots: string[],
    private readonly writable: string[],
    private readonly covered: string[],
    private readonly first: Look,
    private readonly known: KnownTexts,
    private readonly expected: readonly string[],
  ) {}

  static async from(
    { look: first, roots, walls, guarded }: View,
    known: KnownTexts,
    expected: readonly string[],
  ) {
    const { writable } = walls
    const covered = walls.frozen.filter((path) => exists(path) && linkAt(path) === undefined)
    covered.push(...walls.standIns.map(({ realPath }) => realPath))
    const sweep = new Sweep(roots, writable, covered, first, known, expected)
    for (const path of guarded.flatMap((each) => [each, ...foldersAbove(each)]))
      if (entryAt(path)?.isSymbolicLink() && isWithinAny(path, writable))
        sweep.#links.set(path, readlinkSync(path))
    for (const path of await sweep.#uncovered(first)) sweep.#accepted.set(path, versionOf(path))
    return sweep
  }

  /** Whether contained code can make or change the file. */
  canWrite(path: string): boolean {
    return !isWithinAny(path, this.covered) && isWithinAny(path, this.writable)
  }

  isMounted(path: string): boolean {
    return this.covered.includes(path)
  }

  /** Sets aside what contained code may have made, and returns those paths. Until `isOver`, a generator may be at work. */
  async clear(look: Look, isOver: boolean): Promise<string[]> {
    const removed: string[] = []
    // Whatever fails, the rest is still swept, since the next sandbox takes what it finds for the person's.
    let failure: unknown
    const remove = (path: string) => {
      try {
        if (setAside(path)) removed.push(path)
      } catch (error) {
        failure = error
      }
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
    const checkouts = look.checkouts.slice()
    for (const checkout of checkouts) {
      for (const path of this.#controlFiles(checkout).filter((each) => this.#isNew(each))) {
        const version = versionOf(path)
        if (await this.#isHarmlessControl(path, checkout)) this.#accepted.set(path, version)
        else remove(path)
      }
      const more = (await this.#submodulesOf(checkout)).filter((each) => !checkouts.includes(each))
      if (checkouts.length <= MAX_CHECKOUTS) checkouts.push(...more)
      else failure = new Error(`There are over ${MAX_CHECKOUTS} repositories.`)
    }
    for (const path of look.startUpFiles.filter((each) => this.#isNew(each))) {
      const version = versionOf(path)
      const made = foldersAbove(path).filter(
        (each) => look.folders.has(each) && !this.first.folders.has(each),
      )
      // A new project has start-up files of its own, and a generator writes them before it runs `git init`.
      const isNewProject = (folder: string) =>
        !isOver || (look.checkouts.includes(folder) && exists(`${folder}/.git`))
      if (made.some((folder) => !this.#isForSettings(folder) && isNewProject(folder))) continue
      if (isWithinAny(path, this.expected) || (await this.known.has(path))) this.#accepted.set(path, version)
      else remove(path)
    }
    if (failure) throw failure
    return removed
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
      !isPlaceholder(path) &&
      this.#accepted.get(path) !== versionOf(path) &&
      !this.#links.has(path) &&
      [path, ...foldersAbove(path)].some(hasChanged)
    )
  }

  async #uncovered({ checkouts, startUpFiles }: Look): Promise<string[]> {
    const submodules = await Promise.all(checkouts.map((checkout) => this.#submodulesOf(checkout)))
    return [
      ...[...checkouts, ...submodules.flat()].flatMap((each) => this.#controlFiles(each)),
      ...startUpFiles,
    ]
  }

  #controlFiles(checkout: string): string[] {
    const isHook = (path: string) => !path.endsWith('.sample')
    return controlsOf(checkout).flatMap((path) =>
      path.endsWith('/hooks') && entryAt(path)?.isDirectory() ? pathsIn(path).filter(isHook) : path,
    )
  }

  async #isHarmlessControl(path: string, checkout: string): Promise<boolean> {
    if (isWithinAny(path, this.expected)) return true
    const text = /\/config(?:\.worktree)?$/.test(path) ? bytesOf(path)?.toString() : undefined
    const settings = text === undefined ? undefined : await settingsOf(text)
    // The remotes of the project itself say where a push needs no question.
    const isClone = !this.roots.includes(checkout)
    return settings?.every((each) => isInert(each, settings) || (isClone && isOfAClone(each))) ?? false
  }

  /** `git status` runs git in each of these, wherever they are. */
  async #submodulesOf(checkout: string): Promise<string[]> {
    const index = `${gitFoldersOf(checkout)[0]?.own}/index`
    const version = versionOf(index)
    if (version === '') return []
    let known = this.#submodules.get(checkout)
    if (known?.version !== version) {
      const listed = (await git(checkout, ['ls-files', '--stage', '-z'])) ?? ''
      const paths = Array.from(
        listed.matchAll(/(?:^|\0)160000 \S+ \d\t([^\0]+)/g),
        ([, name]) => `${checkout}/${name}`,
      )
      known = { version, paths }
      this.#submodules.set(checkout, known)
    }
    return known.paths
  }
}

const linkAt = (path: string) => (entryAt(path)?.isSymbolicLink() ? readlinkSync(path) : undefined)
