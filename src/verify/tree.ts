import { hash } from 'node:crypto'

// Hashes are kept as base64 text: a million small buffers cost far more to collect.
const pair = Buffer.alloc(65, 1)

export const leafHash = (text: string) => hash('sha256', `\0${text}`, 'base64')

function parentOf(left: string, right: string): string {
  pair.write(left, 1, 32, 'base64')
  pair.write(right, 33, 32, 'base64')
  return hash('sha256', pair, 'base64')
}

/** An RFC 6962 tree, counted up like a binary number: level N holds a full subtree of 2^N leaves, or none. */
export class Tree {
  readonly #levels: (string | undefined)[] = []

  append(leaf: string): void {
    let carry = leaf
    let level = 0
    for (let held = this.#levels[0]; held !== undefined; held = this.#levels[++level]) {
      carry = parentOf(held, carry)
      this.#levels[level] = undefined
    }
    this.#levels[level] = carry
  }

  root(): string | undefined {
    return this.#levels.reduce(
      (lower, held) => (held && lower ? parentOf(held, lower) : (held ?? lower)),
      undefined,
    )
  }
}

interface Extent {
  size: number
  root: string
}

const isHash = (text: string) => /^[A-Za-z0-9+/]{43}=$/.test(text)

/** Climbs from a node to the root. `leftOnly` is the root of the tree that ends with that node. */
function climb(start: string, index: number, lastIndex: number, proof: readonly string[]) {
  if (![start, ...proof].every(isHash)) return undefined
  let [root, leftOnly, used] = [start, start, 0]
  for (
    let [at, last] = [index, lastIndex];
    last > 0;
    [at, last] = [Math.floor(at / 2), Math.floor(last / 2)]
  ) {
    // The last node of a level may have no sibling.
    if (at === last && at % 2 === 0) continue
    const sibling = proof[used++]
    if (sibling === undefined) return undefined
    if (at % 2 === 0) root = parentOf(root, sibling)
    else [root, leftOnly] = [parentOf(sibling, root), parentOf(sibling, leftOnly)]
  }
  return used === proof.length ? { root, leftOnly } : undefined
}

export function provesInclusion(
  leaf: string,
  index: number,
  tree: Extent,
  proof: readonly string[],
): boolean {
  return index >= 0 && index < tree.size && climb(leaf, index, tree.size - 1, proof)?.root === tree.root
}

export function provesConsistency(old: Extent, tree: Extent, proof: readonly string[]): boolean {
  if (old.size < 1 || old.size > tree.size) return false
  if (old.size === tree.size) return proof.length === 0 && old.root === tree.root
  // The climb starts from the largest full subtree that ends where the old tree does.
  let width = 1
  while (old.size % (width * 2) === 0) width *= 2
  const [start = '', ...rest] = width === old.size ? [old.root, ...proof] : proof
  const top = climb(start, old.size / width - 1, Math.floor((tree.size - 1) / width), rest)
  return top?.root === tree.root && top.leftOnly === old.root
}
