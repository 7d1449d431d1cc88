import { lowerCase } from '../base/words.js'
import type { Approver } from './policy.js'

// A person who approves as a member of groups is named "SEAT+SEAT/ADDRESS", after the approvers whose groups they
// are in. The name says all that a vote needs, so a replay checks it without asking the identity provider.
const MEMBER = /^([\w.@+-]+)\/([^\s/\\]+@[^\s/\\]+)$/

export const isSameAddress = (first: string | undefined, second: string | undefined) =>
  first !== undefined && second !== undefined && lowerCase(first) === lowerCase(second)

/** The policy's approvers. Members of their groups can be looked up by name too, and are not listed. */
export class Approvers extends Map<string, Approver> {
  override get(name: string): Approver | undefined {
    const [, seatNames, email] = MEMBER.exec(name) ?? []
    if (!seatNames || !email) return super.get(name)
    const seats = seatNames.split('+').map((each) => super.get(each))
    const tenant = seats[0]?.tenant
    const isOpenTo = (seat: Approver | undefined): seat is Approver =>
      seat !== undefined &&
      seat.tenant === tenant &&
      !seat.key &&
      (!!seat.group || isSameAddress(seat.email, email))
    if (tenant === undefined || !seats.every(isOpenTo)) return undefined
    return {
      name,
      tenant,
      email,
      may: seats.flatMap(({ may }) => may),
      seats: seats.map((seat) => seat.name),
    }
  }

  override has(name: string): boolean {
    return this.get(name) !== undefined
  }
}

/** Who a person is that signed in with this verified address and these groups. A session is for one tenant. */
export function approverSignedInAs(
  approvers: ReadonlyMap<string, Approver>,
  email: string,
  groups: readonly string[],
): Approver | undefined {
  const all = [...approvers.values()]
  const own = all.find((each) => isSameAddress(each.email, email))
  const joined = all.filter(({ group }) => group !== undefined && groups.includes(group))
  const seats = joined.filter(({ tenant }) => tenant === (own ?? joined[0])?.tenant)
  // An approver with a key of their own votes only under that key.
  if (own?.key || seats.length === 0) return own
  const names = new Set([...(own ? [own] : []), ...seats].map(({ name }) => name))
  return approvers.get(`${[...names].join('+')}/${lowerCase(email)}`)
}

/** Why an account with the approver's address cannot vote for them, as one in Slack would. */
export function whyAddressIsNotEnough(approvers: ReadonlyMap<string, Approver>, approver: Approver) {
  const { name, tenant, email, key } = approver
  if (key) return `The votes of "${name}" must be signed with their key.`
  // One account would have two votes, or approve under one name what it asked for under the other.
  const other = [...approvers.values()].find(
    (each) => each.name !== name && each.tenant === tenant && isSameAddress(each.email, email),
  )
  return other && `"${name}" and "${other.name}" have the same address.`
}
