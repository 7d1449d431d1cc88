import type { Action, ActionTarget } from '../contracts/action.js'
import { audienceOf, labelOf } from '../contracts/marks.js'
import { Places, parsePlace } from '../contracts/places.js'
import { upstreamOf } from '../contracts/resources.js'
import type { Deposit } from '../contracts/sql/statement.js'
import type { Owners } from '../history/owners.js'
import type { Policy } from '../policy/program/compile.js'
import type { Asking } from './asked.js'

interface Sender {
  tool: string
  asking: Asking
  owners: Owners
}

/** Whether the action would put data with this mark before someone outside its audience. */
export function exposes(
  action: Action,
  mark: string,
  policy: Policy,
  { tool, asking, owners }: Sender,
): boolean {
  // A label that the policy no longer declares has no audience.
  const audience = policy.labels.get(labelOf(mark))?.audience
  if (audience?.anyone) return false
  if (action.public) return true
  const recipients = action.targets.filter(({ kind }) => kind !== 'path')
  if (recipients.length === 0) return !audience?.internal

  const mayReceive = (target: ActionTarget) =>
    (audience?.internal && !target.external) ||
    (audience?.endorsed && policy.organisation.endorsed.covers(target)) ||
    audience?.places.covers(target) ||
    isOwnAudience(target, audienceOf(mark), policy) ||
    (!target.unparsed && belongsTo(target.value.toLowerCase(), mark, owners)) ||
    (audience?.asked && (staysInService(target, audienceOf(mark), tool) || asking.allowsSendTo(target)))
  return !recipients.every(mayReceive)
}

function belongsTo(owner: string, mark: string, owners: Owners): boolean {
  const audience = audienceOf(mark)
  return audience !== undefined && (audience === owner || owners.areSame(audience, owner))
}

/**
 * The marks that a write of rows passes on to later reads. A mark stays behind when it goes only to its owner's
 * rows, and to columns that have its label anyway: otherwise one customer's ticket would mark the whole table.
 */
export function marksPassed(
  { deposits }: Action,
  marks: readonly string[],
  owners: Owners,
): string[] | undefined {
  const staysIn = (mark: string, deposit: Deposit) =>
    deposit.labels.includes(labelOf(mark)) &&
    deposit.owners.length > 0 &&
    deposit.owners.every((owner) => belongsTo(owner, mark, owners))
  return deposits && marks.filter((mark) => !deposits.every((deposit) => staysIn(mark, deposit)))
}

/** The audience `upstream:NAME` is the channels, people and accounts that this upstream knows by name. */
function staysInService(
  { kind, unparsed }: ActionTarget,
  audience: string | undefined,
  tool: string,
): boolean {
  const isKnownThere = !unparsed && (kind === 'name' || kind === 'account')
  return isKnownThere && audience === `upstream:${upstreamOf(tool).toLowerCase()}`
}

function isOwnAudience(target: ActionTarget, audience: string | undefined, policy: Policy): boolean {
  if (audience === undefined || target.unparsed) return false
  if (target.value.toLowerCase() === audience) return true
  // The audience came from a call's arguments, so it names one place and is never a pattern.
  const place = audience.includes('*') ? undefined : parsePlace(audience, policy.sources)
  return place !== undefined && new Places([place]).covers(target)
}
