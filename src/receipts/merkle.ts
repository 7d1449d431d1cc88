import { hash } from 'node:crypto'

const NODE_PREFIX = Buffer.of(1)

export const hashLeaf = (text: string) => hash('sha256', `\0${text}`, 'buffer')
const hashNode = (left: Buffer, right: Buffer) =>
  hash('sha256', Buffer.concat([NODE_PREFIX, left, right]), 'buffer')

/** All that is needed to go on with an RFC 6962 tree: the roots of its full subtrees, the largest first. */
export class Frontier {
  constructor(
    public size = 0,
    readonly peaks: Buffer[] = [],
  ) {}

  add(leaf: Buffer): void {
    let peak = leaf
    for (let rest = this.size; rest % 2 === 1; rest = (rest - 1) / 2)
      peak = hashNode(this.peaks.pop() as Buffer, peak)
    this.peaks.push(peak)
    this.size++
  }

  root(): Buffer {
    if (this.size === 0) return hash('sha256', '', 'buffer')
    return this.peaks.reduceRight((right, left) => hashNode(left, right))
  }
}

/** The leaves from `start` up to, and without, `end`. */
type Span = readonly [start: number, end: number]

function middleOf([start, end]: Span): number {
  let half = 1
  while (half * 2 < end - start) half *= 2
  return start + half
}

/** Walks down towards a leaf until `hasArrived`, and gives the subtrees passed on the way, the lowest first. */
function descend(leaf: number, size: number, hasArrived: (span: Span) => boolean) {
  const passed: Span[] = []
  let span: Span = [0, size]
  while (!hasArrived(span)) {
    const middle = middleOf(span)
    const left: Span = [span[0], middle]
    const right: Span = [middle, span[1]]
    passed.unshift(leaf < middle ? right : left)
    span = leaf < middle ? left : right
  }
  return { span, passed }
}

/** Makes one proof from the leaves as they stream by, so that no inner node has to be stored. */
export class Prover {
  readonly #parts: { span: Span; tree: Frontier }[]
  #next = 0

  private constructor(spans: Span[]) {
    this.#parts = spans.map((span) => ({ span, tree: new Frontier() }))
  }

  static inclusion(index: number, size: number): Prover {
    return new Prover(descend(index, size, ([start, end]) => end - start === 1).passed)
  }

  /** `oldSize` is from 1 to `size`. */
  static consistency(oldSize: number, size: number): Prover {
    const { span, passed } = descend(oldSize - 1, size, ([, end]) => end === oldSize)
    // A subtree that starts at 0 is the old tree, whose root the verifier has.
    return new Prover(span[0] === 0 ? passed : [span, ...passed])
  }

  add(leaf: Buffer): void {
    const index = this.#next++
    this.#parts.find(({ span }) => span[0] <= index && index < span[1])?.tree.add(leaf)
  }

  hashes(): string[] {
    return this.#parts.map(({ tree }) => tree.root().toString('base64'))
  }
}
