import { isJsonObject, type Json } from '../../base/json.js'
import { addressesIn, linksIn } from '../../contracts/links.js'
import { keyOf, looseKey } from './keys.js'
import { foldWords, MAX_TEXT_CHARS, mentionsIn, wordsIn } from './mentions.js'

/** What sets a value apart inside a query, a header or embedded JSON. */
const SEPARATORS = /[\s:=,;&|?"'`()<>[\]{}]+/

function textsIn(value: Json, isNested: boolean, texts: string[]): string[] {
  if (Array.isArray(value)) for (const item of value) textsIn(item, true, texts)
  else if (isJsonObject(value)) {
    for (const [key, member] of Object.entries(value)) {
      // The tool names its own arguments, but the agent chooses the keys within them.
      if (isNested || !/^\w+$/.test(key)) texts.push(key)
      textsIn(member, true, texts)
    }
  } else if (value !== null) texts.push(String(value))
  return texts
}

/** What a call's own arguments said. It reads them more generously than the index does, since a match withholds trust. */
export class Echoes {
  readonly #keys = new Set<string>()
  readonly #pairs = new Set<string>()
  /** Arguments too long to read might hold anything. */
  readonly #isUnread: boolean

  constructor(args: Json) {
    const texts = textsIn(args, false, [])
    this.#isUnread = texts.reduce((chars, text) => chars + text.length + 1, 0) > MAX_TEXT_CHARS
    if (!this.#isUnread) for (const text of texts) this.#read(text)
  }

  #read(text: string): void {
    const words = wordsIn(text)
    const values = new Set([text, ...mentionsIn(text, words).map((mention) => mention.text)])
    // The parts of `2024-05-15 10:00` are not values of their own.
    if (/[a-z]{2}/i.test(text)) for (const part of text.split(SEPARATORS)) values.add(part)
    else for (const part of text.split(/[,;|]/)) values.add(part)
    for (const target of [...addressesIn(text), ...linksIn(text)]) values.add(target.value)
    for (const value of values) this.#keys.add(looseKey(keyOf(value))).add(looseKey(value))
    const substance = loosen(foldWords(words))
    for (let at = 1; at < substance.length; at++) this.#pairs.add(`${substance[at - 1]} ${substance[at]}`)
  }

  hasKey(key: string): boolean {
    return this.#isUnread || this.#keys.has(looseKey(key))
  }

  /** Whether each of these words stood next to the one before it. */
  hasPhrase(words: readonly string[]): boolean {
    if (this.#isUnread) return true
    const substance = loosen(words)
    if (substance.length < 2) return this.hasKey(substance[0] ?? '')
    return substance.every((word, at) => at === 0 || this.#pairs.has(`${substance[at - 1]} ${word}`))
  }
}

/** Without case or punctuation, so that neither can disguise a phrase. */
function loosen(words: readonly string[]): string[] {
  return words.flatMap((word) => word.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [])
}
