import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Pair, type Scalar } from 'yaml'

export interface Pointer {
  /** Point at the last key of the path, not at its value. */
  key?: boolean
  /** Point at this character of the scalar's value. */
  offset?: number
}

const MAX_MERGE_DEPTH = 16

/** Where the path leads in the text, or as near as it gets. */
export function offsetOf(
  document: Document,
  text: string,
  path: readonly PropertyKey[],
  pointer: Pointer,
): number {
  let key: unknown
  let node: unknown = document.contents
  for (const [index, part] of path.entries()) {
    const parent = resolved(document, node)
    if (typeof part === 'number') {
      // A single item, or a single pair, may stand for a list.
      if (!isSeq(parent) || (typeof path[index + 1] === 'number' && isScalar(parent.items[part]))) continue
      if (part >= parent.items.length) break
      key = undefined
      node = parent.items[part]
    } else {
      const pair = pairNamed(document, parent, String(part), 0)
      if (!pair) break
      key = pair.key
      node = pair.value
    }
  }
  const value = resolved(document, node)
  const isWritten = isScalar(value) && value.source !== ''
  const target = !pointer.key && isWritten ? value : (key ?? node)
  if (isScalar(target) && pointer.offset !== undefined) return offsetInScalar(target, text, pointer.offset)
  return (isNode(target) && target.range?.[0]) || 0
}

function resolved(document: Document, node: unknown): unknown {
  return isAlias(node) ? node.resolve(document) : node
}

function pairNamed(document: Document, map: unknown, name: string, depth: number): Pair | undefined {
  if (!isMap(map) || depth > MAX_MERGE_DEPTH) return undefined
  const written = (source: string) => map.items.find(({ key }) => isScalar(key) && key.source === source)
  const own = written(name)
  if (own) return own
  const merged = resolved(document, written('<<')?.value)
  for (const source of isSeq(merged) ? merged.items : [merged]) {
    const pair = pairNamed(document, resolved(document, source), name, depth + 1)
    if (pair) return pair
  }
  return undefined
}

/** Quoting and folding add characters and change white space, so the visible ones can be paired off in order. */
function offsetInScalar(scalar: Scalar, text: string, offset: number): number {
  const [start = 0, end = 0] = scalar.range ?? []
  const value = String(scalar.value)
  const source = text.slice(start, end)
  let next = scalar.type?.startsWith('BLOCK') ? source.indexOf('\n') : Number(scalar.type !== 'PLAIN')
  for (let index = 0; index < value.length; index++) {
    const character = value.charAt(index)
    if (character.trim() === '') continue
    const found = source.indexOf(character, next)
    if (found < 0) break
    if (index >= offset) return start + found
    next = found + 1
  }
  return start + next
}
