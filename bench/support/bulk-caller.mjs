// A thread that makes one large read for each message, so that its parsing delays no call that is being timed.
import { parentPort, workerData } from 'node:worker_threads'
import { connect } from './clients.mjs'
import { randomOf } from './random.mjs'
import { agentOf } from './workload.mjs'

const { url, token, seed, bytes } = workerData
const callTool = await connect(url, { token, prefix: 'bulk__' })
const read = agentOf(randomOf(seed, 'bulk'), callTool, { bytes, sends: false })
parentPort.on('message', async () => parentPort.postMessage(await read()))
