import { posix } from 'node:path'
import { type Describe, each, type Invocation } from './invocation.js'
import { giveUp, optionsOf, wordsOf } from './options.js'
import { isOpaque } from './words.js'

/** These run programs, or reach files that are not the repository's. Git takes any start of a name for the name. */
const RISKY_OPTIONS =
  `output ext-diff exec open-files-in-pager no-index untracked no-exclude-standard contents
  pathspec-from-file strategy file ignore-revs-file`.split(/\s+/)
const PLAIN_SETTINGS = /^(?:user\.(?:name|email)|init\.defaultbranch|pull\.(?:rebase|ff)|color\.\w+)$/i

const globalOptions = optionsOf('PC:', 'no-pager version', { stopAtOperand: true })
const messageOptions = optionsOf(
  'adflnqsvm:F:',
  'all amend allow-empty no-edit no-verify quiet signoff list delete sort= message= file= fixup= author=',
)
const pushOptions = optionsOf(
  'nquv',
  'set-upstream tags follow-tags dry-run quiet no-verify force-with-lease',
)
const fetchOptions = optionsOf(
  'pqrtv',
  'all prune tags quiet rebase no-rebase ff-only no-edit autostash depth=',
)
const restoreOptions = optionsOf('qSWs:', 'quiet staged worktree ours theirs source=')
const cloneOptions = optionsOf('qb:', 'quiet single-branch branch= depth=')

function checkedWords({ args }: Invocation, riskyLetters?: RegExp): string[] {
  for (const word of args) {
    const name = /^--([\w-]+)/.exec(word)?.[1]
    const isShort = word.startsWith('-') && !word.startsWith('--')
    if (name ? RISKY_OPTIONS.some((risky) => risky.startsWith(name)) : isShort && riskyLetters?.test(word))
      giveUp()
  }
  return wordsOf(args.filter((word) => !word.startsWith('--') || isOpaque(word)))
}

const isPattern = (path: string) => /^:|[*?[]/.test(path)
const changes = ({ footprint, cwd }: Invocation) => footprint.folders.add(cwd)

/** Once staged or stashed, a file can be shown and pushed under no name of its own. */
function takesUntracked(command: Invocation, paths: string[]): void {
  const { footprint, machine, cwd } = command
  const folders = paths.map((path) => posix.resolve(cwd, path))
  const takesAll = paths.length === 0 || paths.some(isPattern)
  if (!takesAll && !folders.some((folder) => machine.isFolder(folder))) return
  const isTaken = (file: string) =>
    takesAll || folders.some((folder) => posix.resolve(cwd, file).startsWith(`${folder}/`))
  command.touch('reads', machine.looseSettings(cwd).filter(isTaken))
  if ([...footprint.writes, ...footprint.deletes].some((path) => path.endsWith('/.gitignore'))) giveUp()
}

/** Another tree may be a subfolder that the agent filled, so its files can have any name and text. */
function takesFrom(command: Invocation, source: string | undefined, paths: string[]): void {
  if (source !== undefined && !/^(?:HEAD[~^\d]*|\.)$/.test(source))
    command.touch(
      'takesWhole',
      paths.map((path) => (isPattern(path) ? '.' : path)),
    )
}

/** Adds the people behind a remote. Its `origin` is the one that the person gave the repository. */
export function reachRemote(command: Invocation, remote: string, uploads: boolean): void {
  const { footprint, machine, cwd } = command
  const urls = machine.remoteUrls(cwd, remote)
  footprint.uploads ||= uploads
  footprint.fetches ||= !uploads
  changes(command)
  if (urls.length === 0) command.contact(/[:/]/.test(remote) ? [remote] : [])
  else if (remote !== 'origin') command.contact(urls)
  else if (uploads) for (const url of urls) footprint.origins.add(url)
}

const remotesOf = (command: Invocation, named: string | undefined) =>
  named === undefined ? command.machine.defaultRemotes(command.cwd) : [named]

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

const SUBCOMMANDS: Record<string, Describe> = {
  ...each('status ls-files ls-tree rev-parse rev-list describe shortlog merge-base check-ignore', (command) =>
    command.touch('lists', ['.', ...checkedWords(command)]),
  ),
  ...each('diff log show grep cat-file', shows),
  // The errors of -S quote the file that it names.
  blame: (command) => (command.args.some((word) => /^-[a-zA-Z]*S/.test(word)) ? giveUp() : shows(command)),
  add(command) {
    const paths = checkedWords(command)
    command.touch('reads', paths)
    if (command.args.some((word) => /^(?:--f|-\w*f)/.test(word))) command.touch('takesWhole', ['.', ...paths])
    changes(command)
    takesUntracked(command, paths)
  },
  ...each('commit tag', (command) => {
    const { operands, values } = messageOptions(command.args)
    command.touch('reads', [...operands, ...values('F', 'file')])
    changes(command)
  }),
  ...each('branch switch merge rebase cherry-pick revert reflog', (command) => {
    if (command.args.some((word) => /(?:^|X|=)subtree(?:=|$)/.test(word))) command.touch('takesWhole', ['.'])
    checkedWords(command, /^-[a-z]*[xsF]/)
    changes(command)
  }),
  reset(command) {
    const [source, ...paths] = checkedWords(command)
    takesFrom(command, source, paths)
    changes(command)
  },
  stash(command) {
    // Stashing ignored files would take Interlock's data along.
    if (command.args.some((word) => /^(?:--a|-\w*a)/.test(word))) command.touch('takesWhole', ['.'])
    checkedWords(command)
    changes(command)
    if (command.args.some((word) => /^(?:--in|-\w*[au])/.test(word))) takesUntracked(command, [])
  },
  checkout(command) {
    const words = checkedWords(command)
    if (!command.args.some((word) => /^-[bB]$/.test(word))) restores(command, words)
    takesFrom(command, words[0], words.slice(1))
    changes(command)
  },
  restore(command) {
    const { operands, values } = restoreOptions(command.args)
    restores(command, operands)
    takesFrom(command, values('s', 'source').at(-1), operands)
    changes(command)
  },
  rm: (command) => command.shell.run(['rm', ...checkedWords(command)], command.cwd),
  mv: (command) => command.shell.run(['mv', ...checkedWords(command)], command.cwd),
  clean(command) {
    command.touch('takesWhole', ['.'])
    giveUp()
  },
  init: (command) => (command.args.length > 0 ? giveUp() : changes(command)),
  config(command) {
    const { operands, has } = optionsOf('l', 'get get-all list global local')(command.args)
    const [key = '', value] = operands
    if (value === undefined) return command.touch('lists', ['.'])
    if (has('global') || !PLAIN_SETTINGS.test(key)) command.footprint.persists = true
    changes(command)
  },
  remote(command) {
    const [action] = checkedWords(command)
    if (action === undefined || action === 'get-url') return command.touch('lists', ['.'])
    if (!/^(?:add|set-url|rename|remove|rm)$/.test(action)) giveUp()
    command.footprint.persists = true
    changes(command)
  },
  push(command) {
    const [remote, ...references] = pushOptions(command.args).operands
    for (const name of remotesOf(command, remote)) reachRemote(command, name, true)
    // These overwrite or delete what others may have pushed.
    if (references.some((reference) => /^[+:]/.test(reference))) giveUp()
  },
  ...each('fetch pull ls-remote', (command) => {
    const [remote] = fetchOptions(command.args).operands
    for (const name of remotesOf(command, remote)) reachRemote(command, name, false)
  }),
  clone(command) {
    const [url = giveUp(), folder = posix.basename(url, '.git')] = cloneOptions(command.args).operands
    command.contact([url])
    command.touch('writes', [folder])
  },
}

export const git: Describe = (command) => {
  const { operands, values } = globalOptions(command.args)
  const [name, ...args] = operands
  if (name === undefined) return
  const cwd = values('C').reduce((from, folder) => command.with([], from).pathOf(folder), command.cwd)
  const describe = Object.hasOwn(SUBCOMMANDS, name) ? SUBCOMMANDS[name] : undefined
  ;(describe ?? giveUp)(command.with(args, cwd))
}
