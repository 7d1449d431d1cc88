// Interlock and the official SDK's pass-through, before the same HTTP upstream.
import { connect } from '../support/clients.mjs'
import { compareGateways } from '../support/gateways.mjs'
import { deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { inBench, startServer } from '../support/processes.mjs'

export async function* rows() {
  const echo = await startEcho()
  const sdk = await startServer(['--no-warnings', inBench('peers/sdk-pass-through.mjs'), echo.upstream.url])
  const session = await connect(sdk.url)
  const gateways = {
    Interlock: await serve(deploymentOf({ upstreams: { echo: echo.upstream } })),
    'SDK pass-through': { child: sdk.child, connect: () => session },
    direct: { connect: () => connect(echo.url) },
  }
  yield* compareGateways(gateways, 'SDK pass-through', {
    throughput: { atLeast: 3 },
    latency: { atMost: 0.6 },
  })
}
