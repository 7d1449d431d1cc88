import { hash } from 'node:crypto'
import { dirname } from 'node:path'
import type { Remote } from '../edge/remotes.js'
import { bytesOf, checkoutOf, git, isCommitted, mainCheckoutOf } from '../git.js'
import { exists } from '../paths.js'

const MAX_TIPS = 100
const LIST_TIPS = ['for-each-ref', '--format=%(objectname)', '--sort=-committerdate', `--count=${MAX_TIPS}`]
const LIST_CHANGES = ['diff-tree', '--stdin', '--root', '-r', '-c', '--no-commit-id', '--name-only', '-z']

const idsIn = (listed = ''): string[] => listed.match(/^[0-9a-f]{40,64}/gm) ?? []

/** A record that outlasts conversations and the server. */
export interface Memory {
  get(key: string): string[] | undefined
  /** Resolves once the entries are durable. A key keeps its first value. */
  keep(entries: [key: string, value: string[]][]): Promise<void>
}

const keyOf = (...parts: string[]) => hash('sha256', parts.join('\0'))
export const textKeyOf = (path: string, text: Buffer | string) => keyOf('text', path, hash('sha256', text))
const tipsKeyOf = (checkout: string) => keyOf('tips', mainCheckoutOf(checkout))
const fetchedKeyOf = (checkout: string) => keyOf('fetched', mainCheckoutOf(checkout))

/**
 * The texts of start-up files that are the person's, so that git may put them in place. An agent can make any commit,
 * so a commit counts only if it was there before any contained command ran, or others brought it to the origin.
 */
export class KnownTexts {
  constructor(
    private readonly memory: Memory,
    private readonly originOf: (checkout: string) => string | undefined,
  ) {}

  /** `files` are those that no contained code can have written. */
  async learn(roots: readonly string[], files: readonly string[]): Promise<void> {
    const entries = files.flatMap((path): [string, string[]][] => {
      const bytes = bytesOf(path)
      return bytes ? [[textKeyOf(path, bytes), []]] : []
    })
    for (const root of roots.filter((each) => !this.memory.get(tipsKeyOf(each)))) {
      const tips = async (...refs: string[]) =>
        exists(`${root}/.git`) ? idsIn(await git(root, [...LIST_TIPS, ...refs])) : []
      entries.push([tipsKeyOf(root), await tips()], [fetchedKeyOf(root), await tips('refs/remotes/origin/')])
    }
    const fresh = entries.filter(([key]) => !this.memory.get(key))
    if (fresh.length > 0) await this.memory.keep(fresh)
  }

  /** What contained code pushes is at the origin, and still its own work. */
  notePush(commits: readonly string[]): Promise<void> {
    return this.memory.keep(commits.map((commit) => [keyOf('pushed', commit), []]))
  }

  async has(path: string): Promise<boolean> {
    if (this.#wasSeen(path)) return true
    const checkout = checkoutOf(dirname(path))
    const tips = checkout && this.memory.get(tipsKeyOf(checkout))
    if (!tips) return false
    if (await isCommitted(path, tips)) return true
    // This only spares asking the origin. A pull writes the files before it moves HEAD.
    if (!(await isCommitted(path, ['HEAD', 'FETCH_HEAD']))) return false
    const atOrigin = await this.#originTips(checkout)
    if (!(await isCommitted(path, atOrigin))) return false
    // Someone else may have built on what contained code pushed.
    const later = await commitsIn(checkout, atOrigin, tips)
    return later !== undefined && !(await isCommitted(path, idsIn(later).filter(this.#wasPushed)))
  }

  /**
   * The files that pass the test, and that an agent's commits may change between `old` and `next`.
   * Undefined when the checkout does not have those commits.
   */
  async changedFiles(remote: Remote, old: string, next: string, test: (path: string) => boolean) {
    const changedAfter = async (tips: readonly string[]) => {
      const commits = await commitsIn(remote, [next], tips)
      return (commits && (await git(remote, LIST_CHANGES, commits)))?.split('\0').filter(test)
    }
    if ((await git(remote, ['cat-file', '-e', next])) === undefined) return undefined
    // A branch that was here first may be a stranger's, and never have been pushed.
    const known = [old, ...(this.memory.get(fetchedKeyOf(remote.checkout)) ?? [])]
    const changed = await changedAfter(known)
    if (!changed?.length) return changed
    // Asking the origin is slow, and matters only for what a pull may have brought.
    const others = (await this.#originTips(remote.checkout)).filter((id) => !this.#wasPushed(id))
    const files = await changedAfter([...known, ...others])
    const unknown: string[] = []
    for (const file of new Set(files))
      if (!(await this.#isAsPersonHasIt(remote, next, file))) unknown.push(file)
    return files && unknown
  }

  async #isAsPersonHasIt(remote: Remote, commit: string, file: string): Promise<boolean> {
    const path = `${remote.checkout}/${file}`
    if (exists(path)) return this.#wasSeen(path) && isCommitted(path, [commit])
    return (await git(remote, ['ls-tree', commit, '--', `:(literal)${file}`])) === ''
  }

  #wasSeen(path: string): boolean {
    const checkout = checkoutOf(dirname(path))
    const bytes = bytesOf(path)
    const places = [path, ...(checkout ? [mainCheckoutOf(checkout) + path.slice(checkout.length)] : [])]
    return bytes !== undefined && places.some((place) => this.memory.get(textKeyOf(place, bytes)))
  }

  readonly #wasPushed = (commit: string) => this.memory.get(keyOf('pushed', commit)) !== undefined

  /** The origin is asked, since a command can write what git remembers of it. */
  async #originTips(checkout: string): Promise<string[]> {
    const url = this.originOf(checkout)
    return idsIn(url && (await git('/', ['ls-remote', '--', url, 'HEAD', 'refs/heads/*'])))
  }
}

const commitsIn = (where: string | Remote, tips: readonly string[], without: readonly string[]) =>
  git(
    where,
    ['rev-list', '--ignore-missing', '--stdin'],
    [...tips, ...without.map((id) => `^${id}`), ''].join('\n'),
  )
