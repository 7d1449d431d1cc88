import { posix } from 'node:path'
import picomatch from 'picomatch'
import { type Describe, each, type Invocation } from './invocation.js'
import { operandsOf, optionsOf, wordsOf } from './options.js'
import { absolute, OPAQUE } from './words.js'

const sortOptions = optionsOf('bdfghnrRsuVzk:t:o:', 'reverse numeric-sort unique key= output=')
const uniqOptions = optionsOf('cdiuf:s:w:', 'count repeated unique')
const copyOptions = optionsOf('afinpPrRsuv', 'archive force recursive symbolic verbose no-clobber')
const removeOptions = optionsOf('dfiprRv', 'force recursive verbose')
const writeOptions = optionsOf('acpv', 'append parents verbose')
const sedOptions = optionsOf('nErsuzie:', 'quiet regexp-extended in-place expression=')
const jqOptions = optionsOf('acCejMnrRsS', 'raw-output compact-output slurp sort-keys tab arg argjson')
const diffOptions = optionsOf('abBciNqrsuwyU:', 'brief recursive unified color')

/** Any other script is a program, which can write files and run commands. */
const PRINTS_LINES = /^(?:[\d$]+(?:,\+?[\d$]+)?p;?)+$/

function sed(command: Invocation): void {
  // BSD sed takes an empty suffix as a word of its own.
  const args = command.args.filter((word, index, all) => word !== '' || all[index - 1] !== '-i')
  const { operands, values, has } = sedOptions(
    command.with(args.map((word) => word.replace(/^-i\.\w+$/, '-i'))),
  )
  const scripts = has('e', 'expression') ? values('e', 'expression') : operands.splice(0, 1)
  if (has('i', 'in-place')) command.touch('writes', operands)
  command.touch('reads', operands)
  if (has('i', 'in-place') || !scripts.every((script) => PRINTS_LINES.test(script))) command.isUnknown()
}

/** Copies, moves and links. What is moved or linked can be changed under its new name. */
const transfer =
  (alsoDoes?: 'deletes' | 'writes'): Describe =>
  (command) => {
    const { operands: sources, has } = copyOptions(command)
    const destination = sources.length > 1 ? (sources.pop() as string) : OPAQUE
    const intoFolder =
      destination.endsWith('/') || command.machine.isFolder(absolute(destination, command.cwd))
    const written = intoFolder
      ? sources.map((path) => `${destination}/${posix.basename(path)}`)
      : [destination]
    command.touch('reads', sources)
    command.touch('writes', written)
    command.touch('takesWhole', [...sources, ...written])
    // A sandbox checks a write where the link leads.
    if (alsoDoes === 'writes' && command.shell.isContained) return
    if (alsoDoes) command.touch(alsoDoes, sources)
    // A relative link starts from the folder that holds it.
    if (has('s', 'symbolic'))
      for (const link of command.pathsOf(written))
        command.with([], posix.dirname(link)).touch('writes', sources)
  }

export function remove(command: Invocation, words: readonly string[]): void {
  command.touch('deletes', words)
  command.touch('takesWhole', words)
  if (words.length > 0) command.discards(words, 'all')
  // With the variable unset, such a path starts at the root.
  if (words.some((word) => /^\0\/[*\0]?$/.test(word))) command.note('destroys')
}

const FIND_TESTS =
  /^-(?:i?name|i?path|i?regex|type|m(?:ax|in)depth|[acm](?:time|min)|size|newer|perm|user|printf)$/
const FIND_FLAGS = /^(?:[()!]|-(?:not|o|or|a|and|empty|prune|print0?|ls|depth|delete|executable|quit))$/

function find(command: Invocation): void {
  const { args, machine } = command
  const first = args.findIndex((word) => /^[-(!]/.test(word))
  const roots = orHere(first < 0 ? [...args] : args.slice(0, first))
  const terms = first < 0 ? [] : args.slice(first)
  const others = terms.filter((word, at) => !FIND_TESTS.test(word) && !FIND_TESTS.test(terms[at - 1] ?? ''))
  command.touch('lists', roots)
  if (!others.every((word) => FIND_FLAGS.test(word))) {
    command.touch('takesWhole', roots)
    command.isUnknown()
  }
  const removes = terms.findIndex(
    (word, at) => word === '-delete' || (word === 'rm' && terms[at - 1] === '-exec'),
  )
  if (removes < 0) return
  // One name that every deleted file must fit keeps it from the rest of the folder.
  const named = terms.slice(0, removes).findIndex((word) => /^-i?name$/.test(word))
  const glob =
    named < 0 || others.some((word) => /^(?:!|-not|-or?)$/.test(word)) ? '' : (terms[named + 1] ?? '')
  if (!/^\*?[\w.-]+\*?$/.test(glob)) remove(command, roots)
  else {
    const fits = picomatch(glob, { dot: true, nocase: true })
    remove(
      command,
      command.pathsOf(roots).flatMap((root) => machine.find(root, fits) ?? root),
    )
  }
}

const orHere = (words: string[]) => (words.length > 0 ? words : ['.'])

/** For a command that is known unless one of its words fits. */
const unless =
  (risky: RegExp, describe?: Describe): Describe =>
  (command) => {
    if (command.args.some((word) => risky.test(word))) command.isUnknown()
    describe?.(command)
  }

const lists: Describe = (command) => command.touch('lists', orHere(wordsOf(command.args)))
const reads: Describe = (command) => command.touch('reads', wordsOf(command.args))

export const FILE_COMMANDS: Record<string, Describe> = {
  ...each('echo true false : pwd sleep seq basename dirname which type whoami id uname tr exit df', () => {}),
  // Their options and "%n" set variables.
  wait: unless(/^-/),
  printf: (command) => /^-|\0|%[-+ #'\d.*]*[hjlLtz]*n/.test(command.args[0] ?? '') && command.isUnknown(),
  date: unless(/^(?!\+|-u$|-I)/),
  set: (command) =>
    /^(?:(?:[-+][euxo]+|pipefail) )+$/.test(`${command.args.join(' ')} `) || command.isUnknown(),
  ...each('cd pushd popd read mktemp file', (command) => command.isUnknown()),
  printenv({ args, footprint }) {
    footprint.readsEnvironment ||= !/^(?:PATH|HOME|SHELL|USER|PWD)$/.test(args.join(' '))
  },
  ...each('ls stat realpath readlink', lists),
  ...each(
    'test [',
    unless(/^-v$/, (command) => command.touch('lists', wordsOf(command.args))),
  ),
  tree: (command) => command.touch('lists', orHere(optionsOf('adfL:I:P:', 'gitignore')(command).operands)),
  // These take further arguments from a file, and show them in their errors.
  ...each('wc du', unless(/^--f/, lists)),
  strings: unless(/^@/, reads),
  ...each('cat tac head tail nl cut paste column comm cmp od fold rev md5sum shasum sha256sum', reads),
  base64: (command) => command.touch('reads', optionsOf('dDw:', 'decode')(command).operands),
  diff(command) {
    const { operands } = diffOptions(command)
    command.touch('reads', operands)
    command.touch('takesWhole', operands)
    command.readsThrough(operands)
  },
  sort(command) {
    const { operands, values } = sortOptions(command)
    command.touch('reads', operands)
    command.touch('writes', values('o', 'output'))
  },
  uniq(command) {
    const { operands } = uniqOptions(command)
    command.touch('reads', operands)
    command.touch('writes', operands.slice(1))
  },
  jq: unless(/\b(?:import|include)\s*["#]/, (command) => {
    command.touch('reads', jqOptions(command).operands.slice(1))
    if (/\$\s*ENV|(?<![.\w])env\b/.test(command.args.join(' '))) command.footprint.readsEnvironment = true
  }),
  awk(command) {
    command.touch(
      'reads',
      operandsOf(command.args)
        .slice(1)
        .filter((word) => /^[\w./~-]+$/.test(word)),
    )
    command.isUnknown()
  },
  sed,
  find,
  mkdir(command) {
    const { operands } = writeOptions(command)
    command.touch('writes', operands)
    command.touch('makes', operands)
  },
  ...each('touch tee', (command) => command.touch('writes', writeOptions(command).operands)),
  chmod(command) {
    const [, ...files] = optionsOf('Rv')(command).operands
    command.touch('writes', files)
    command.touch('takesWhole', files)
  },
  ...each('rm rmdir unlink', (command) => remove(command, removeOptions(command).operands)),
  cp: transfer(),
  mv: transfer('deletes'),
  ln: transfer('writes'),
}
