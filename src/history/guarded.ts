import { isJsonObject, type Json } from '../base/json.js'
import { toCel } from '../contracts/cel-values.js'
import { holdsDigest } from '../contracts/secrets.js'
import { Undecided } from '../datalog/syntax.js'

/** A condition asked for arguments or a result that is not there: not yet, not at all, or no longer. */
export class MissingEvidence extends Undecided {
  override readonly name = 'MissingEvidence'
}

function hidesSecret(value: Json): boolean {
  if (typeof value === 'string') return holdsDigest(value)
  if (Array.isArray(value)) return value.some(hidesSecret)
  return (
    isJsonObject(value) && Object.entries(value).some(([key, each]) => holdsDigest(key) || hidesSecret(each))
  )
}

/**
 * Kept evidence as CEL sees it. A digest must not pass for the value that it stands for, so to read one is
 * missing evidence. The members named in `shown` are given as they were kept.
 */
export function guarded(value: Json, shown: readonly string[] = []): unknown {
  if (!hidesSecret(value)) return toCel(value)
  if (!isJsonObject(value) || Object.keys(value).some((key) => key === 'constructor' || holdsDigest(key)))
    throw new MissingEvidence('It holds a secret, which was not kept.')
  const members = {}
  for (const [key, member] of Object.entries(value)) {
    const get = () => (shown.includes(key) ? toCel(member) : guarded(member))
    Object.defineProperty(members, key, { enumerable: true, get })
  }
  return members
}
