// The same tools on both generations of the official SDK. Run with `1` or `2`, it serves them on stdio.
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { McpServer as McpServer1 } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { EmptyResultSchema } from '@modelcontextprotocol/sdk/types.js'
import { McpServer as McpServer2 } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

const say = (value) => ({ content: [{ type: 'text', text: String(value) }] })
export const newState = () => ({ cancelled: [], hasGrown: false })

function addTools(server, state, contextOf, announce) {
  const add = (name, shape, run) =>
    server.registerTool(name, { inputSchema: z.object(shape) }, async (args, context) =>
      say(await run(args, contextOf(context))),
    )
  const addGrown = () => add('grown', {}, () => 'new')
  add('echo', { text: z.string(), delayMs: z.number() }, ({ text, delayMs }) => sleep(delayMs, text))
  add('wait', { label: z.string() }, async ({ label }, { signal, meta, notify }) => {
    const aborted = once(signal, 'abort')
    const params = { progressToken: meta.progressToken, progress: 1, total: 2, message: label }
    await notify({ method: 'notifications/progress', params })
    await aborted
    state.cancelled.push(label)
  })
  add('cancelled', {}, () => state.cancelled)
  add('grow', {}, () => {
    state.hasGrown = true
    addGrown()
    announce?.()
  })
  add('locate', { region: z.string().meta({ 'x-mcp-header': 'Region' }) }, ({ region }) => region)
  add('ask', { method: z.string() }, ({ method }, { request }) =>
    request({ method }, EmptyResultSchema).then(JSON.stringify, (error) => error.code),
  )
  if (state.hasGrown) addGrown()
  return server
}

export function sdk1Server(state) {
  return addTools(new McpServer1({ name: 'one', version: '1' }), state, (extra) => ({
    signal: extra.signal,
    meta: extra._meta,
    notify: extra.sendNotification,
    request: extra.sendRequest,
  }))
}

export function sdk2Server(state, announce) {
  const contextOf = ({ mcpReq }) => ({ signal: mcpReq.signal, meta: mcpReq._meta, notify: mcpReq.notify })
  return addTools(new McpServer2({ name: 'two', version: '2' }), state, contextOf, announce)
}

if (process.argv[2] === '1') await sdk1Server(newState()).connect(new StdioServerTransport())
if (process.argv[2] === '2') serveStdio(() => sdk2Server(newState()), { legacy: 'reject' })
