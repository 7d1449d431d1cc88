import { isDeepStrictEqual } from 'node:util'
import { diffArrays } from 'diff'
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isSeq,
  parseDocument,
  Scalar,
  type YAMLSeq,
} from 'yaml'
import { InterlockError } from '../../base/errors.js'

type Path = readonly (string | number)[]

const PARSING = { merge: true, stringKeys: true }
const dataIn = (document: Document) => document.toJS({ maxAliasCount: -1 })

/** Text that stays on one line, and text, whatever it holds. */
export const quoted = (text: string) => Object.assign(new Scalar(text), { type: Scalar.QUOTE_DOUBLE })

/** Edits YAML that a person wrote. It keeps the comments, and the layout of the lines that it does not change. */
export class YamlEditor {
  readonly #document: Document
  readonly #before: string[]

  constructor(private readonly written: string) {
    this.#document = parseDocument(written.replaceAll('\r\n', '\n'), PARSING)
    this.#before = this.#render()
  }

  /** With aliases and merges resolved. */
  get<Value>(path: Path): Value | undefined {
    return path.reduce(
      (data, key) => (data && Object.hasOwn(data, key) ? data[key] : undefined),
      dataIn(this.#document),
    )
  }

  /** A single item may stand for a list. */
  list<Item>(path: Path): Item[] {
    return [this.get<Item[]>(path) ?? []].flat()
  }

  set(path: Path, value: unknown, { flow = false } = {}): void {
    const node = this.#document.createNode(value, { flow, aliasDuplicateObjects: false })
    if (isDeepStrictEqual(this.get(path), node.toJS(this.#document))) return
    this.#own(path.slice(0, -1))
    const { comment, commentBefore } = (this.#document.getIn(path, true) ?? {}) as Partial<Scalar>
    this.#document.setIn(path, Object.assign(node, { comment, commentBefore }))
  }

  append(path: Path, value: unknown): void {
    this.ownList(path).add(this.#document.createNode(value, { flow: true }))
  }

  remove(path: Path): void {
    this.#own(path.slice(0, -1))
    this.#document.deleteIn(path)
  }

  /** Makes it a list that can be edited by index. */
  ownList(path: Path): YAMLSeq {
    this.#own(path, [])
    const node = this.#document.getIn(path, true)
    if (isSeq(node)) return node
    const list = this.#document.createNode([node], { flow: !isMap(node) })
    this.#document.setIn(path, list)
    return list
  }

  text(): string {
    const after = this.#render()
    const kept = keepLayout(this.written.split(/\r?\n/), this.#before, after)
    // Lines in two layouts do not mix in a file that is indented unevenly.
    const merged = parseDocument(kept.join('\n'), PARSING)
    const isSound = merged.errors.length === 0 && isDeepStrictEqual(dataIn(merged), dataIn(this.#document))
    return (isSound ? kept : after).join(this.written.includes('\r\n') ? '\r\n' : '\n')
  }

  /** Gives each step of the path a node of its own, so that an edit there changes nothing else. */
  #own(path: Path, empty: object = {}): void {
    for (let length = 1; length <= path.length; length++) {
      const part = path.slice(0, length)
      const node = this.#document.getIn(part, true)
      if (isCollection(node) && node.anchor)
        throw new InterlockError(
          'refused',
          `${part.join('.')} has the anchor &${node.anchor}, so others may share it. Move that under "shared".`,
        )
      const value = this.get(part) ?? undefined
      if (isNode(node) && !isAlias(node) && value !== undefined) continue
      const copy = value ?? (length === path.length ? empty : {})
      this.#document.setIn(part, this.#document.createNode(copy, { aliasDuplicateObjects: false }))
    }
  }

  #render(): string[] {
    const text = this.#document.toString({
      indent: /^( +)[^\s#-]/m.exec(this.written)?.[1]?.length ?? 2,
      indentSeq: !/^( *)[^\s#-].*:\r?\n\1- /m.test(this.written),
      ...{ lineWidth: 0, flowCollectionPadding: false, doubleQuotedMinMultiLineLength: Infinity },
    })
    return text.split('\n')
  }
}

/** `before` and `after` are in the library's layout. Whatever they have in common is given as it was written. */
function keepLayout(written: string[], before: string[], after: string[]): string[] {
  const added = Array.from({ length: before.length + 1 }, (): string[] => [])
  const removed = new Set<number>()
  let at = 0
  for (const change of diffArrays(before, after)) {
    if (change.added) added[at]?.push(...change.value)
    else for (const end = at + change.count; at < end; at++) if (change.removed) removed.add(at)
  }

  // A block is some written lines, and how many lines the library makes of them.
  const blocks: { lines: string[]; count: number }[] = []
  const squeezed = (lines: string[]) => lines.map((line) => line.replace(/\s+/g, ''))
  const unread = written.values()
  const take = (count: number) => Array.from({ length: count }, () => unread.next().value as string)
  let wasRemoved = false
  for (const change of diffArrays(squeezed(written), squeezed(before))) {
    if (change.removed) blocks.push({ lines: take(change.count), count: 0 })
    else if (!change.added) for (const line of take(change.count)) blocks.push({ lines: [line], count: 1 })
    else blocks.push({ lines: (wasRemoved && blocks.pop()?.lines) || [], count: change.count })
    wasRemoved = change.removed
  }

  let next = 0
  const lines = blocks.flatMap(({ lines, count }) => {
    const own = Array.from({ length: count }, () => next++)
    const leading = added[own[0] ?? -1]?.splice(0) ?? []
    if (!own.some((index) => removed.has(index) || added[index]?.length)) return [...leading, ...lines]
    const edited = own.flatMap((index) => [
      ...(added[index] ?? []),
      ...(removed.has(index) ? [] : [before[index] as string]),
    ])
    return [...leading, ...edited]
  })
  return [...lines, ...(added.at(-1) ?? [])]
}
