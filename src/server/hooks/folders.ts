import { posix } from 'node:path'
import type { Places } from '../../contracts/places.js'
import {
  foldersUpFrom,
  isTemporary,
  isWithin,
  mainRepositoryOf,
  repositoryAround,
  statOf,
  thisMachine,
} from './machine.js'

const WORKTREE_FOLDER = /^\.?(?:[\w.-]*worktrees?|wt)$/i

/** Tells a conversation's own folders from others, and says which folder a question about another should name. */
export class Folders {
  readonly #kept: string[]
  readonly #home = thisMachine.realPath(thisMachine.home)

  constructor(
    /** All that the policy, an endorsement or an earlier yes has made the person's own. */
    private readonly own: Places,
    /** Where the person started the conversation. */
    readonly start: string,
    /** The same as `own`, without what one conversation was given. */
    private readonly lasting: Places,
    private readonly programsSince = Infinity,
  ) {
    this.#kept = own.all.flatMap(({ kind, text }) => (kind === 'path' ? text : []))
  }

  isOwn(path: string): boolean {
    return this.own.covers({ kind: 'path', value: thisMachine.realPath(path) })
  }

  /** Whether the person chose the repository's `origin`. A program can make a repository with any. */
  isPersonsRepository(root: string): boolean {
    if (this.lasting.all.some(({ kind, text }) => kind === 'path' && text === root)) return true
    if (!this.lasting.covers({ kind: 'path', value: root }) || repositoryAround(posix.dirname(root)))
      return false
    return (
      root === mainRepositoryOf(this.start) ||
      (statOf(`${root}/.git/config`)?.ctimeMs ?? Infinity) < this.programsSince
    )
  }

  /** A command that only runs in the temporary folder itself changes nothing that is kept there. */
  isTemporary(path: string, isOnlyEntered = false): boolean {
    return isTemporary(thisMachine.realPath(isOnlyEntered ? `${path}/new` : path), this.#kept)
  }

  /** Whether a new worktree there is plainly the project's: beside it, and named after it or as a place for worktrees. */
  isPlaceForWorktree(path: string): boolean {
    const real = thisMachine.realPath(path)
    const isBeside = (project: string) => {
      const [name = ''] = posix.relative(posix.dirname(project), real).split('/')
      return name.startsWith(posix.basename(project)) || WORKTREE_FOLDER.test(name)
    }
    // A new folder within another project would change that project.
    return !statOf(real) && !repositoryAround(real) && this.#kept.some(isBeside)
  }

  /** The paths that are not own, the folders that a yes would open, and the second project that it would make own. */
  sort(changes: readonly string[], deletes: readonly string[], cwd: string) {
    const elsewhere = changes.filter((path) => !this.isOwn(path))
    const start = thisMachine.realPath(this.start)
    const second = elsewhere.length > 0 ? (repositoryAround(start) ?? start) : start
    const worked = elsewhere.map(thisMachine.realPath).filter((path) => !deletes.includes(path))
    const project = this.#mayOpen(second) && worked.some((path) => isWithin(path, second)) ? [second] : []
    const others = worked.filter((path) => !project.some((folder) => isWithin(path, folder)))
    return {
      elsewhere,
      project,
      opens: [...new Set(others.flatMap((path) => this.#folderFor(path, cwd) ?? []))],
    }
  }

  /** One yes never opens the home folder, what lies above it, or the settings and programs that it keeps. */
  #mayOpen(folder: string): boolean {
    const isSystems =
      /^(?:[A-Z]:)?(?:\/[^/]*)?$|^\/(?:etc|usr|bin|sbin|lib\w*|private\/etc|System|Library)\//.test(folder)
    const [inHome = ''] = isWithin(folder, this.#home) ? posix.relative(this.#home, folder).split('/') : []
    const isSettings = /^(?:\.|Library$|AppData$|bin$)/.test(inHome) && !/\/\.?worktrees\//.test(folder)
    return (
      !isWithin(this.#home, folder) && (repositoryAround(folder) === folder || !(isSystems || isSettings))
    )
  }

  #folderFor(path: string, cwd: string): string | undefined {
    const isBesideOwn = (folder: string) =>
      posix.dirname(folder) !== this.#home &&
      this.#kept.some((own) => posix.dirname(own) === posix.dirname(folder))
    const nearest = statOf(path)?.isDirectory() || posix.extname(path) === '' ? path : posix.dirname(path)
    const entered = thisMachine.realPath(cwd)
    const choices = [
      repositoryAround(path),
      isWithin(path, entered) ? entered : undefined,
      foldersUpFrom(nearest).find(isBesideOwn),
      nearest,
    ]
    return choices.find((folder) => folder !== undefined && this.#mayOpen(folder))
  }
}
