// Tells a push that merges, or that may publish, from one that only adds a branch's own commits. The hook asks before a
// line starts, and the sandbox's edge asks again about what is really pushed.

export const BRANCH = 'refs/heads/'
export const TAG = 'refs/tags/'

/** Branches that others build on or deploy from, besides the one that the remote names as its default. */
const SHARED = /^(?:main|master|trunk|dev|develop|development|stable|staging|prod|production)$/
const MAX_COMMITS = '--max-count=5000'
const HISTORY = [
  '--format=%H %P',
  '--raw',
  '--no-abbrev',
  '--no-renames',
  '--no-show-signature',
  '--no-color',
]
/** A deleted file and an empty one are the same on every branch. */
const NO_TEXT = /^(?:0+ |e69de29bb2d1|473a0f4c3be8)/

export const isShared = (branch: string, remotesDefault: string | undefined) =>
  branch === remotesDefault || SHARED.test(branch)

/** What to ask git about a push that moves the branch from `old` to `next`. `tips` adds to the remote's branches. */
export function questionsAbout(branch: string, old: string, next: string, tips: string[] = []) {
  const log = ['log', MAX_COMMITS, ...HISTORY, `^${old}`]
  const remote = [`--exclude=origin/${branch}`, '--exclude=*/HEAD', '--remotes', ...tips]
  return [
    [...log, next, '--'],
    [...log, `--exclude=${branch}`, '--branches', '--'],
    [...log, '--ignore-missing', ...remote, '--'],
    ['log', MAX_COMMITS, '--walk-reflogs', '--format=%H %gs', '--ignore-missing', BRANCH + branch, '--'],
  ]
}

/** A commit's work is its id and the versions of files that it brings. */
function commitsIn(log = '') {
  return log.split(/^(?=[0-9a-f]{40})/m).flatMap((text) => {
    const [id, ...parents] = text.split('\n', 1).join().split(' ')
    const files = Array.from(
      text.matchAll(/^:\d+ \d+ \w+ (\w+) \w+\t(.*)/gm),
      ([, blob, path]) => `${blob} ${path}`,
    )
    return id ? { id, parents, work: [id, ...files.filter((file) => !NO_TEXT.test(file))] } : []
  })
}

/**
 * Whether git's answers show another branch's work in the push. Files are compared as well as commits, since a squash
 * or a rebase makes new commits. A question that git could not answer counts as yes.
 */
export function isMerge(answers: (string | undefined)[]): boolean {
  if (answers.includes(undefined)) return true
  const [pushed = [], local = [], remote = []] = answers.slice(0, 3).map(commitsIn)
  const movesTo = (how: RegExp) => answers[3]?.match(how) ?? []
  // A local branch may have been started from commits that were made on this one.
  const madeHere = new Set<string>(movesTo(/^\w+(?= commit\b)/gm))
  const elsewhere = [...local.filter(({ id }) => !madeHere.has(id)), ...remote].flatMap(({ work }) => work)
  // The other branch may have been deleted since.
  const forwarded = movesTo(/^\w+(?= (?:merge|pull)\b.*: Fast-forward)/gm)
  // A pull makes a merge commit too, but of what the remote has already.
  const joined = pushed.flatMap(({ parents }) => parents.slice(1))
  const brought = new Set(pushed.flatMap(({ work }) => work))
  return [...elsewhere, ...forwarded, ...joined].some((each) => brought.has(each))
}
