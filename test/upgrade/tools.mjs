// One stdio MCP server for the upgrade test. Each call is logged, and answered from `answers.json` by its `id` or its tool.
import { appendFileSync, readFileSync } from 'node:fs'
import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js'

const { tools, answers } = JSON.parse(readFileSync('answers.json', 'utf8'))
const server = new Server({ name: 'office', version: '1.0.0' }, { capabilities: { tools: {} } })

server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }))
server.setRequestHandler(CallToolRequestSchema, ({ params: { name, arguments: args = {} } }) => {
  appendFileSync('calls.jsonl', `${JSON.stringify({ tool: name, args })}\n`)
  if (args.note === 'lose the reply') process.exit(1)
  return { content: [{ type: 'text', text: answers[args.id ?? name] ?? 'done' }] }
})
await server.connect(new StdioServerTransport())
