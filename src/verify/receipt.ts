import { hash } from 'node:crypto'
import { createRequire } from 'node:module'
import { Fault } from './fault.js'
import { jsonIn } from './stored.js'

// Its types say that it has a default export, and it has none.
export const canonicalize: (value: unknown) => string = createRequire(import.meta.url)('canonicalize')

const RECEIPT_VERSION = 1

/** What every receipt has, whatever its kind. */
export interface Receipt {
  v: number
  log: string
  index: number
  prev: string
  seq: number
  time: number
  kind: string
  mode?: 'observe'
  evidence?: string
}

export interface Evidence {
  salt: string
  text: string
}

function hasSortedKeys(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return true
  if (Array.isArray(value)) return value.every(hasSortedKeys)
  let last: string | undefined
  for (const key in value) {
    if ((last !== undefined && key <= last) || !hasSortedKeys(value[key as keyof object])) return false
    last = key
  }
  return true
}

function isCanonical(value: unknown, text: string): boolean {
  try {
    // With sorted keys the native writer gives the same text, and much sooner.
    return (hasSortedKeys(value) ? JSON.stringify(value) : canonicalize(value)) === text
  } catch {
    return false
  }
}

/** `expectedSeq` names the receipt if the text cannot. */
export function parseReceipt(text: string, expectedSeq?: number): Receipt {
  const receipt = (jsonIn(text) ?? {}) as Receipt
  const { v, log, index, prev, seq, time, kind } = receipt
  const named = Number.isSafeInteger(seq) ? seq : expectedSeq
  if (v > RECEIPT_VERSION)
    throw new Fault(`It has version ${v}, and this Interlock reads up to ${RECEIPT_VERSION}.`, named)
  const isWhole =
    v === RECEIPT_VERSION &&
    [index, seq, time].every(Number.isSafeInteger) &&
    [log, prev, kind].every((field) => typeof field === 'string')
  if (!isWhole) throw new Fault('Its line is not a receipt.', named)
  if (!isCanonical(receipt, text)) throw new Fault('Its line is not in canonical form.', seq)
  return receipt
}

export function checkEvidence(receipt: Pick<Receipt, 'seq' | 'evidence'>, { salt, text }: Evidence): void {
  // With a salt of any length, the start of the text could be moved into it.
  const isWhole = typeof salt === 'string' && salt.length === 32 && typeof text === 'string'
  if (!isWhole || hash('sha256', salt + text) !== receipt.evidence)
    throw new Fault('Its evidence is not the evidence that it was signed with.', receipt.seq)
}
