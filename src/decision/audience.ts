import type { Action, ActionTarget } from '../contracts/action.js'
import { audienceOf, labelOf } from '../contracts/marks.js'
import { Places, parsePlace } from '../contracts/places.js'
import { upstreamOf } from '../contracts/resources.js'
import type { Policy } from '../policy/program/compile.js'
import type { Asking } from './asked.js'

interface Sender {
  tool: string
  asking: Asking
}

/** Whether the action would put data with this mark before someone outside its audience. */
export function exposes(action: Action, mark: string, policy: Policy, { tool, asking }: Sender): boolean {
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
    (audience?.asked && (staysInService(target, audienceOf(mark), tool) || asking.allowsSendTo(target)))
  return !recipients.every(mayReceive)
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
