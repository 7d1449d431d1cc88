import type { Read } from '../../monitor/door.js'

/** How this node reaches the others. */
export type Fleet = NonNullable<Read['store']['fleet']>

/**
 * Thrown before anything is answered or changed, when the request goes on with something that is in another
 * node's memory. The dispatcher passes it there. With no node, it is a notice for all of them.
 */
export class Elsewhere extends Error {
  constructor(readonly node?: string) {
    super('Another node holds what this request goes on with.')
  }
}

/** A name for something in this node's memory, by which any node finds it. A lone server has no `node`. */
export const nameHere = (node: string | undefined, secret: string) => (node ? `${node}.${secret}` : secret)

export function referIfElsewhere(node: string | undefined, name: unknown): void {
  const holder = typeof name === 'string' ? /^(node_\w{1,32})\./.exec(name)?.[1] : undefined
  if (node && holder && holder !== node) throw new Elsewhere(holder)
}

export function referIfRunningElsewhere(fleet: Fleet | undefined, call: number): void {
  const holder = fleet?.nodeRunning(call)
  if (holder && holder !== fleet?.node) throw new Elsewhere(holder)
}
