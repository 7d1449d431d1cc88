import type { Echoes } from './echoes.js'

/** Further uses of a common pair are not kept, unless by a new group. A phrase is found by its rarest pair. */
const MAX_USES_PER_PAIR = 32

interface Prose<Origin> {
  words: readonly string[]
  origin: Origin
  echoes: Echoes | undefined
}

const pairAt = (words: readonly string[], at: number): string => `${words[at]} ${words[at + 1]}`

/** Finds runs of two or more words in prose, by where each pair of neighbours was used. */
export class PhraseIndex<Origin> {
  readonly #uses = new Map<string, { prose: Prose<Origin>; at: number }[]>()
  /** For each group, its pairs and the texts that it gave without echoes. */
  readonly #known = new Map<string, Set<string>>()

  add(prose: Prose<Origin>, group: string): void {
    const known = this.#known.get(group) ?? new Set()
    this.#known.set(group, known)
    const whole = `\n${prose.words.join(' ')}`
    if (known.has(whole)) return
    let isKept = false
    for (let at = 0; at + 1 < prose.words.length; at++) {
      const pair = pairAt(prose.words, at)
      const uses = this.#uses.get(pair)
      if (uses && uses.length >= MAX_USES_PER_PAIR && known.has(pair)) continue
      if (uses) uses.push({ prose, at })
      else this.#uses.set(pair, [{ prose, at }])
      known.add(pair)
      isKept = true
    }
    if (isKept && !prose.echoes) known.add(whole)
  }

  /** The origins of the prose in which the words are contiguous. One origin may come more than once. */
  find(words: readonly string[]): Origin[] {
    let rarest: { prose: Prose<Origin>; at: number }[] | undefined
    let offset = 0
    for (let at = 0; at + 1 < words.length; at++) {
      const uses = this.#uses.get(pairAt(words, at))
      if (!uses) return []
      if (!rarest || uses.length < rarest.length) [rarest, offset] = [uses, at]
    }
    return (rarest ?? [])
      .filter(({ prose, at }) => words.every((word, index) => prose.words[at - offset + index] === word))
      .filter(({ prose }) => !prose.echoes?.hasPhrase(words))
      .map(({ prose }) => prose.origin)
  }
}
