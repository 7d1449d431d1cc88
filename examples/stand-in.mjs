// Serves one of an example's stand-in MCP servers, named by the first argument. They change nothing outside.
// When CALL_LOG names a file, each call is appended to it as one JSON line.
import { appendFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { z } from 'zod'

const METHOD_NOT_FOUND = { code: -32601, message: 'Method not found' }

export function missing(what, id) {
  throw new Error(`There is no ${what} "${id}".`)
}

/** A loose schema keeps unexpected arguments, so that the log shows all that arrived. */
const schemaOf = ({ input }) => z.looseObject(input)

function callTool(server, tools, { name, arguments: given = {} }) {
  const textResult = (text) => ({ content: [{ type: 'text', text }] })
  try {
    const tool = Object.hasOwn(tools, name) ? tools[name] : missing('tool', name)
    const args = schemaOf(tool).parse(given)
    const { CALL_LOG } = process.env
    if (CALL_LOG) appendFileSync(CALL_LOG, `${JSON.stringify({ server, tool: name, args })}\n`)
    const result = tool.run(args)
    return textResult(typeof result === 'string' ? result : JSON.stringify(result))
  } catch (error) {
    return { ...textResult(error.message), isError: true }
  }
}

/** It speaks just enough MCP over stdio, so that installing Interlock need not bring an SDK for the demo. */
export function serveStandIn(servers) {
  const name = process.argv[2]
  if (!Object.hasOwn(servers, name)) {
    console.error(`Usage: node tools.mjs ${Object.keys(servers).join('|')}`)
    process.exit(2)
  }
  const tools = servers[name]
  const definitions = Object.entries(tools).map(([toolName, tool]) => ({
    ...{ name: toolName, description: tool.description },
    inputSchema: z.toJSONSchema(schemaOf(tool), { io: 'input' }),
  }))
  const methods = new Map([
    [
      'initialize',
      () => ({
        protocolVersion: '2025-11-25',
        capabilities: { tools: {} },
        serverInfo: { name, version: '1.0.0' },
      }),
    ],
    ['ping', () => ({})],
    ['tools/list', () => ({ tools: definitions })],
    ['tools/call', (params) => callTool(name, tools, params)],
  ])
  createInterface(process.stdin).on('line', (line) => {
    const { id, method, params } = JSON.parse(line)
    const result = methods.get(method)?.(params)
    if (id !== undefined)
      console.log(
        JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: METHOD_NOT_FOUND }) }),
      )
  })
}
