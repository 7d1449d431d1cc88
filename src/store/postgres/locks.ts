import { keysAbove } from '../../contracts/resources.js'
import type { Owner } from '../../history/feed.js'
import type { Claim } from '../fleet.js'
import { indexable } from './connection.js'

/** PostgreSQL keeps all locks in one table of a fixed size. */
export const MAX_LOCKS = 256

/** `free` holds nothing: it finds, once the other locks are held, that nobody else holds this one. */
export interface Lock {
  key: string
  mode: 'exclusive' | 'free' | 'shared'
}

export const FLEET = 'fleet'
const EVERYTHING: readonly Lock[] = [{ key: FLEET, mode: 'exclusive' }]

export const keyOf = ({ tenant, principal }: Owner) =>
  principal === undefined
    ? `tenant ${indexable(tenant)}`
    : `principal ${indexable(`${tenant}\n${principal}`)}`

export const locksAll = (locks: readonly Lock[]) => locks === EVERYTHING

export function locksFor(claim: Claim | undefined): readonly Lock[] {
  if (!claim) return EVERYTHING
  const { tenant, wholeTenant, reads = [], writes = [] } = claim
  const locks: Lock[] = [
    { key: FLEET, mode: 'shared' },
    { key: keyOf(claim), mode: 'exclusive' },
    // Shared whatever the policy says, because another node's may have a rule over the tenant.
    { key: keyOf({ tenant }), mode: wholeTenant ? 'exclusive' : 'shared' },
  ]
  // Readers go together and so do writers. Each raises its own side's flag, and then finds the other's down.
  const meet = (place: string, own: string, other: string) => {
    const name = `within ${indexable(`${tenant}\n${place}`)}`
    locks.push({ key: `${name} ${own}`, mode: 'shared' }, { key: `${name} ${other}`, mode: 'free' })
  }
  for (const key of reads) {
    if (locks.length > MAX_LOCKS) break
    for (const place of [`>${key}`, ...[key, ...keysAbove(key)].map((each) => `=${each}`)].slice(
      0,
      MAX_LOCKS,
    ))
      meet(place, 'read', 'write')
  }
  for (const key of writes) {
    if (locks.length > MAX_LOCKS) break
    for (const place of [`=${key}`, ...keysAbove(key).map((each) => `>${each}`)].slice(0, MAX_LOCKS))
      meet(place, 'write', 'read')
  }
  return locks.length > MAX_LOCKS ? EVERYTHING : locks
}

export const nameOf = ({ key, mode }: Lock) => `${key}\n${mode}`

/** In the one order that all nodes take them in. Of one key's, the strongest comes first. */
export function inOrder(locks: readonly Lock[]): Lock[] {
  const byName = new Map(locks.map((lock) => [nameOf(lock), lock]))
  return [...byName.keys()].sort().map((name) => byName.get(name) as Lock)
}

/** Locks that are spoken for on this node. */
export class LockSet {
  readonly #modes = new Map<string, Lock['mode']>()

  add(locks: readonly Lock[]): void {
    for (const { key, mode } of locks)
      this.#modes.set(key, (this.#modes.get(key) ?? mode) === mode ? mode : 'exclusive')
  }

  excludes(locks: readonly Lock[]): boolean {
    return locks.some(({ key, mode }) => {
      const held = this.#modes.get(key)
      return held !== undefined && (held !== mode || mode === 'exclusive')
    })
  }
}
