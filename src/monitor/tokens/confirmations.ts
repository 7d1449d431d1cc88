import { setTimeout as sleep } from 'node:timers/promises'
import type { FleetNode, Sharing } from '../../store/sharing.js'

const PATIENCE_MS = 2000
const POLL_MS = 10

export type Unconfirmed = Pick<FleetNode, 'id' | 'place' | 'url' | 'lastSeen'>

/** Waits a little for the live nodes to apply a change to the stops, and lists every node that has not. */
export async function unconfirmedNodes(sharing: Sharing, receipt: number): Promise<Unconfirmed[]> {
  const deadline = performance.now() + PATIENCE_MS
  for (;;) {
    const behind = (await sharing.nodes()).filter(({ confirmedStop }) => confirmedStop < receipt)
    if (performance.now() > deadline || !behind.some(({ isAlive }) => isAlive))
      return behind.map(({ id, place, url, lastSeen }) => ({ id, place, url, lastSeen }))
    await sleep(POLL_MS)
  }
}
