import { ExactNumber, isJsonObject, type Json } from '../../base/json.js'

/** Shorter values count only as whole words: a PIN is part of many other numbers. */
const MIN_UNBOUNDED_CHARS = 8
const MIN_CHARS = 3
/** A longer value is looked for piece by piece. */
const PIECE_CHARS = 256
const MAX_SPELLINGS = 2048
const MAX_WHOLE_CHARS = 16_384
/** Any signed JWT, and so every token of Interlock's own; and any application key. */
const TOKEN = String.raw`(?<![\w-])eyJ[\w-]+\.eyJ[\w-]+\.[\w-]{20,}|ilk_task_[\w-]{50,}`
/** The names of fields give a value its shape, which an agent must not be able to change. */
const FIELD_NAME = /^[A-Za-z_]{1,32}$/

interface Hidden {
  digest: string
  piece: string
}

export const isPieced = (value: string) => value.length > PIECE_CHARS || value.includes('\n')

function piecesOf(value: string): string[] {
  if (!isPieced(value)) return value.length >= MIN_CHARS ? [value] : []
  const pieces = value.slice(0, MAX_WHOLE_CHARS).match(new RegExp(`.{1,${PIECE_CHARS}}`, 'g')) ?? []
  return pieces.filter((piece) => piece.length >= MIN_UNBOUNDED_CHARS)
}

function spellingsOf(piece: string): string[] {
  const inForm = new URLSearchParams({ '': piece }).toString().slice(1)
  return [piece, JSON.stringify(piece).slice(1, -1), inForm, inForm.replaceAll('+', '%20')]
}

function patternOf(spelling: string): string {
  const literal = spelling.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return spelling.length < MIN_UNBOUNDED_CHARS ? `(?<![a-z\\d])${literal}(?![a-z\\d])` : literal
}

/** Puts keyed digests in place of known secrets, wherever they stand. What holds none comes back as it is. */
export class Mask {
  /** By spelling in lower case, because targets and resource keys fold case. */
  readonly #digests = new Map<string, Hidden>()
  readonly #pattern: RegExp

  /** When there are too many values, the first are kept. */
  constructor(
    readonly values: readonly string[],
    readonly digestOf: (value: string) => string,
  ) {
    for (const piece of values.flatMap(piecesOf)) {
      if (this.#digests.size >= MAX_SPELLINGS) break
      const hidden = { digest: digestOf(piece), piece }
      for (const spelling of spellingsOf(piece)) this.#digests.set(spelling.toLowerCase(), hidden)
    }
    const longestFirst = [...this.#digests.keys()].sort((first, second) => second.length - first.length)
    this.#pattern = new RegExp([TOKEN, ...longestFirst.map(patternOf)].join('|'), 'gi')
  }

  /** All that it hides but for tokens, in lower case. */
  get spellings(): string[] {
    return [...this.#digests.keys()]
  }

  get weight(): number {
    return this.#pattern.source.length + this.values.reduce((sum, value) => sum + value.length, 0)
  }

  /** `onHidden` is told each secret that was found, in its plain spelling. */
  text(text: string, onHidden?: (digest: string, secret: string) => void): string {
    if (text.search(this.#pattern) < 0) return text
    const hide = (found: string, known?: Hidden) => {
      const { digest, piece } = known ?? { digest: this.digestOf(found), piece: found }
      onHidden?.(digest, piece)
      return digest
    }
    if (this.values.includes(text)) return hide(text)
    return text.replace(this.#pattern, (found) => hide(found, this.#digests.get(found.toLowerCase())))
  }

  /** Whether a secret stands in a name. A short one, such as `admin`, is part of many names by chance. */
  isInName(name: string): boolean {
    return name.match(this.#pattern)?.some((found) => found.length >= MIN_UNBOUNDED_CHARS) ?? false
  }

  json<Value extends Json | undefined>(value: Value): Value {
    return this.#isIn(value) ? (this.#replaced(value as Json) as Value) : value
  }

  #isIn(value: Json | undefined): boolean {
    if (value === undefined || value === null || typeof value === 'boolean') return false
    if (typeof value !== 'object' || value instanceof ExactNumber)
      return String(value).search(this.#pattern) >= 0
    if (Array.isArray(value)) return value.some((item) => this.#isIn(item))
    for (const key in value) if (this.#isIn(value[key]) || this.key(key) !== key) return true
    return false
  }

  key(key: string): string {
    return FIELD_NAME.test(key) ? key : this.text(key)
  }

  #replaced(value: Json): Json {
    if (Array.isArray(value)) return value.map((item) => this.#replaced(item))
    if (isJsonObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, each]) => [this.key(key), this.#replaced(each)]),
      )
    return this.#isIn(value) ? this.text(String(value)) : value
  }
}
