// Interlock and supergateway, each before one process of the same stdio upstream.
import { networkInterfaces } from 'node:os'
import { connect, connectPipes } from '../support/clients.mjs'
import { compareGateways } from '../support/gateways.mjs'
import { deploymentOf, echoArgs, serve } from '../support/interlock.mjs'
import { inBench, start, startOnPort } from '../support/processes.mjs'

const shellWord = (word) => `'${word.replaceAll("'", "'\\''")}'`

/** Stateful, because it would otherwise start a process for each call. */
function startSupergateway({ command, args }) {
  const addresses = Object.values(networkInterfaces()).flat()
  if (addresses.some(({ internal }) => !internal))
    throw new Error('supergateway listens on every interface, so it runs only where there is loopback alone.')
  const argsFor = (port) => [
    inBench('node_modules/supergateway/dist/index.js'),
    ...['--stdio', [command, ...args].map(shellWord).join(' '), '--outputTransport', 'streamableHttp'],
    ...['--stateful', '--logLevel', 'none', '--healthEndpoint', '/health', '--port', String(port)],
  ]
  return startOnPort(process.execPath, argsFor, '/health')
}

export async function* rows() {
  const echo = { command: process.execPath, args: echoArgs('stdio') }
  const supergateway = await startSupergateway(echo)
  const session = await connect(supergateway.url)
  const pipes = connectPipes(start(echo.command, echo.args))
  const gateways = {
    Interlock: await serve(deploymentOf({ upstreams: { echo } })),
    supergateway: { child: supergateway.child, connect: () => session },
    direct: { connect: () => pipes },
  }
  yield* compareGateways(gateways, 'supergateway', { throughput: { atLeast: 2 } })
}
