import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'

/** Systems hand out ports from 32,768 up. */
const [FIRST_PORT, BLOCKS, BLOCK_PORTS] = [12_000, 40, 500]
const block = FIRST_PORT + (Number(process.env.VITEST_POOL_ID ?? 0) % BLOCKS) * BLOCK_PORTS
let next = randomInt(BLOCK_PORTS)

/**
 * A port for a server that starts later, or restarts. While it is free, the system gives it to nobody who asks for
 * port 0, and each of the test runner's workers has a block of its own.
 */
export async function reservedPort() {
  for (let tries = 0; tries < BLOCK_PORTS; tries++) {
    const port = block + (next++ % BLOCK_PORTS)
    const probe = createServer().listen(port, '127.0.0.1')
    if (await once(probe, 'listening').catch(() => false))
      return once(probe.close(), 'close').then(() => port)
  }
  throw new Error(`No port is free among the ${BLOCK_PORTS} from ${block}.`)
}
