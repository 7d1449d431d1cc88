// A stdio MCP server that lists the tools in a saved `tools/list` result, and runs none of them.
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const listed = JSON.parse(readFileSync(process.argv[2], 'utf8'))
const RESULTS = {
  initialize: {
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'listing', version: '1' },
  },
  'tools/list': { tools: listed.tools ?? listed },
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line)
  const answer = RESULTS[method]
    ? { result: RESULTS[method] }
    : { error: { code: -32601, message: 'Method not found' } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
}
