import { posix } from 'node:path'
import picomatch from 'picomatch'
import type { Word, WordPart } from 'unbash'
import type { Machine } from './footprint.js'

/** Stands in a word for text that is known only when the command runs. No real argument can hold it. */
export const OPAQUE = '\0'
const MAX_EXPANSIONS = 1000
const MAX_STARS = 4
const PLAIN_BRACES = /^\{[\w./,-]*,[\w./,-]*\}$/

export const isOpaque = (word: string) => word.includes(OPAQUE)

export interface Place {
  cwd: string
  machine: Machine
  /** What the line has set so far. Absent where a guess would not be safe. */
  variables?: ReadonlyMap<string, string>
}

const DRIVE = /^[a-z]:\//i
/** Git Bash, Cygwin and file URLs each spell a Windows drive as a folder. */
const DRIVE_AS_FOLDER = /^\/(?:cygdrive\/)?([a-z]):?(?:\/|$)/i

export function absolute(path: string, cwd: string): string {
  if (!path.startsWith('/')) return DRIVE.test(path) ? path : `${cwd}/${path}`
  return DRIVE.test(cwd)
    ? path.replace(DRIVE_AS_FOLDER, (_, drive: string) => `${drive.toUpperCase()}:/`)
    : path
}

/** One reading of a word: its text, and the same as a glob. */
interface Reading {
  text: string
  pattern: string
}

const literal = (text: string): Reading => ({ text, pattern: text.replace(/[^\w/.\0-]/g, '\\$&') })

/** The arguments that the word becomes. */
export function expandWord(word: Word, place: Place): string[] {
  const parts = word.parts ?? []
  let readings = [literal(word.parts ? '' : word.value)]
  for (const part of parts) {
    const choices = readingsOf(part, place)
    if (readings.length * choices.length > MAX_EXPANSIONS) return [OPAQUE, OPAQUE]
    readings = readings.flatMap(({ text, pattern }) =>
      choices.map((choice) => ({ text: text + choice.text, pattern: pattern + choice.pattern })),
    )
  }
  if (word.text.startsWith('~')) {
    const home = literal(/^~(?:\/|$)/.test(word.text) ? place.machine.home : OPAQUE)
    readings = readings.map(({ text, pattern }) => ({
      text: home.text + text.slice(1),
      pattern: home.pattern + pattern.slice(2),
    }))
  }
  // In zsh, "=name" is the path of a program.
  if (/^=\w/.test(word.text)) return [OPAQUE]
  const hasGlob = parts.some(({ type }) => type === 'Glob')
  const words = readings.flatMap((each) =>
    hasGlob && !isOpaque(each.text) ? matches(each, place) : each.text,
  )
  // Outside quotes an unknown value may be several words, so it can never pass for one option's value.
  return words.some(isOpaque) && !parts.every(isQuotedOrPlain) ? [...words, OPAQUE] : words
}

const isQuotedOrPlain = ({ type, text }: WordPart) =>
  type === 'Literal' || type === 'SingleQuoted' || (type === 'DoubleQuoted' && !text.includes('$@'))

function readingsOf(part: WordPart, place: Place): Reading[] {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return [literal(part.value)]
    case 'DoubleQuoted':
      return [literal(part.parts.map((child) => readingsOf(child, place)[0]?.text).join(''))]
    case 'Glob':
      return [{ text: part.text, pattern: part.text }]
    case 'BraceExpansion':
      return PLAIN_BRACES.test(part.text) ? part.text.slice(1, -1).split(',').map(literal) : [literal(OPAQUE)]
    case 'SimpleExpansion':
    case 'ParameterExpansion': {
      const name = part.text.replace(/^\$\{?|\}$/g, '')
      const given = name === 'HOME' ? place.machine.home : name === 'PWD' ? place.cwd : OPAQUE
      return [literal(place.variables?.get(name.replace(/:-.*/, '')) ?? given)]
    }
    case 'CommandExpansion':
      if (!place.variables) return [literal(OPAQUE)]
      return [
        literal(
          /^..?mktemp\b/.test(part.text) ? '/tmp/tmp.new' : part.text === '$(pwd)' ? place.cwd : OPAQUE,
        ),
      ]
    default:
      return [literal(OPAQUE)]
  }
}

function matches({ text, pattern }: Reading, { cwd, machine }: Place): string[] {
  const patterns = pattern.split('/')
  let found = ['']
  for (const [index, segment] of text.split('/').entries()) {
    const glob = patterns[index] ?? ''
    const slash = index > 0 ? '/' : ''
    if (glob === literal(segment).pattern) {
      found = found.map((path) => path + slash + segment)
      continue
    }
    // How deep "**" goes depends on the shell, and many stars would make matching slow.
    if (glob.includes('**') || glob.split('*').length > MAX_STARS + 1) return [OPAQUE, OPAQUE]
    const fits = picomatch(glob, { nobrace: true, noextglob: true, nonegate: true, posix: true })
    found = found.flatMap((path) =>
      machine
        .namesIn(posix.normalize(absolute(path + slash, cwd)))
        .flatMap((name) => (fits(name) ? path + slash + name : [])),
    )
    if (found.length > MAX_EXPANSIONS) return [OPAQUE, OPAQUE]
  }
  return found.length > 0 ? found : [text]
}
