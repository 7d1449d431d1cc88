// An MCP server that does as little as one can, so that a benchmark measures what stands in front of it.
// Usage: node echo-server.mjs http|stdio SEED. Over HTTP it listens on a free loopback port and prints its address.
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'
import { TOOLS, toolsOf } from './workload.mjs'

const [transport, seed] = process.argv.slice(2)
const callTool = toolsOf(seed)

function resultOf({ method, params }) {
  if (method === 'tools/call') return callTool(params.name, params.arguments)
  if (method === 'tools/list') return { tools: TOOLS }
  if (method !== 'initialize') return undefined
  return {
    protocolVersion: params.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'echo', version: '1' },
  }
}

function replyTo(line) {
  const message = JSON.parse(line)
  if (message.id === undefined) return undefined
  const result = resultOf(message)
  const error = result ? undefined : { code: -32601, message: 'Method not found' }
  return JSON.stringify({ jsonrpc: '2.0', id: message.id, result, error })
}

if (transport === 'http') {
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end()
    const chunks = []
    request.on('data', (chunk) => chunks.push(chunk))
    request.on('end', () => {
      const reply = replyTo(Buffer.concat(chunks).toString())
      response.writeHead(reply ? 200 : 202, { 'content-type': 'application/json' }).end(reply)
    })
  })
  server.listen(0, '127.0.0.1', () =>
    console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` })),
  )
} else {
  createInterface(process.stdin).on('line', (line) => {
    const reply = replyTo(line)
    if (reply) process.stdout.write(`${reply}\n`)
  })
}
