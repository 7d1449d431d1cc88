// A stdio MCP server. It writes each payment's number to seen.log before it answers.
import { appendFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const tool = { name: 'pay', inputSchema: { type: 'object', properties: { to: {}, memo: {} } } }
const results = {
  initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} } },
  'tools/list': { tools: [tool] },
  'tools/call': { content: [{ type: 'text', text: 'paid' }] },
}

// It outlives a killed server for long enough to take what was already in the pipe, as a real one would.
process.stdout.on('error', () => {})
createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  if (method === 'tools/call') appendFileSync('seen.log', `${params.arguments.to}\n`)
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }))
})
