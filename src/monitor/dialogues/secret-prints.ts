// Secrets are kept in memory alone. A conversation keeps a keyed print of each, so that another node, or this one
// after a restart, knows the secret again when it recurs with nothing around it to tell.
import { extendHash } from '../../history/values/word-hashes.js'
import { Mask } from '../secrets/mask.js'

/** Too few bits of a rolling hash are kept to give a short secret away. The digest settles a match. */
const DROPPED_BITS = 12
const DIGEST_CHARS = 8

/** As `Mask` folds case, but with no change of length. */
const foldedOf = (text: string) => text.replace(/[^\u0130]+/g, (part) => part.toLowerCase())

export class SecretPrints {
  readonly #base: number

  constructor(private readonly digestOf: (value: string) => string) {
    this.#base = extendHash(0, Number.parseInt(digestOf('prints').slice(-8), 16)) | 1
  }

  /** One for each way in which the secrets may be spelt. */
  of(secrets: readonly string[]): string[] {
    return new Mask(secrets, this.digestOf).spellings.map((spelling) => {
      let rolling = 0
      for (let at = 0; at < spelling.length; at++) rolling = this.#roll(rolling, spelling.charCodeAt(at))
      return this.#printOf(spelling, rolling)
    })
  }

  /** The parts of the text that have one of the prints. */
  findIn(text: string, prints: readonly string[]): string[] {
    const byLength = new Map<number, Set<number>>()
    for (const [length = 0, rolling = 0] of prints.map((print) => print.split(' ').map(Number)))
      byLength.set(length, (byLength.get(length) ?? new Set<number>()).add(rolling))
    const folded = foldedOf(text)
    const found: string[] = []
    const tried = new Set<string>()
    for (const [length, sought] of byLength) {
      let [rolling, leaving] = [0, 1]
      for (let at = 0; at < folded.length; at++) {
        rolling = this.#roll(rolling, folded.charCodeAt(at))
        if (at < length) leaving = Math.imul(leaving, this.#base)
        else rolling = (rolling - Math.imul(this.#roll(0, folded.charCodeAt(at - length)), leaving)) | 0
        if (at + 1 < length || !sought.has(rolling >>> DROPPED_BITS)) continue
        const spelling = folded.slice(at + 1 - length, at + 1)
        if (!tried.has(spelling) && prints.includes(this.#printOf(spelling, rolling)))
          found.push(text.slice(at + 1 - length, at + 1))
        tried.add(spelling)
      }
    }
    return found
  }

  #roll(rolling: number, code: number): number {
    return Math.imul(rolling + code, this.#base)
  }

  #printOf(spelling: string, rolling: number): string {
    return `${spelling.length} ${rolling >>> DROPPED_BITS} ${this.digestOf(spelling).slice(-DIGEST_CHARS)}`
  }
}
