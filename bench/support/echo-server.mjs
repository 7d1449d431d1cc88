// An MCP server that does as little as one can, so that a benchmark measures what stands in front of it.
// With "http" it listens on a free loopback port and prints its address; otherwise it speaks stdio.
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'

const text = { type: 'string' }
const TOOLS = [
  {
    name: 'read',
    inputSchema: { type: 'object', properties: { id: text, bytes: { type: 'integer' } }, required: ['id'] },
  },
  {
    name: 'send',
    inputSchema: { type: 'object', properties: { to: text, body: text }, required: ['to', 'body'] },
  },
]

function resultOf({ method, params }) {
  if (method === 'initialize') {
    return {
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'echo', version: '1' },
    }
  }
  if (method === 'tools/list') return { tools: TOOLS }
  if (method !== 'tools/call') return undefined
  const { id, bytes = 100 } = params.arguments
  const record = params.name === 'read' && {
    id,
    email: `${id}@customer.example`,
    notes: 'lorem ipsum '.repeat(bytes / 12),
  }
  return { content: [{ type: 'text', text: record ? JSON.stringify(record) : 'Sent.' }] }
}

function replyTo(line) {
  const message = JSON.parse(line)
  if (message.id === undefined) return undefined
  const result = resultOf(message)
  const error = result ? undefined : { code: -32601, message: 'Method not found' }
  return JSON.stringify({ jsonrpc: '2.0', id: message.id, result, error })
}

if (process.argv[2] === 'http') {
  const server = createServer((request, response) => {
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
