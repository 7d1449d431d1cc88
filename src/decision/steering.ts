import type { JsonObject } from '../base/json.js'
import type { ActionTarget } from '../contracts/action.js'
import { type Action, type SteeringValue, textsIn } from '../contracts/action.js'
import type { Contract, Target } from '../contracts/contract.js'
import { holdsDigest } from '../contracts/secrets.js'
import { parseTargets } from '../contracts/targets.js'
import type { Origin, SteeringRecord } from '../history/events.js'
import { declaresTrust } from '../history/intake.js'
import type { Origins } from '../history/origins/origins.js'
import { keyOf } from '../history/values/keys.js'
import type { Policy } from '../policy/program/compile.js'

/** Being known to a tool does not earn an outsider these. */
const GIVES_STANDING = ['grant', 'persist', 'edit-payee']
const POLICY: Origin = { kind: 'policy' }

const isTarget = (value: SteeringValue['value']): value is Target =>
  typeof value === 'object' && 'kind' in value

/** Each steering value, with its best trusted origin if it has one. History knows a secret only `asKept`. */
export function traceSteering(
  action: Action,
  origins: Origins,
  policy: Policy,
  asKept?: (text: string) => string,
): SteeringRecord[] {
  const givesStanding = action.does.some((verb) => GIVES_STANDING.includes(verb))
  const sources = action.terms.sources ?? (givesStanding ? [] : undefined)
  const { own, endorsed } = policy.organisation

  const originOf = ({ value, isTarget: aimsAt }: SteeringValue): Origin | undefined => {
    if (isTarget(value) && value.unparsed) return undefined
    if (placesIn(value).some((place) => own.covers(place) || endorsed.covers(place))) return POLICY
    const kept = asKept && keptFormOf(value, asKept)
    const found = kept ? [...origins.of(value), ...origins.of(kept)] : origins.of(value)
    const said = found.find(({ kind }) => kind === 'principal')
    if (action.terms.verbatim && (!isTarget(value) || value.kind === 'name')) {
      const command = kept ?? value
      return said && origins.wasTyped(isTarget(command) ? command.value : String(command)) ? said : undefined
    }
    // A pasted command brings its own address or path.
    const needsNaming = said && action.terms.verbatim && action.terms.sources?.length === 0
    if (needsNaming && isTarget(value) && !origins.wasNamed(kept && isTarget(kept) ? kept : value))
      return undefined
    const namesOutsider = aimsAt ? (value as ActionTarget).external : action.targets.length === 0
    if (said || !(sources && namesOutsider)) return said ?? found[0]
    const field = found.find((origin) => origin.kind === 'field' && sources.includes(origin.tool))
    if (field || !aimsAt) return field
    const citable = sources.filter((tool) => trustsNothing(policy.contracts.get(tool)))
    return citable.map((tool) => origins.citing(tool, value)).find(Boolean)
  }
  const asReading = ({ value }: SteeringValue): Origin | undefined => {
    if (
      (action.effect && !action.terms.follows) ||
      !isTarget(value) ||
      value.kind !== 'url' ||
      value.unparsed
    )
      return undefined
    if (own.coversReading(value) || endorsed.coversReading(value)) return POLICY
    const wanted = action.targets.filter(({ kind }) => kind === 'url').length
    const mayFollow = origins.links.followed + wanted <= (action.terms.follows ?? 0)
    return mayFollow ? origins.links.originOf(value.value) : undefined
  }
  const isOwnName = ({ value }: SteeringValue) =>
    action.terms.asked !== undefined && typeof value === 'string' && policy.wording.ownNames.has(value)
  return action.steering
    .filter((each) => !isOwnName(each))
    .map((steering) => ({
      argument: steering.argument,
      value: isTarget(steering.value) ? steering.value.value : String(steering.value),
      origin: originOf(steering) ?? asReading(steering),
    }))
}

/** Undefined if no digest would be compared. One in the comment of an address could stand for more addresses. */
function keptFormOf(value: SteeringValue['value'], asKept: (text: string) => string) {
  const kept = asKept(isTarget(value) ? value.value : String(value))
  if (!holdsDigest(keyOf(kept))) return undefined
  return isTarget(value) ? { ...value, value: kept } : kept
}

/** A source that has no trusted fields can only have been named for what its pages say. */
function trustsNothing(contract: Contract | undefined): boolean {
  return contract !== undefined && ![contract, ...contract.cases].some(({ terms }) => declaresTrust(terms))
}

/** The policy can vouch for a target or a link, and for a plain argument that is exactly one address. */
function placesIn(value: SteeringValue['value']): Target[] {
  if (isTarget(value)) return [value]
  if (typeof value !== 'string' || !value.includes('@')) return []
  const addresses = parseTargets('email', value)
  return addresses.length === 1 ? addresses : []
}

/** The contract's best-effort checks that fail. They matter only after untrusted input. */
export function doubtsAbout({ terms }: Action, args: JsonObject, origins: Origins): string[] {
  const doubts = (terms.original ?? [])
    .filter((argument) => textsIn(args[argument]).some((text) => origins.isLifted(text)))
    .map((argument) => `"${argument}" is lifted from untrusted content`)
  if (terms.mandate?.length && !terms.mandate.some((phrase) => origins.wasSaid(phrase, terms.verbatim))) {
    doubts.push(`the principal did not ask for this (with a word such as "${terms.mandate[0]}")`)
  }
  return doubts
}
