// A stdio server that misbehaves on request. It reports every line that it receives on stderr.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

const quirk = process.argv[2]
const write = (line) => process.stdout.write(`${line}\n`)
const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }))
const tool = (name) => ({ name, inputSchema: { type: 'object' }, 'x-unknown': { kept: true } })
const huge = () => ({ text: 'x'.repeat(64 * 1024 * 1024) })

const tools = {
  ok: (id) => send({ id, result: { pid: process.pid } }),
  raw: (id, { lines }) => write(lines.join('\n').replaceAll('$ID', id)),
  hang: () => {},
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  flood: (id) => {
    for (let line = 0; line < 20_000; line++) console.error('x'.repeat(200))
    process.stderr.write('', () => tools.ok(id))
  },
  crash: () => process.exit(3),
  deafen: (id) => {
    input.pause()
    setInterval(() => {}, 1000)
    tools.ok(id)
  },
  hugeIdFirst: (id) => send({ id, result: huge() }),
  hugeIdLast: (id) => send({ result: huge(), id }),
  leak: (id) => {
    const { KEY } = process.env
    console.error(`stderr ${KEY}\u001b[2J`)
    write(JSON.stringify({ stdout: KEY }))
    send({ id, error: { code: 1, message: `bad ${KEY}`, data: { KEY } } })
  },
  entrench: (id) => {
    const grandchild = spawn(process.execPath, ['-e', 'setTimeout(() => {}, 60000)'], { stdio: 'inherit' })
    process.on('SIGTERM', () => {})
    send({ id, result: { pids: [process.pid, grandchild.pid] } })
  },
}

function page(cursor = '0') {
  const next = String(Number(cursor) + 1)
  const nextCursor = { paged: cursor === '2' ? undefined : next, looping: '1', endless: next }[quirk]
  return { tools: [tool(`tool${cursor}`), { name: 'shapeless' }], nextCursor }
}

let probes = 0
function discover(id) {
  if (quirk === 'fragile') process.exit(1)
  if (quirk === 'silent' || (quirk === 'late' && probes++ === 0)) return
  if (quirk === 'late') send({ id, result: { supportedVersions: ['2026-07-28'], capabilities: {} } })
  else if (quirk === 'future')
    send({ id, error: { code: -32022, message: 'No', data: { supported: ['2099-01-01'] } } })
  else send({ id, error: { code: -32602, message: 'Not initialized' } })
}

const input = createInterface({ input: process.stdin }).on('line', (line) => {
  console.error(`received ${line.slice(0, 500)}`)
  const { id, method, params } = JSON.parse(line)
  if (method === 'server/discover') discover(id)
  if (method === 'initialize' && quirk === 'late')
    send({ id, error: { code: -32601, message: 'Modern only' } })
  else if (method === 'initialize')
    send({ id, result: { protocolVersion: '2025-06-18', capabilities: { tools: {} } } })
  if (method === 'ping') send({ id, result: {} })
  if (method === 'tools/list') send({ id, result: page(params.cursor) })
  if (method === 'tools/call') tools[params.name](id, params.arguments)
})
