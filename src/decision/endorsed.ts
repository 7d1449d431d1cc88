import { type Place, Places } from '../contracts/places.js'
import type { Policy } from '../policy/program/compile.js'

/** The policy as it stands for someone with these further endorsed places. */
export function withEndorsed(policy: Policy, places: readonly Place[]): Policy {
  const { own, endorsed } = policy.organisation
  return places.length === 0
    ? policy
    : { ...policy, organisation: { own, endorsed: new Places([...endorsed.all, ...places]) } }
}
