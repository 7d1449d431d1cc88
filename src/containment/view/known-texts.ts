import { hash } from 'node:crypto'
import { dirname } from 'node:path'
import type { Remote } from '../edge/remotes.js'
import { bytesOf, checkoutOf, git, isCommitted } from '../git.js'
import { exists } from '../paths.js'

const MAX_TIPS = 100
const MAX_TEXTS = 10_000
const LIST_CHANGES = ['diff-tree', '--stdin', '--root', '-r', '-c', '--no-commit-id', '--name-only', '-z']

const idsIn = (listed = '') => listed.match(/^[0-9a-f]{40,64}/gm)?.slice(0, MAX_TIPS) ?? []

function digestOf(path: string): string | undefined {
  const bytes = bytesOf(path)
  return bytes && `${hash('sha256', bytes)} ${path}`
}

/** The texts of start-up files that are not an agent's work, so that git may put them in place. An agent can make any commit. */
export class KnownTexts {
  readonly #texts = new Set<string>()
  /** By checkout: its branches when the conversation first worked there. */
  readonly #tips = new Map<string, string[]>()

  /** What contained code has pushed, which is at the origin and still its own work. */
  readonly #pushed = new Set<string>()

  constructor(private readonly originOf: (checkout: string) => string | undefined) {}

  async learn(roots: readonly string[], files: readonly string[]): Promise<void> {
    for (const digest of files.map(digestOf))
      if (digest && this.#texts.size < MAX_TEXTS) this.#texts.add(digest)
    const asked = ['for-each-ref', '--format=%(objectname)', '--sort=-committerdate', `--count=${MAX_TIPS}`]
    for (const root of roots.filter((each) => !this.#tips.has(each)))
      this.#tips.set(root, exists(`${root}/.git`) ? idsIn(await git(root, asked)) : [])
  }

  notePush(commit: string): void {
    if (this.#pushed.size < MAX_TEXTS) this.#pushed.add(commit)
  }

  async has(path: string): Promise<boolean> {
    return this.#texts.has(digestOf(path) ?? '') || isCommitted(path, [...this.#tips.values()].flat())
  }

  /** Whether the project's origin has it on a branch. The origin is asked, since a command can write what git remembers of it. */
  async isAtOrigin(path: string): Promise<boolean> {
    const checkout = checkoutOf(dirname(path))
    if (!checkout || !this.#tips.has(checkout) || !(await isCommitted(path, ['HEAD']))) return false
    return isCommitted(path, await this.#originTips(checkout))
  }

  /**
   * The files that pass the test, and that this conversation's commits change between `old` and `next`.
   * Undefined when the checkout does not have those commits.
   */
  async changedFiles(remote: Remote, old: string, next: string, test: (path: string) => boolean) {
    const changedAfter = async (tips: readonly string[]) => {
      const range = [next, ...tips.map((id) => `^${id}`)].join('\n')
      const commits = await git(remote, ['rev-list', '--ignore-missing', '--stdin'], `${range}\n`)
      return (commits && (await git(remote, LIST_CHANGES, commits)))?.split('\0').filter(test)
    }
    if ((await git(remote, ['cat-file', '-e', next])) === undefined) return undefined
    const known = [old, ...[...this.#tips.values()].flat()]
    const changed = await changedAfter(known)
    // Asking the origin is slow, and matters only for what a pull may have brought.
    return changed?.length ? changedAfter([...known, ...(await this.#originTips(remote.checkout))]) : changed
  }

  async #originTips(checkout: string): Promise<string[]> {
    const url = this.#pushed.size < MAX_TEXTS ? this.originOf(checkout) : undefined
    const listed = url && (await git('/', ['ls-remote', '--', url, 'HEAD', 'refs/heads/*']))
    return (listed?.match(/^[0-9a-f]{40,64}/gm) ?? []).filter((id) => !this.#pushed.has(id))
  }
}
