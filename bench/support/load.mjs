import { Pool } from 'undici'

/** A light MCP client. The official one costs more per call than the gateways that are measured with it. */
export function connect(url, token) {
  const pool = new Pool(url, { connections: 64 })
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': '2025-11-25',
    ...(token && { authorization: `Bearer ${token}` }),
  }
  let id = 0
  const call = async (params) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: ++id, method: 'tools/call', params })
    const reply = await (await pool.request({ path: '/mcp', method: 'POST', headers, body })).body.text()
    if (!reply.includes('"content"') || reply.includes('"isError":true'))
      throw new Error(`A call failed: ${reply}`)
  }
  return { call, close: () => pool.close() }
}

/** Makes `count` calls, `concurrency` at a time. */
export async function measure(call, count, concurrency) {
  const latenciesMs = []
  let started = 0
  const startMs = performance.now()
  const worker = async () => {
    while (started < count) {
      const callMs = performance.now()
      await call(started++)
      latenciesMs.push(performance.now() - callMs)
    }
  }
  await Promise.all(Array.from({ length: concurrency }, worker))
  const perSecond = count / ((performance.now() - startMs) / 1000)
  latenciesMs.sort((first, second) => first - second)
  const percentileUs = (share) => latenciesMs[Math.floor(count * share)] * 1000
  return { perSecond, p50Us: percentileUs(0.5), p99Us: percentileUs(0.99) }
}
