// Finds the merges and tags in a push, from what it really sends.
import { BRANCH, isMerge, isShared, questionsAbout, TAG } from '../../contracts/shell/releases.js'
import { git } from '../git.js'
import type { Remote } from './remotes.js'

const PROPOSED = [`${BRANCH}*`, 'refs/pull/*/head', 'refs/merge-requests/*/head']
const defaults = new WeakMap<Remote, string>()

/** The remote is asked, since a command can write what git remembers of it. */
const listed = async ({ url }: Remote, ...names: string[]) =>
  (await git('/', ['ls-remote', '--symref', '--', url, ...names])) ?? ''

async function defaultOf(remote: Remote): Promise<string | undefined> {
  const name =
    defaults.get(remote) ?? /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(await listed(remote, 'HEAD'))?.[1]
  if (name) defaults.set(remote, name)
  return name
}

async function releases(remote: Remote, old: string, next: string, ref: string): Promise<boolean> {
  if (ref.startsWith(TAG)) return true
  // Making or deleting a branch merges nothing.
  if (!ref.startsWith(BRANCH) || /^0+$/.test(old) || /^0+$/.test(next)) return false
  const branch = ref.slice(BRANCH.length)
  if (!isShared(branch, undefined) && branch !== (await defaultOf(remote))) return false
  const tips = ((await listed(remote, ...PROPOSED)).match(/^[0-9a-f]{40,64}/gm) ?? []).join('\n')
  const questions = questionsAbout(branch, old, next, ['--stdin'])
  return isMerge(await Promise.all(questions.map((question) => git(remote, question, tips))))
}

/** Whether a push merges into a shared branch or sets a tag, other than those that its command was `judged` on. */
export async function releasesUnjudged(remote: Remote, updates: string[], judged: readonly string[]) {
  const isJudged = (ref: string) =>
    judged.some((each) => (each.endsWith('*') ? ref.startsWith(each.slice(0, -1)) : ref === each))
  for (const update of updates) {
    const [, old, next, ref] = /^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) (\S+)$/.exec(update) ?? []
    if (!old || !next || !ref) return true
    if (!isJudged(ref) && (await releases(remote, old, next, ref))) return true
  }
  return false
}
