import { hash, verify } from 'node:crypto'
import { Fault } from './fault.js'
import type { PublicKey } from './keys.js'
import type { Checkpoint } from './notes.js'
import type { Receipt } from './receipt.js'
import { leafHash, Tree } from './tree.js'

/** A good seal vouches for all before it, so only one in this many is checked, and each key's last. */
const SEALS_PER_CHECK = 256

export interface Seal {
  key: string
  signature: string
}

interface Claim extends Seal {
  size: number
  hash: string
  /** The receipts of its commit. */
  firstSeq: number
  lastSeq: number
}

/** A checkpoint, and how to name it to a person. */
export interface Expected extends Checkpoint {
  whose: string
}

/** Follows one chain: its links, its seals, and its tree at each size that a checkpoint states. */
export class Chain {
  size = 0
  lastSeq = 0
  #hash = ''
  readonly #tree = new Tree()
  #unchecked: Claim[] = []
  #firstUnsealedSeq: number | undefined
  /** A link that does not hold. What comes next tells which of its two ends was changed. */
  #broken: { beforeSeq: number; seq: number; hash: string } | undefined

  constructor(
    private readonly log: string,
    private readonly deciders: readonly PublicKey[],
    private readonly checkpoints: readonly Expected[],
  ) {}

  /** Whether it is the next one. It comes before `add`, which needs its seal. */
  expect({ seq, index, prev }: Receipt): void {
    if (this.#broken) throw this.#blame(prev === this.#broken.hash)
    if (index === this.size) return
    const reason = `It is missing or out of place: receipt ${seq} stands where it should.`
    // With gaps in `seq` this is a guess, but the fault is no earlier.
    throw new Fault(reason, Math.min(seq, this.lastSeq + 1))
  }

  add({ seq, prev }: Receipt, text: string, seal: Seal | undefined): void {
    const own = hash('sha256', text)
    if (prev !== this.#hash) this.#broken = { beforeSeq: this.lastSeq || seq, seq, hash: own }
    this.#hash = own
    this.size++
    this.lastSeq = seq
    this.#tree.append(leafHash(text))
    this.#firstUnsealedSeq ??= seq
    if (seal) this.#addSeal(seal, this.#firstUnsealedSeq)
    if (this.#broken) return
    for (const { size, root, whose } of this.checkpoints) {
      if (size !== this.size || root === this.#tree.root()) continue
      throw new Fault(`Chain ${this.log} was rewritten: up to receipt ${seq}, it does not match ${whose}.`)
    }
  }

  /** The earliest fault in what has been added and not yet checked. */
  lookCloser(): Fault | undefined {
    const claims = this.#unchecked
    this.#unchecked = []
    const last = claims.at(-1)
    if (this.#broken) return this.#blame(last?.lastSeq === this.#broken.seq && this.#holds(last))
    if (!last || this.#holds(last)) return undefined
    const { key, firstSeq, lastSeq } = claims.find((claim) => !this.#holds(claim)) as Claim
    const commit = firstSeq === lastSeq ? 'it' : `receipts ${firstSeq} to ${lastSeq}`
    const reason = this.deciders.some(({ id }) => id === key)
      ? `The decider's seal over ${commit} does not hold.`
      : `It is sealed by key ${key}, which is not among the decider's keys.`
    return new Fault(reason, firstSeq)
  }

  /** Throws unless every receipt is under a good seal. */
  end(): void {
    this.#checkSeals()
    if (this.#firstUnsealedSeq !== undefined) throw new Fault('No seal covers it.', this.#firstUnsealedSeq)
  }

  #addSeal({ key, signature }: Seal, firstSeq: number): void {
    const isDue = this.#unchecked.length === SEALS_PER_CHECK || this.#unchecked.at(-1)?.key !== key
    if (isDue && !this.#broken) this.#checkSeals()
    this.#unchecked.push({
      key,
      signature,
      size: this.size,
      hash: this.#hash,
      firstSeq,
      lastSeq: this.lastSeq,
    })
    this.#firstUnsealedSeq = undefined
  }

  #checkSeals(): void {
    const fault = this.lookCloser()
    if (fault) throw fault
  }

  #holds({ key, signature, size, hash }: Claim): boolean {
    const decider = this.deciders.find(({ id }) => id === key)
    const statement = Buffer.from(`interlock seal v1\n${this.log}\n${size}\n${hash}\n`)
    return (
      decider !== undefined && verify(null, statement, decider.key, Buffer.from(String(signature), 'base64'))
    )
  }

  #blame(isLaterIntact: boolean): Fault {
    const { beforeSeq, seq } = this.#broken as { beforeSeq: number; seq: number }
    this.#broken = undefined
    this.#unchecked = []
    return isLaterIntact
      ? new Fault(`It was altered: receipt ${seq} holds another hash for it.`, beforeSeq)
      : new Fault('It was altered: it does not link to the receipt before it.', seq)
  }
}
