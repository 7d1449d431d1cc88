// Light clients. The official MCP client costs more per call than the gateways that would be measured with it.
import { createInterface } from 'node:readline'
import { Agent } from 'undici'

const PROTOCOL_VERSION = '2025-11-25'
const dispatcher = new Agent()
let lastId = 0

export async function send(origin, path, value, { method = 'POST', headers } = {}) {
  const response = await dispatcher.request({
    ...{ origin, path, method, body: JSON.stringify(value) },
    headers: { 'content-type': 'application/json', ...headers },
  })
  const text = await response.body.text()
  if (response.statusCode >= 300) throw new Error(`${path} answered ${response.statusCode}: ${text}`)
  return { headers: response.headers, text }
}

export const bearer = (token) => ({ authorization: `Bearer ${token}` })

export const post = async (origin, path, value, headers) =>
  JSON.parse((await send(origin, path, value, { headers })).text)

const requestOf = (method, params) => ({ jsonrpc: '2.0', id: ++lastId, method, params })

function resultOf(text) {
  const json = text.startsWith('{') ? text : text.slice(text.lastIndexOf('data: {') + 'data: '.length)
  const { result, error } = JSON.parse(json)
  if (error) throw new Error(`The call failed: ${JSON.stringify(error)}`)
  return result
}

/** Opens an MCP connection over HTTP, and gives its `callTool(name, args)`. */
export async function connect(url, { token, prefix = '' } = {}) {
  const headers = { accept: 'application/json, text/event-stream', ...(token && bearer(token)) }
  const exchange = (message) => send(url, '/mcp', message, { headers })
  const clientInfo = { name: 'bench', version: '1' }
  const opened = await exchange(
    requestOf('initialize', { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo }),
  )
  headers['mcp-protocol-version'] = PROTOCOL_VERSION
  headers['mcp-session-id'] = opened.headers['mcp-session-id']
  await exchange({ jsonrpc: '2.0', method: 'notifications/initialized' })
  return async (name, args) =>
    resultOf((await exchange(requestOf('tools/call', { name: prefix + name, arguments: args }))).text)
}

/** The same over a child's pipes, for the echo server, which answers in order and needs no handshake. */
export function connectPipes({ stdin, stdout }) {
  const waiting = []
  createInterface(stdout).on('line', (line) => waiting.shift()(line))
  return (name, args) => {
    stdin.write(`${JSON.stringify(requestOf('tools/call', { name, arguments: args }))}\n`)
    return new Promise((resolve) => waiting.push(resolve)).then(resultOf)
  }
}
