import type { Json, Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import { Echoes } from './echoes.js'
import { isTarget, soughtKeys, storedKeys } from './keys.js'
import { foldWords, leadingText, MAX_TEXT_CHARS, mentionsIn, wordsIn } from './mentions.js'
import { PhraseIndex } from './phrase-index.js'

const MAX_VALUES = 20_000

/** The words of a value that prose could mention without quoting it. */
function phraseOf(value: Scalar | Target, key = ''): string[] | undefined {
  const text = isTarget(value) ? value.kind === 'name' && value.value : value
  // Dates, accounts and addresses have keys without spaces, and must be mentioned whole. So must paths.
  const isPhrase = key.includes(' ') && !/^(?:\/|[A-Z]:\/)/.test(key) && key.length <= MAX_TEXT_CHARS
  return isPhrase && typeof text === 'string' ? foldWords(wordsIn(text)) : undefined
}

/** Where whole values were seen. For each value it keeps the first origin of each group. */
export class ValueIndex<Origin> {
  readonly #origins = new Map<string, Origin[]>()
  readonly #keysByGroup = new Map<string, Set<string>>()
  readonly #phrases = new PhraseIndex<Origin>()
  readonly #groupOf: (origin: Origin) => string

  constructor(groupOf: (origin: Origin) => string) {
    this.#groupOf = groupOf
  }

  /** The number of distinct keys. A value has up to three. */
  get size(): number {
    return this.#origins.size
  }

  /** Adds each value as a whole. `echoes` are the arguments of the call that returned them. */
  addValues(values: readonly Scalar[], origin: Origin, echoes?: Json): void {
    const texts: string[] = []
    let chars = 0
    for (const value of values.slice(0, MAX_VALUES)) {
      const text = String(value)
      chars += text.length
      if (chars > MAX_TEXT_CHARS) break
      texts.push(text)
    }
    this.#add(texts, origin, echoes === undefined ? undefined : new Echoes(echoes))
  }

  /** Adds every value that trusted prose mentions. */
  addText(text: string, origin: Origin, echoes?: Json): void {
    const whole = leadingText(text)
    const allWords = wordsIn(whole)
    const words = allWords.slice(0, MAX_VALUES)
    const prose = whole.slice(0, allWords[MAX_VALUES]?.start)
    const echoed = echoes === undefined ? undefined : new Echoes(echoes)
    const mentions = mentionsIn(prose, words).map((mention) => mention.text)
    this.#add(mentions, origin, echoed)
    this.#phrases.add({ words: foldWords(words), origin, echoes: echoed }, this.#groupOf(origin))
  }

  find(value: Scalar | Target): readonly Origin[] {
    const keys = soughtKeys(value)
    const phrase = phraseOf(value, keys[0])
    const lists = phrase ? [this.#phrases.find(phrase)] : []
    for (const key of keys) {
      const origins = this.#origins.get(key)
      if (origins) lists.push(origins)
    }
    if (!phrase && lists.length < 2) return lists[0] ?? []
    const byGroup = new Map<string, Origin>()
    for (const origin of lists.flat()) {
      const group = this.#groupOf(origin)
      if (!byGroup.has(group)) byGroup.set(group, origin)
    }
    return [...byGroup.values()]
  }

  #add(texts: readonly string[], origin: Origin, echoes: Echoes | undefined): void {
    const group = this.#groupOf(origin)
    const known = this.#keysByGroup.get(group) ?? new Set()
    this.#keysByGroup.set(group, known)
    for (const text of new Set(texts)) {
      const keys = storedKeys(text).filter((key) => !known.has(key))
      if (keys.length === 0 || (echoes && isEcho(text, keys, echoes))) continue
      for (const key of keys) {
        known.add(key)
        const origins = this.#origins.get(key)
        if (origins) origins.push(origin)
        else this.#origins.set(key, [origin])
      }
    }
  }
}

function isEcho(text: string, keys: readonly string[], echoes: Echoes): boolean {
  return (
    keys.some((key) => echoes.hasKey(key)) ||
    (/\S\s+\S/.test(text) && echoes.hasPhrase(foldWords(wordsIn(text))))
  )
}
