// Foresees which branches and tags a line's `git push` releases, given what the line does before it.
import type { Footprint } from './footprint.js'
import type { Invocation } from './invocation.js'
import { BRANCH, isShared, TAG } from './releases.js'
import { isOpaque } from './words.js'

/** Stands for a branch whose name the line does not tell, as in `git switch -`. */
export const SOME_BRANCH = '-'
/** A program earlier in the line, such as `npm version`, may make a tag of such a name. */
const VERSION = /^v?\d+\.\d/

/** What a line has done so far, since git itself can be asked only about the time before it. */
interface Earlier {
  /** By folder: the branch that it has switched to. */
  branches: Map<string, string>
  /** The branches into which it has brought another's commits. */
  merged: Set<string>
  tags: Set<string>
}

const lines = new WeakMap<Footprint, Earlier>()

function earlierIn({ footprint }: Invocation): Earlier {
  const earlier = lines.get(footprint) ?? { branches: new Map(), merged: new Set(), tags: new Set() }
  lines.set(footprint, earlier)
  return earlier
}

const branchAt = (command: Invocation) =>
  earlierIn(command).branches.get(command.cwd) ??
  command.machine.branchesOf(command.cwd).current ??
  SOME_BRANCH

export const switchesTo = (command: Invocation, branch: string) =>
  earlierIn(command).branches.set(command.cwd, isOpaque(branch) ? SOME_BRANCH : branch)

export const makesTag = (command: Invocation, name: string) => earlierIn(command).tags.add(name)

/** The line brings these revisions into a branch. The branch's own past and its copy at the remote are no merge. */
export function bringsIn(command: Invocation, revisions: string[], into?: string): void {
  const others = revisions.filter((each) => into || !/^(?:HEAD|ORIG_HEAD|@)(?![\w/-])/.test(each))
  if (others.length === 0) return
  const branch = into ?? branchAt(command)
  if (others.some((each) => each !== branch && each !== `origin/${branch}`))
    earlierIn(command).merged.add(branch)
}

/** The refs that the push would merge into, or set as tags. A final `*` stands for any name. */
export function releasesOf(command: Invocation, references: string[]): string[] {
  const { args, machine, cwd } = command
  const { merged, tags } = earlierIn(command)
  const { current, remotesDefault, local } = machine.branchesOf(cwd)
  const isTag = (name: string) =>
    name.startsWith(TAG) ||
    tags.has(name) ||
    (!local.includes(name) && (VERSION.test(name) || machine.hasTag(cwd, name)))
  const plain = (name: string) =>
    /^(?:HEAD|@|\0)$/.test(name) ? branchAt(command) : name.replace(/^(?:refs\/)?heads\//, '')
  const takesTags = args.some((word) => /^--(?:ta|fol|mir)/.test(word))
  const given = args.some((word) => /^--(?:al|br)/.test(word))
    ? [...new Set([...local, current ?? 'HEAD'])]
    : references.length > 0 || args.includes('--tags')
      ? references
      : ['HEAD']

  const named = given.flatMap((reference, at) => {
    if (reference === 'tag') return []
    const [source = '', target = source] = reference.replace(/^\+/, '').split(':').map(plain)
    if (given[at - 1] === 'tag' || isTag(target) || (isTag(source) && !reference.includes(`:${BRANCH}`)))
      return target.startsWith(TAG) ? target : TAG + target
    if (target.includes('*')) return reference.replace(/.*:|^\+/, '').replace(/\*.*/s, '*')
    if (target === SOME_BRANCH) return merged.size > 0 ? `${BRANCH}*` : []
    if (source === '' || !isShared(target, remotesDefault)) return []
    const isOwnCommits =
      source === target && !merged.has(target) && !merged.has(SOME_BRANCH) && !machine.wouldMerge(cwd, target)
    return isOwnCommits ? [] : BRANCH + target
  })
  return takesTags ? [...named, `${TAG}*`] : named
}
