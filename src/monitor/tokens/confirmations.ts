import { setTimeout as sleep } from 'node:timers/promises'
import type { Fleet, FleetNode } from '../../store/fleet.js'

const PATIENCE_MS = 2000
const POLL_MS = 10

export type Unconfirmed = Pick<FleetNode, 'id' | 'place' | 'url' | 'lastSeen'>

/** Waits a little for the live nodes to apply a change to the stops, and lists every node that has not. */
export async function unconfirmedNodes(fleet: Fleet, receipt: number): Promise<Unconfirmed[]> {
  const deadline = performance.now() + PATIENCE_MS
  for (;;) {
    const behind = (await fleet.nodes()).filter(({ confirmedStop }) => confirmedStop < receipt)
    if (performance.now() > deadline || !behind.some(({ isAlive }) => isAlive))
      return behind.map(({ id, place, url, lastSeen }) => ({ id, place, url, lastSeen }))
    await sleep(POLL_MS)
  }
}
