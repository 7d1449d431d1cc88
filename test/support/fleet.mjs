// Real gateway processes on one PostgreSQL database, with one tool server in this process. The benchmark uses it too.
import { spawn } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { Agent, createServer, request } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const effect = (does, more) => ({ does, inert: ['id', 'hangs'], returns: { trusted: 'all' }, ...more })
const TOOLS = {
  look: effect('read'),
  secret: effect('read', { reads: { '"secret"': 'note' }, returns: { trusted: 'all', labels: ['secret'] } }),
  save: effect('write', { writes: { id: 'note' } }),
  load: effect('read', { reads: { id: 'note' } }),
  ...Object.fromEntries(
    ['left', 'right', 'north', 'south', 'work', 'risky'].map((name) => [name, effect('write')]),
  ),
}
const pair = (scope, first, second) => ({
  says: 'Not both.',
  scope,
  steps: { first: { tool: `t.${first}` }, second: { tool: `t.${second}` } },
  where: 'first.args.id == second.args.id',
  verdict: 'forbid',
})
const tools = Object.keys(TOOLS).map((name) => `t.${name}`)
export const POLICY = {
  labels: { secret: { audience: 'internal' } },
  agents: { worker: { tools }, thrifty: { tools, budget: { calls: 10, per: 'principal' } } },
  approvers: {
    lead: {
      may: [
        'risky',
        'untrusted-steering',
        'disclosure',
        'persistence',
        'concealment',
        'authority-transfer',
        'financial-diversion',
      ],
    },
  },
  tools: Object.fromEntries(Object.entries(TOOLS).map(([name, contract]) => [`t.${name}`, contract])),
  rules: {
    'in-request': pair('request', 'left', 'right'),
    'in-principal': pair('principal', 'left', 'south'),
    'in-tenant': pair('tenant', 'north', 'south'),
    risky: { says: 'Ask first.', steps: { it: { tool: 't.risky' } }, verdict: 'approve' },
    'after-secret': {
      says: 'Nothing risky after a secret.',
      scope: 'request',
      steps: { read: { does: 'read', label: 'secret' }, act: { tool: 't.risky' } },
      order: [['read', 'act']],
      verdict: 'forbid',
    },
  },
}

/** Emits `call` and `cancelled` as the tool server sees them. A call with `hangs` is never answered. */
export class Fleet extends EventEmitter {
  folder = mkdtempSync(join(tmpdir(), 'interlock-fleet-'))
  received = []
  nodes = []
  log = ''
  env = {}
  #agent = new Agent({ keepAlive: true })
  #tools = createServer((request, response) =>
    this.#answer(request, response).catch(() => response.destroy()),
  )

  /** Each node reads its store's address from the environment. Without `shared`, the store is SQLite. */
  async configure(shared = true, more = {}, policy = POLICY) {
    if (!this.#tools.listening) await once(this.#tools.listen(0, '127.0.0.1'), 'listening')
    const upstreams = { t: { url: `http://127.0.0.1:${this.#tools.address().port}/mcp` }, ...more.upstreams }
    const store = shared ? '$'.concat('{STORE}') : undefined
    const settings = { url: 'http://127.0.0.1:1', store, holds: { wait: '30s' }, ...more, upstreams }
    writeFileSync(join(this.folder, 'interlock.yaml'), JSON.stringify(settings))
    writeFileSync(join(this.folder, 'policy.yaml'), JSON.stringify(policy))
    return this
  }

  spawn(index, store, args) {
    const options = { cwd: this.folder, env: { ...process.env, ...this.env, STORE: store, NO_COLOR: '1' } }
    return spawn(process.execPath, [MAIN, ...args, '--data', `node-${index}`], options)
  }

  async run(index, store, ...args) {
    const child = this.spawn(index, store, args)
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ])
    return { code, stdout, stderr }
  }

  giveKeys(index) {
    for (const part of ['keys', 'credentials'])
      cpSync(join(this.folder, 'node-0', part), join(this.folder, `node-${index}`, part), { recursive: true })
  }

  /** Checks an export against the keys that the node lists. */
  async verify(index, store, name, ...more) {
    writeFileSync(join(this.folder, 'keys.txt'), (await this.run(index, store, 'keys')).stdout)
    return this.run(index, store, 'verify', name, '--keys', 'keys.txt', ...more)
  }

  async start(index, store) {
    // A failed test can leave the earlier process running, and nothing would end it later.
    if (this.nodes[index]) await this.end(index)
    if (index > 0 && !existsSync(join(this.folder, `node-${index}`))) this.giveKeys(index)
    const child = this.spawn(index, store, ['serve', '--json', '--port', '0'])
    this.nodes[index] = { child }
    child.stderr.on('data', (chunk) => {
      this.log = `${this.log}${chunk}`.slice(-4000)
    })
    for await (const _ of createInterface(child.stdout)) {
      this.nodes[index].url = JSON.parse(readFileSync(join(this.folder, `node-${index}/server.json`))).url
      return
    }
    throw new Error(`Node ${index} did not start: ${this.log}`)
  }

  async end(index, signal = 'SIGKILL') {
    const { child } = this.nodes[index]
    if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, 'exit')
  }

  async post(index, path, credential, body, more) {
    const headers = {
      ...{ authorization: `Bearer ${credential}`, 'content-type': 'application/json', ...more },
      accept: 'application/json, text/event-stream',
    }
    const sent = request(this.nodes[index].url + path, { method: 'POST', headers, agent: this.#agent })
    const [response] = await once(sent.end(JSON.stringify(body)), 'response')
    const answer = await text(response)
    if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${answer}`)
    return JSON.parse(answer.startsWith('{') ? answer : answer.split('data: ').at(-1))
  }

  api(index, name, input = {}, as = 'operator') {
    const credential = readFileSync(join(this.folder, 'node-0/credentials', as), 'utf8').trim()
    return this.post(index, `/api/${name}`, credential, input)
  }

  open(index, principal, more) {
    return this.api(index, 'tasks/open', { agent: 'worker', principal, ...more })
  }

  async call(index, { token }, tool, args = {}, _meta = undefined) {
    const params = { name: `t__${tool}`, arguments: args, _meta }
    const body = { jsonrpc: '2.0', id: Math.random().toString(36), method: 'tools/call', params }
    const { result, error } = await this.post(index, '/mcp', token, body, {
      'mcp-protocol-version': '2025-06-18',
    })
    if (error) throw new Error(error.message)
    return { verdict: 'permit', isError: result.isError === true, ...result._meta?.['interlock/decision'] }
  }

  async #answer(request, response) {
    if (request.method !== 'POST') return void response.writeHead(405).end()
    const { id, method, params } = JSON.parse(await text(request))
    const reply = (body) =>
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ jsonrpc: '2.0', id, ...body }))
    if (id === undefined) return void response.writeHead(202).end()
    if (method === 'initialize') {
      const serverInfo = { name: 't', version: '1' }
      return reply({ result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo } })
    }
    if (method === 'tools/list') {
      const inputSchema = {
        type: 'object',
        properties: { id: { type: 'string' }, hangs: { type: 'boolean' } },
      }
      return reply({ result: { tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema })) } })
    }
    if (method !== 'tools/call') return reply({ error: { code: -32601, message: 'Method not found' } })
    const call = { tool: params.name, ...params.arguments }
    this.received.push(call)
    this.emit('call', call)
    if (call.hangs) response.on('close', () => this.emit('cancelled', call))
    else reply({ result: { content: [{ type: 'text', text: 'done' }] } })
  }

  async close() {
    await Promise.all(this.nodes.map((_, index) => this.end(index)))
    this.#agent.destroy()
    this.#tools.close().closeAllConnections()
    rmSync(this.folder, { recursive: true, force: true })
  }
}
