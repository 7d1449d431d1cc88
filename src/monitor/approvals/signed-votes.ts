import type { Hold, Vote } from '../../authority/hold.js'
import type { Countersignature, Shown, Signature } from '../../authority/statements.js'
import { InterlockError } from '../../base/errors.js'
import { ownKeysOf } from '../../deployment/approver-keys.js'
import type { Receipt, SignedVote } from '../../receipts/receipt.js'
import { publicKeysOf } from '../../records/public-keys.js'
import { refuseTwoRoles } from '../../verify/keys.js'
import { isCountersigned, isSigned } from '../../verify/votes.js'
import type { Parts } from '../parts.js'

const MAX_BROWSERS_PER_APPROVER = 20

interface BrowserKey {
  key: string
  expiresAt: number
  /** The approver's own key, if that vouched for it. */
  vouchedBy?: string
}

const browsersIn = ({ store }: Parts) => store.documents<BrowserKey[]>('browser-keys')

export function shownIn(parts: Parts, { id, receipt, policy }: Hold): Shown {
  const [held] = parts.store
    .receipts({ afterSeq: receipt - 1, limit: 1 })
    .map(({ text }) => JSON.parse(text) as Receipt)
  if (!held?.evidence) throw new InterlockError('not-found', `There is no hold "${id}".`)
  return { hold: id, receipt, action: held.evidence, policy }
}

/** Records a browser's key as the approver's, for a time. Runs inside a transaction. */
export function enrol(
  parts: Parts,
  name: string,
  { key, countersigned }: { key: string; countersigned?: Countersignature },
  lifetimeMs: number,
): void {
  const { ledger, votes, deployment } = parts
  const approver = votes.approver(name)
  const stamp = ledger.stamp()
  const enrolment = { approver: name, key, countersigned, expiresAt: stamp.time + lifetimeMs }
  const ownKeys = ownKeysOf(deployment.data, approver)
  if (countersigned && !isCountersigned({ ...enrolment, time: stamp.time }, ownKeys))
    throw new InterlockError('refused', `That link was not signed with the key of "${name}", or has expired.`)
  ledger.record({ kind: 'enrolment', tenant: approver.tenant, ...enrolment }, undefined, stamp)
  const others =
    browsersIn(parts)
      .get(name)
      ?.filter((each) => each.key !== key) ?? []
  const added = { key, expiresAt: enrolment.expiresAt, vouchedBy: countersigned?.own.key }
  browsersIn(parts).put(name, [...others, added].slice(-MAX_BROWSERS_PER_APPROVER))
}

/** What the vote's receipt carries. If the policy states the approver's key, a browser signs only by that key's authority. */
export function checkedSignature(
  parts: Parts,
  hold: Hold,
  { approver: name, verdict, shareMs }: Pick<Vote, 'approver' | 'verdict' | 'shareMs'>,
  given: Signature | undefined,
): SignedVote {
  const { ledger, votes, deployment } = parts
  const approver = votes.approver(name)
  if (!given)
    throw new InterlockError(
      'refused',
      'The vote must be signed. "holds/statement" says what to sign, as "interlock approve" does.',
    )
  const ownKeys = ownKeysOf(deployment.data, approver)
  const isTheirs = ({ key, expiresAt, vouchedBy }: BrowserKey) =>
    key === given.key && ledger.now() < expiresAt && (!approver.key || vouchedBy === approver.key)
  if (!(ownKeys.includes(given.key) || browsersIn(parts).get(name)?.some(isTheirs))) {
    throw new InterlockError(
      'refused',
      `The vote must be signed with the key of "${name}". Give it with --key, or sign in with a link that it signed.`,
    )
  }
  refuseTwoRoles([...publicKeysOf(deployment.data), { role: 'approver', publicKey: given.key }])
  const { receipt, action, policy } = shownIn(parts, hold)
  const signed = { receipt, action, policy, ...given }
  if (isSigned({ approver: name, hold: hold.id, verdict, shareMs, signed })) return signed
  throw new InterlockError('refused', `The signature is not for this verdict on hold ${hold.id}.`)
}
