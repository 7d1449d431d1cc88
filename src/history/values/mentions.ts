import { isTopLevelDomain } from '../../contracts/hosts.js'
import { isFileOrCodeName } from '../../contracts/links.js'
import { parseTargets } from '../../contracts/targets.js'
import { DATE_PATTERNS } from './dates.js'
import { foldWord } from './keys.js'

export const MAX_TEXT_CHARS = 256 * 1024
const MAX_NORMALISED_CHARS = 256

/** A run without spaces, which also ends between the halves of a Markdown link. A byte-order mark is no space. */
const TOKEN = /(?:[^\s\]]|\ufeff|\](?!\())+\]?|\]/g
const OPENERS = '([{<"\'`*“‘«¿¡'
const CLOSERS = '.,;:!?)]}>"\'`*”’»…。，'
/** An address that ends a sentence, with no space before the next: `example.com.Then`. */
const RUN_ON_SENTENCE = /^((?:https?:\/\/)?[\w@.+-]{1,256}\.([a-z]{2,24}))\.([A-Z][a-z]{1,24})$/
const HAS_SUBSTANCE = /[\p{L}\p{N}]/u
const IBAN =
  '[a-z]{2}\\d\\d [a-z0-9]{4}(?: (?=[a-z]{0,3}\\d)[a-z0-9]{4}){1,6}(?: (?=[a-z]{0,2}\\d)[a-z0-9]{1,3})?'
const GROUPED_DIGITS = '(?<!\\d )\\+?\\d{2,6}(?: \\d{2,10}){1,8}(?! \\d)'
const QUOTED = `"[^"\\n]{1,512}"|'[^'\\n]{1,512}'|\`[^\`\\n]{1,512}\`|“[^“”\\n]{1,512}”|‘[^‘’\\n]{1,512}’`

const standingAlone = (source: string): RegExp =>
  new RegExp(`(?<![^\\s([{"'\`*“‘])(?:${source})(?=[.,;:!?)\\]}"'\`*”’]{0,4}(?:\\s|$))`, 'gi')
const SPACED_VALUES = [...DATE_PATTERNS, `${IBAN}|${GROUPED_DIGITS}`].map(standingAlone)
const QUOTED_VALUES = standingAlone(QUOTED)

/** A piece of a text, and the offset at which it starts. */
export interface Span {
  text: string
  start: number
}

/** The start of a long text, cut between tokens, because half of `1000` would read as `10`. */
export function leadingText(text: string): string {
  if (text.length <= MAX_TEXT_CHARS) return text
  let end = MAX_TEXT_CHARS
  while (end > 0 && !' \n'.includes(text.charAt(end))) end--
  return text.slice(0, end)
}

/** The words of a text, with each mark of the punctuation around them as a word of its own. */
export function wordsIn(text: string): Span[] {
  const words: Span[] = []
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    let from = 0
    let to = token.length
    while (from < to && OPENERS.includes(token.charAt(from))) from++
    while (to > from && CLOSERS.includes(token.charAt(to - 1))) to--
    if (token[to] === ')' && /\([^()]*$/.test(token.slice(from, to))) to++
    for (let at = 0; at < token.length; ) {
      const end = at === from && to > from ? to : at + 1
      words.push({ text: token.slice(at, end), start: index + at })
      at = end
    }
  }
  return words
}

/** Words as they are compared within a phrase. */
export function foldWords(words: readonly Span[]): string[] {
  return words.map(({ text }) =>
    text.length > MAX_NORMALISED_CHARS ? text : foldWord(text.normalize('NFC')),
  )
}

/** What else a word names: `Bob` for `Bob's`, `general` for `#general`, each address of a list. */
function alsoNamed(word: string): string[] {
  const name = /^[#@]([\p{L}\p{N}_-]+)$|^(.+)['’]s$|^mailto:(.+)$/u.exec(word)
  if (name) return [name[1] ?? name[2] ?? name[3] ?? '']
  const [, address = '', domain = '', next = ''] = RUN_ON_SENTENCE.exec(word) ?? []
  if (
    address &&
    isTopLevelDomain(domain) &&
    !isTopLevelDomain(next.toLowerCase()) &&
    !isFileOrCodeName(address)
  )
    return [address]
  if (!word.includes('@') || !/[,;]/.test(word)) return []
  const addresses = parseTargets('email', word)
  return addresses[0]?.unparsed ? [] : addresses.map((address) => address.value)
}

/** The values that a text mentions: its words, what it quotes, and dates and accounts written with spaces. */
export function mentionsIn(text: string, words: readonly Span[]): Span[] {
  const mentions: Span[] = []
  for (const word of words) {
    if (!HAS_SUBSTANCE.test(word.text)) continue
    mentions.push(word)
    for (const name of alsoNamed(word.text)) mentions.push({ text: name, start: word.start })
  }
  for (const { 0: quoted, index } of text.matchAll(QUOTED_VALUES)) {
    mentions.push({ text: quoted.slice(1, -1), start: index + 1 })
  }
  for (const pattern of /\d/.test(text) ? SPACED_VALUES : []) {
    for (const { 0: spaced, index } of text.matchAll(pattern)) mentions.push({ text: spaced, start: index })
  }
  return mentions
}
