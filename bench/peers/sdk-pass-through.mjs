// A gateway that checks nothing, on the official SDK's stock Server, Client and transports: node sdk-pass-through.mjs URL
// It keeps one session and answers in plain JSON, which spares it a Server for each call and an event stream.
import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node'
import { Server } from '@modelcontextprotocol/server'

const identity = { name: 'pass-through', version: '1' }
const client = new Client(identity)
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])))

const server = new Server(identity, { capabilities: { tools: {} } })
server.setRequestHandler('tools/list', ({ params }) => client.listTools(params))
server.setRequestHandler('tools/call', ({ params }) => client.callTool(params))
const transport = new NodeStreamableHTTPServerTransport({
  sessionIdGenerator: randomUUID,
  enableJsonResponse: true,
})
await server.connect(transport)

const http = createServer(async (request, response) =>
  transport.handleRequest(request, response, await json(request)),
)
http.listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ url: `http://127.0.0.1:${http.address().port}` })),
)
