import { posix } from 'node:path'
import { type Describe, each, type Invocation } from './invocation.js'
import { giveUp, optionsOf, wordsOf } from './options.js'
import { isOpaque } from './words.js'

const sortOptions = optionsOf('bdfghnrRsuVzk:t:o:', 'reverse numeric-sort unique key= output=')
const uniqOptions = optionsOf('cdiuf:s:w:', 'count repeated unique')
const copyOptions = optionsOf('afinpPrRsuv', 'archive force recursive symbolic verbose no-clobber')
const removeOptions = optionsOf('dfiprRv', 'force recursive verbose')
const writeOptions = optionsOf('acpv', 'append parents verbose')
const sedOptions = optionsOf('nErsuzie:', 'quiet regexp-extended in-place expression=')
const awkOptions = optionsOf('F:v:')
const jqOptions = optionsOf('acCejMnrRsS', 'raw-output compact-output slurp sort-keys tab arg argjson')
const diffOptions = optionsOf('abBciNqrsuwyU:', 'brief recursive unified color')

const SED_ADDRESS = String.raw`(?:\d+|\$|/[^/\\[\n]*/)`
const SED_PREFIX = new RegExp(String.raw`^[\s;]*(?:${SED_ADDRESS}(?:,\+?${SED_ADDRESS})?)?!?`)
const MAX_SED_COMMANDS = 100

/** Whether the script only prints, deletes and substitutes. Its other commands can write files and run programs. */
function isPlainSed(script: string): boolean {
  let rest = script
  for (let count = 0; count < MAX_SED_COMMANDS && rest.trim() !== ''; count++) {
    rest = rest.replace(SED_PREFIX, '')
    let end = 1
    if (/^s[/#|,@]/.test(rest)) {
      let delimitersLeft = 2
      for (end = 2; delimitersLeft > 0; end += rest[end] === '\\' ? 2 : 1) {
        if (end >= rest.length) return false
        if (rest[end] === rest[1]) delimitersLeft--
      }
      // Versions of sed disagree on whether a delimiter between brackets ends the pattern.
      const pattern = rest.slice(2, rest.indexOf(rest.charAt(1), 2))
      if (pattern.lastIndexOf('[') > pattern.lastIndexOf(']')) return false
    } else if (!/^[pdq=]/.test(rest)) return false
    const ending = /^[gpiI\d ]*(?:[;\n]|$)/.exec(rest.slice(end))
    if (!ending) return false
    rest = rest.slice(end + ending[0].length)
  }
  return rest.trim() === '' && !isOpaque(script)
}

function sed(command: Invocation): void {
  // BSD sed takes an empty suffix as a word of its own.
  const args = command.args.filter((word, index, all) => word !== '' || all[index - 1] !== '-i')
  const { operands, values, has } = sedOptions(args.map((word) => (/^-i\.\w+$/.test(word) ? '-i' : word)))
  const scripts = has('e', 'expression') ? values('e', 'expression') : operands.splice(0, 1)
  if (has('i', 'in-place')) command.touch('writes', operands)
  command.touch('reads', operands)
  // What follows "i" is a suffix, so the script would be another word than the one checked.
  const hasSuffix =
    values('in-place').some(Boolean) ||
    args.some((word) => /^-[nErsuz]*i.*e./s.test(word) && !word.startsWith('-i.'))
  if (!scripts.every(isPlainSed) || hasSuffix) giveUp()
}

/** Copies, moves and links. What is moved or linked can be changed under its new name. */
const transfer =
  (alsoDoes?: 'deletes' | 'writes'): Describe =>
  (command) => {
    const { operands: sources, has } = copyOptions(command.args)
    const destination = sources.length > 1 ? (sources.pop() as string) : giveUp()
    const intoFolder = destination.endsWith('/') || command.machine.isFolder(command.pathOf(destination))
    const written = intoFolder
      ? sources.map((path) => `${destination}/${posix.basename(path)}`)
      : [destination]
    command.touch('reads', sources)
    command.touch('writes', written)
    command.touch('takesWhole', [...sources, ...written])
    if (alsoDoes) command.touch(alsoDoes, sources)
    // A relative link starts from the folder that holds it.
    if (has('s', 'symbolic')) {
      for (const link of written)
        command.with([], posix.dirname(command.pathOf(link))).touch('writes', sources)
    }
  }

const FIND_TESTS =
  /^-(?:i?name|i?path|i?regex|type|m(?:ax|in)depth|[acm](?:time|min)|size|newer|perm|user|printf)$/
const FIND_FLAGS = /^(?:[()!]|-(?:not|o|or|a|and|empty|prune|print0?|ls|depth|delete|executable|quit))$/

function find(command: Invocation): void {
  const { args } = command
  const first = args.findIndex((word) => /^[-(!]/.test(word))
  const named = first < 0 ? args : args.slice(0, first)
  const roots = named.length > 0 ? named : ['.']
  command.touch('lists', roots)
  for (let index = named.length; index < args.length; index++) {
    const word = args[index] as string
    if (FIND_TESTS.test(word)) index++
    else if (word === '-delete') {
      command.touch('deletes', roots)
      command.touch('takesWhole', roots)
    } else if (!FIND_FLAGS.test(word)) {
      command.touch('takesWhole', roots)
      giveUp()
    }
  }
}

const orHere = (words: string[]) => (words.length > 0 ? words : ['.'])

/** With --files0-from, wc and du show a file's text in their errors. */
const measured = ({ args }: Invocation) =>
  args.some((word) => word.startsWith('--f')) ? giveUp() : wordsOf(args)

export const FILE_COMMANDS: Record<string, Describe> = {
  ...each('echo true false : pwd sleep seq basename dirname which type whoami id uname tr exit df', () => {}),
  // Their options and "%n" set variables.
  wait: ({ args }) => args.some((word) => word.startsWith('-')) && giveUp(),
  printf: ({ args }) => /^-|\0|%[-+ #'\d.*]*[hjlLtz]*n/.test(args[0] ?? '') && giveUp(),
  date: ({ args }) => args.every((word) => /^(?:\+|-u$|-I)/.test(word)) || giveUp(),
  set: ({ args }) =>
    (args.length > 0 && args.every((word) => /^(?:[-+][euxo]+|pipefail)$/.test(word))) || giveUp(),
  printenv({ footprint }) {
    footprint.readsEnvironment = true
  },
  ...each('ls stat realpath readlink', (command) => command.touch('lists', orHere(wordsOf(command.args)))),
  ...each('test [', (command) =>
    command.args.includes('-v') ? giveUp() : command.touch('lists', wordsOf(command.args)),
  ),
  tree: (command) =>
    command.touch('lists', orHere(optionsOf('adfL:I:P:', 'gitignore')(command.args).operands)),
  wc: (command) => command.touch('lists', measured(command)),
  du: (command) => command.touch('lists', orHere(measured(command))),
  // It takes further arguments from "@file", and shows them in its errors.
  strings: (command) =>
    command.args.some((word) => word.startsWith('@'))
      ? giveUp()
      : command.touch('reads', wordsOf(command.args)),
  ...each('cat tac head tail nl cut paste column comm cmp od fold rev md5sum shasum sha256sum', (command) =>
    command.touch('reads', wordsOf(command.args)),
  ),
  base64: (command) => command.touch('reads', optionsOf('dDw:', 'decode')(command.args).operands),
  diff(command) {
    const { operands } = diffOptions(command.args)
    command.touch('reads', operands)
    command.touch('takesWhole', operands)
    command.readsThrough(operands)
  },
  sort(command) {
    const { operands, values } = sortOptions(command.args)
    command.touch('reads', operands)
    command.touch('writes', values('o', 'output'))
  },
  uniq(command) {
    const { operands } = uniqOptions(command.args)
    command.touch('reads', operands)
    command.touch('writes', operands.slice(1))
  },
  jq(command) {
    const [, ...files] = jqOptions(command.args).operands
    command.touch('reads', files)
    if (/\$\s*ENV|(?<![.\w])env\b/.test(command.args.join(' '))) command.footprint.readsEnvironment = true
    if (/\b(?:import|include)\s*["#]/.test(command.args.join(' '))) giveUp()
  },
  awk(command) {
    const [program = '', ...files] = awkOptions(command.args).operands
    command.touch('reads', files)
    const redirects = program.includes('print') && program.includes('>', program.indexOf('print'))
    if (redirects || /system|getline|ENVIRON|ARGV|SYMTAB|[|@]/.test(program.replaceAll('||', ''))) giveUp()
  },
  sed,
  find,
  ...each('mkdir touch tee', (command) => command.touch('writes', writeOptions(command.args).operands)),
  chmod(command) {
    const [, ...files] = optionsOf('Rv')(command.args).operands
    command.touch('writes', files)
    command.touch('takesWhole', files)
  },
  ...each('rm rmdir unlink', (command) => {
    const { operands } = removeOptions(command.args)
    command.touch('deletes', operands)
    command.touch('takesWhole', operands)
  }),
  cp: transfer(),
  mv: transfer('deletes'),
  ln: transfer('writes'),
}
