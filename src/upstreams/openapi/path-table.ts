const VARIABLE = /\{([^{}/]+)\}/g
const PLAIN_PATH = /^\/[\w.~!$&'()*+,;=:@/-]*$/

export const variablesIn = (path: string) => [...path.matchAll(VARIABLE)].map(([, name]) => name as string)

export const fillPath = (path: string, textOf: (name: string) => string) =>
  path.replace(VARIABLE, (_, name) => textOf(name))

/** Many servers ignore case in paths. Only ASCII is folded, which keeps every offset. */
const fold = (text: string) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase())

/** Literal text at even positions, and names of variables between. */
type Segment = string[]

export interface PathMatch<Value> {
  value: Value
  variables: Map<string, string>
  /** Of two paths that fit, the one with the greater rank has more literal text, earlier. */
  rank: string
}

/** Finds the operations that a method and a path may mean. */
export class PathTable<Value> {
  readonly #entries = new Map<string, { segments: Segment[]; rank: string; value: Value }[]>()

  add(method: string, path: string, value: Value): void {
    const sample = fillPath(path, () => 'x')
    if (!PLAIN_PATH.test(sample) || /\/\/|\/\.\.?(?:\/|$)/.test(sample))
      throw new Error('Its path is not a plain one.')
    const segments = path.split('/').map((segment) => segment.split(VARIABLE))
    const weightOf = (parts: Segment) =>
      parts.length === 1 ? 0xffff : parts.filter((_, at) => at % 2 === 0).join('').length
    const key = `${method} ${segments.length}`
    const entries = this.#entries.get(key) ?? []
    this.#entries.set(key, entries)
    entries.push({ segments, rank: String.fromCharCode(...segments.map(weightOf)), value })
  }

  /** The most literal fits. It throws a `URIError` for a path that is badly encoded. */
  match(method: string, path: string): PathMatch<Value>[] {
    const given = path.split('/').map(decodeURIComponent)
    const folded = given.map(fold)
    let best: PathMatch<Value>[] = []
    for (const { segments, rank, value } of this.#entries.get(`${method} ${given.length}`) ?? []) {
      const bestRank = best[0]?.rank ?? ''
      const variables = new Map<string, string>()
      const fits = (parts: Segment, at: number) =>
        bind(parts, given[at] as string, folded[at] as string, variables)
      if (rank < bestRank || !segments.every(fits)) continue
      if (rank > bestRank) best = []
      best.push({ value, variables, rank })
    }
    return best
  }
}

function bind(parts: Segment, text: string, folded: string, variables: Map<string, string>): boolean {
  const prefix = fold(parts[0] as string)
  if (!folded.startsWith(prefix)) return false
  let offset = prefix.length
  for (let at = 1; at < parts.length; at += 2) {
    const literal = fold(parts[at + 1] as string)
    const end = at + 2 === parts.length ? text.length - literal.length : folded.indexOf(literal, offset + 1)
    if (end <= offset || !folded.startsWith(literal, end)) return false
    variables.set(parts[at] as string, text.slice(offset, end))
    offset = end + literal.length
  }
  return offset === text.length
}
