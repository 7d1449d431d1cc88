import { parentPort, workerData } from 'node:worker_threads'
import type { Client } from 'pg'
import { messageOf } from '../../base/errors.js'
import type { BridgeEnds, Reply } from './bridge.js'
import { connect, PATIENCE_MS, type Statement, sever } from './connection.js'

const { url, port, replies } = workerData as BridgeEnds
let connected: Client | undefined

async function rowsOf(statement: Statement): Promise<unknown[]> {
  const client = connected ?? (await connect(url, PATIENCE_MS))
  if (client !== connected) {
    if (connected) sever(connected)
    connected = client.on('error', () => forget(client))
  }
  try {
    return (await client.query(statement)).rows
  } catch (error) {
    forget(client)
    throw error
  }
}

function forget(client: Client): void {
  if (connected === client) connected = undefined
  sever(client)
}

port.on('message', async ({ id, statement }: { id: number; statement: Statement }) => {
  const reply: Reply = await rowsOf(statement).then(
    (rows) => ({ id, rows }),
    (error) => ({ id, error: messageOf(error) }),
  )
  port.postMessage(reply)
  Atomics.add(replies, 0, 1)
  Atomics.notify(replies, 0)
})
parentPort?.postMessage('started')
