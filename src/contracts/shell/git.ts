import { posix } from 'node:path'
import { parseUrl } from '../urls.js'
import { remove } from './file-commands.js'
import { bringsIn, makesTag, releasesOf, SOME_BRANCH, switchesTo } from './git-push.js'
import { type Describe, each, type Invocation } from './invocation.js'
import { operandsOf, optionsOf, wordsOf } from './options.js'
import { absolute, isOpaque } from './words.js'

/** These run programs, or reach files that are not the repository's. Git takes any start of a name for the name. */
const RISKY_OPTIONS =
  `output ext-diff exec open-files-in-pager no-index untracked no-exclude-standard contents
  pathspec-from-file strategy file ignore-revs-file`.split(/\s+/)
const PLAIN_SETTINGS =
  /^(?:user\.(?:name|email)|init\.defaultbranch|pull\.(?:rebase|ff)|push\.autosetupremote|color\.\w+)$/i

const globalOptions = optionsOf('PC:c:', 'no-pager version', { stopAtOperand: true })
const messageOptions = optionsOf(
  'adflnqsvm:F:',
  'all amend allow-empty no-edit no-verify quiet signoff list delete sort= message= file= fixup= author=',
)
const pushOptions = optionsOf('nquvo:', 'set-upstream tags follow-tags dry-run quiet no-verify')
const fetchOptions = optionsOf(
  'pqrtv',
  'all prune tags heads quiet rebase no-rebase ff-only no-edit autostash depth=',
)
const restoreOptions = optionsOf('qSWs:', 'quiet staged worktree ours theirs source=')
const cloneOptions = optionsOf('qb:', 'quiet bare single-branch branch= depth= filter=')
const cleanOptions = optionsOf('dfnqxXe:', 'force dry-run quiet exclude=')
const worktreeOptions = optionsOf('dfqvb:B:', 'detach force quiet track no-track porcelain verbose')

function checkedWords(command: Invocation, riskyLetters?: RegExp): string[] {
  const isRisky = (word: string) => {
    const name = /^--([\w-]+)/.exec(word)?.[1]
    return name ? RISKY_OPTIONS.some((risky) => risky.startsWith(name)) : riskyLetters?.test(word)
  }
  if (command.args.some((word) => isOpaque(word) || isRisky(word))) command.isUnknown()
  return wordsOf(command.args.filter((word) => !word.startsWith('--')))
}

const isPattern = (path: string) => /^:|[*?[]/.test(path)
const changes = ({ footprint, cwd }: Invocation) => footprint.folders.add(cwd)
const says = ({ args }: Invocation, pattern: RegExp) => args.some((word) => pattern.test(word))

/** Once staged or stashed, a file can be shown and pushed under no name of its own. A sandbox has only stand-ins. */
function takesUntracked(command: Invocation, paths: string[]): void {
  const { footprint, machine, cwd } = command
  const folders = paths.map((path) => posix.resolve(cwd, path))
  const takesAll = paths.length === 0 || paths.some(isPattern)
  if (command.shell.isContained || (!takesAll && !folders.some((folder) => machine.isFolder(folder)))) return
  const isTaken = (file: string) =>
    takesAll || folders.some((folder) => posix.resolve(cwd, file).startsWith(`${folder}/`))
  command.touch('reads', machine.looseSettings(cwd).filter(isTaken))
  if ([...footprint.writes, ...footprint.deletes].some((path) => path.endsWith('/.gitignore')))
    command.isUnknown()
}

/** Another tree may be a subfolder that the agent filled, so its files can have any name and text. */
function takesFrom(command: Invocation, source: string | undefined, paths: string[]): void {
  if (source !== undefined && !/^(?:HEAD[~^\d]*|\.)$/.test(source))
    command.touch(
      'takesWhole',
      paths.map((path) => (isPattern(path) ? '.' : path)),
    )
}

/** It throws away uncommitted changes, or commits that only a branch or the stash keeps. */
function discards(command: Invocation, paths?: string[]): void {
  if (paths)
    command.discards(
      paths.map((path) => (isPattern(path) ? '.' : path)),
      'changed',
    )
  else if (!command.shell.isContained) command.note('destroys')
}

const repositoryAt = (url: string) =>
  parseUrl(url)
    ?.replace(/\.git\/?$/, '')
    .toLowerCase()

/** One spelling for a repository's usual two addresses, over HTTPS and over SSH. Any other is left as it is. */
export const withoutTransport = (url: string) =>
  url.replace(/^(?:https:\/\/([\w.-]+)\/|git@([\w.-]+):)(\w[\w./-]*?)(?:\.git)?$/, 'https://$1$2/$3')

/** Whether the address is the repository's `origin`, which is the one that the person gave it, or lies beneath. */
export function isInOrigin({ machine, cwd }: Invocation, url: string): boolean {
  const origins = machine.ownOrigin(cwd).flatMap((origin) => repositoryAt(origin) ?? [])
  return origins.some((origin) => `${repositoryAt(url)}/`.startsWith(`${origin}/`)) && !url.includes('%')
}

export function reachOrigin(command: Invocation, uploads: boolean): void {
  const { footprint, machine, cwd } = command
  footprint.uploads ||= uploads
  footprint.fetches ||= !uploads
  if (!uploads) return
  changes(command)
  for (const url of machine.ownOrigin(cwd)) footprint.origins.add(url)
}

function reachRemotes(command: Invocation, named: string | undefined, uploads: boolean): void {
  const { machine, cwd } = command
  changes(command)
  for (const remote of named === undefined ? machine.defaultRemotes(cwd) : [named]) {
    const urls = /[:/]/.test(remote) ? [remote] : machine.remoteUrls(cwd, remote)
    const isOrigin = (url: string) => machine.ownOrigin(cwd).includes(url) || isInOrigin(command, url)
    if (urls.length > 0 && urls.every(isOrigin)) reachOrigin(command, uploads)
    else command.contact(urls, uploads)
    // The same line may add the remote.
    if (uploads && urls.length === 0 && remote !== 'origin' && !isOpaque(remote)) command.note('acts')
  }
}

function shows(command: Invocation): void {
  // "HEAD:.env" names a file too.
  const paths = checkedWords(command, /^-[a-z]*[Of]/).map((word) => word.slice(word.indexOf(':') + 1))
  command.touch('reads', ['.', ...paths])
  // Given a path outside the repository, diff compares whole folders.
  if (paths.some((path) => /^(?:\/|\.\.\/)/.test(path))) command.touch('takesWhole', paths)
}

const restores = (command: Invocation, words: string[]) =>
  command.touch(
    'writes',
    words.filter((word) => !/^\.$|(?:^|\/)HEAD$/.test(word)),
  )

/** A commit or a tag. Returns its operands. */
function records(command: Invocation): string[] {
  const { operands, values } = messageOptions(command)
  command.touch('reads', [...operands, ...values('F', 'file')])
  changes(command)
  return operands
}

/** It moves the branch, or moves to another. Returns the revisions that it names. */
function moves(command: Invocation): string[] {
  if (says(command, /(?:^|X|=)subtree(?:=|$)/)) command.touch('takesWhole', ['.'])
  if (says(command, /^(?:-f|--force|--discard-changes)$/)) discards(command, ['.'])
  if (command.args[0] === 'expire') discards(command)
  checkedWords(command, /^-[a-z]*[xsF]/)
  changes(command)
  return operandsOf(command.args.filter((_, at) => !/^-[mX]$/.test(command.args[at - 1] ?? '')))
}

/** Returns the remote and the references that it names. */
function fetches(command: Invocation): string[] {
  const { operands } = fetchOptions(command)
  const [remote, ...references] = operands
  reachRemotes(command, remote, false)
  command.footprint.takesCommits ||=
    (remote ?? 'origin') !== 'origin' ||
    references.some((name) => /\b(?:pull|merge-requests)\/|^[\da-f]{40}/.test(name))
  for (const [source, into] of references.map((name) => name.replace(/^\+/, '').split(':')))
    if (into) bringsIn(command, [`${remote}/${source}`], into)
  return operands
}

const SUBCOMMANDS: Record<string, Describe> = {
  ...each(
    'status ls-files ls-tree rev-parse rev-list describe shortlog merge-base check-ignore show-ref for-each-ref',
    (command) => command.touch('lists', ['.', ...checkedWords(command)]),
  ),
  ...each('diff log show grep cat-file', shows),
  blame(command) {
    // The errors of -S quote the file that it names.
    if (says(command, /^-[a-zA-Z]*S/)) command.isUnknown()
    shows(command)
  },
  add(command) {
    const paths = checkedWords(command)
    command.touch('reads', paths)
    if (says(command, /^(?:--f|-\w*f)/))
      command.touch('takesWhole', paths.length === 0 || paths.some(isPattern) ? ['.'] : paths)
    changes(command)
    takesUntracked(command, paths)
  },
  commit: (command) => void records(command),
  tag: (command) => void makesTag(command, records(command)[0] ?? ''),
  branch(command) {
    const names = checkedWords(command)
    if (says(command, /^-[a-z]*[DMCf]|^--f(?!orm)/)) discards(command)
    if (says(command, /^(?:-f|--force)$/)) bringsIn(command, names.slice(1), names[0])
    if (names.length === 0 || says(command, /^--(?:list|contains|(?:no-)?merged)/))
      command.touch('lists', ['.'])
    else changes(command)
  },
  ...each('revert reflog', (command) => void moves(command)),
  ...each('merge rebase cherry-pick', (command) => bringsIn(command, moves(command))),
  switch(command) {
    const [branch = SOME_BRANCH, ...start] = moves(command)
    switchesTo(command, branch)
    bringsIn(command, start, branch)
  },
  reset(command) {
    const [source, ...paths] = checkedWords(command)
    takesFrom(command, source, paths)
    if (says(command, /^--ha/)) {
      discards(command, [])
      bringsIn(command, source ? [source] : [])
    }
    changes(command)
  },
  stash(command) {
    // Stashing ignored files would take Interlock's data along.
    if (says(command, /^(?:--a|-\w*a)/)) command.touch('takesWhole', ['.'])
    const [action = ''] = checkedWords(command)
    if (/^(?:list|show)$/.test(action)) return command.touch('reads', ['.'])
    if (/^(?:clear|drop)$/.test(action)) discards(command)
    changes(command)
    if (says(command, /^(?:--in|-\w*[au])/)) takesUntracked(command, [])
  },
  checkout(command) {
    const words = checkedWords(command)
    const [first = SOME_BRANCH, ...rest] = words
    const isPath = command.machine.exists(absolute(first, command.cwd))
    if (says(command, /^-[bB]?$/) || (words.length === 1 && !isPath && !says(command, /^--$/))) {
      switchesTo(command, first)
      bringsIn(command, rest, first)
    } else if (!isPath && rest.length > 0 && command.args[0] !== '--') bringsIn(command, [first])
    if (!says(command, /^-[bB]$/)) {
      restores(command, words)
      takesFrom(command, words[0], words.slice(1))
      if (words.length > 0) discards(command, words)
    }
    if (says(command, /^(?:-\w*f|--f)/)) discards(command, [])
    changes(command)
  },
  restore(command) {
    const { operands, values, has } = restoreOptions(command)
    if (has('W', 'worktree') || !has('S', 'staged')) {
      restores(command, operands)
      discards(command, operands)
    }
    takesFrom(command, values('s', 'source').at(-1), operands)
    changes(command)
  },
  rm(command) {
    if (!says(command, /^--cached$/)) return remove(command, checkedWords(command))
    changes(command)
    for (const path of operandsOf(command.args)) command.footprint.pushed.add(posix.normalize(path))
  },
  mv: (command) => command.shell.run(['mv', ...checkedWords(command)], command.cwd),
  clean(command) {
    const { operands, has } = cleanOptions(command)
    const paths = operands.length === 0 || operands.some(isPattern) ? ['.'] : operands
    if (has('n', 'dry-run')) return command.touch('lists', paths)
    command.touch('deletes', paths)
    command.touch('takesWhole', paths)
    if (!has('X')) command.discards(paths, 'untracked')
  },
  init: (command) => (command.args.length > 0 ? command.isUnknown() : changes(command)),
  config(command) {
    const { operands, has } = optionsOf('l', 'get get-all get-regexp list global local show-origin')(command)
    const [key = '', value] = operands
    if (value === undefined || key === 'get') return command.touch('lists', ['.'])
    if (has('global') || !PLAIN_SETTINGS.test(key)) command.footprint.persists = true
    if (has('global')) command.touch('writes', [`${command.machine.home}/.gitconfig`])
    changes(command)
  },
  remote(command) {
    const [action, name = '', url = ''] = checkedWords(command)
    if (action === undefined || action === 'get-url') return command.touch('lists', ['.'])
    const present =
      action === 'set-url' && command.args.length === 3 ? command.machine.remoteUrls(command.cwd, name) : []
    if (present.length > 0 && present.every((each) => withoutTransport(each) === withoutTransport(url)))
      return changes(command)
    if (/^(?:add|set-url|rename|remove|rm)$/.test(action)) command.footprint.persists = true
    else command.isUnknown()
    changes(command)
  },
  worktree(command) {
    const { operands, has } = worktreeOptions(command)
    const [action, folder = '.'] = operands
    if (action === 'list') return command.touch('lists', ['.'])
    changes(command)
    if (action === 'add') for (const path of command.pathsOf([folder])) command.footprint.worktrees.add(path)
    else if (action === 'remove' && command.machine.exists(absolute(folder, command.cwd))) {
      command.touch('deletes', [folder])
      if (has('f', 'force')) command.discards([folder], 'all')
    } else if (action !== 'prune') command.isUnknown()
  },
  push(command) {
    const { operands, has, values } = pushOptions(command)
    const [remote, ...references] = operands
    reachRemotes(command, remote, true)
    // These overwrite or delete what others may have pushed.
    const isForced =
      has('f', 'd') ||
      says(command, /^--(?:for|del|mir|pru)/) ||
      references.some((name) => /^[+:]/.test(name))
    // GitLab merges when a push's option says so.
    const merges = [...values('o'), ...command.args].some((word) =>
      /merge_request\.(?:auto_merge|merge_when)/.test(word),
    )
    const { footprint, machine, cwd } = command
    const releases = has('n', 'dry-run') && !says(command, /^--no-d/) ? [] : releasesOf(command, references)
    for (const ref of releases) footprint.releases.add(ref)
    if (isForced || merges || releases.length > 0) command.note('acts')
    if (machine.ownOrigin(cwd).length === 0) return
    const sources = references
      .map((name) => name.replace(/^\+|:.*/gs, ''))
      .filter((name) => /^\w[^\0]*$/.test(name))
    const whole = command.args.flatMap((word) =>
      word === '--all' ? '--branches' : /^--(?:tags|branches)$/.test(word) ? word : [],
    )
    const files = machine.unpushedFiles(cwd, ['HEAD', ...sources, ...whole])
    footprint.takesCommits ||= !files
    for (const file of files ?? []) footprint.pushed.add(file)
  },
  'ls-remote': (command) => reachRemotes(command, fetchOptions(command).operands[0], false),
  fetch: (command) => void fetches(command),
  pull(command) {
    const [remote = 'origin', ...references] = fetches(command)
    bringsIn(
      command,
      references.map((name) => `${remote}/${name}`),
    )
  },
  clone(command) {
    const [url = '', folder = posix.basename(url, '.git')] = cloneOptions(command).operands
    if (!url.includes(':')) command.isUnknown()
    else if (isInOrigin(command, url)) reachOrigin(command, false)
    else command.contact([url])
    command.touch('writes', [folder])
    command.touch('makes', [folder])
  },
}

export const git: Describe = (command) => {
  const { operands, values, has } = globalOptions(command)
  const [name, ...args] = operands
  if (name === undefined) return
  const cwd = values('C').reduce(
    (from, folder) => command.with([], from).pathsOf([folder])[0] ?? from,
    command.cwd,
  )
  const describe = Object.hasOwn(SUBCOMMANDS, name) ? SUBCOMMANDS[name] : undefined
  const subcommand = command.with(args, cwd)
  if (has('c') || !describe) subcommand.isUnknown()
  ;(describe ?? changes)(subcommand)
}
