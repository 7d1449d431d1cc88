import { once } from 'node:events'
import { createServer } from 'node:http'
import { fileURLToPath } from 'node:url'
import { onTestFinished, vi } from 'vitest'
import { Cancellation } from '../../base/cancellation.js'
import { connectUpstream } from '../mcp/connect.js'

export const fixture = (name) => fileURLToPath(new URL(name, import.meta.url))
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 })
export const textOf = (outcome) => outcome.result?.content[0].text ?? outcome
export const namesOf = (tools) => tools.map((tool) => tool.name)

export function nodeServer(args, env = {}) {
  return { kind: 'stdio', command: process.execPath, args, env, cwd: process.cwd() }
}

/** An upstream that lasts as long as the test, with all that its observer was told. */
export function connect(spec, overrides = {}) {
  const logs = []
  const toolLists = []
  const upstream = connectUpstream(
    { name: 'test', timeoutMs: 30_000, ...spec },
    {
      onTools: (tools) => toolLists.push(tools),
      offers: () => true,
      log: (line) => logs.push(line),
      ...overrides,
    },
  )
  onTestFinished(() => upstream.close())
  const call = (tool, args = {}, caller = {}) =>
    upstream.call(tool, args, { cancellation: new Cancellation(), ...caller })
  return { upstream, call, logs, toolLists }
}

export async function httpServer(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const stop = () => {
    server.close()
    server.closeAllConnections()
  }
  onTestFinished(stop)
  const spec = { kind: 'http', url: `http://127.0.0.1:${server.address().port}/mcp`, headers: {} }
  return { spec, server, stop }
}
