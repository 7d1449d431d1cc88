import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { stringify } from 'yaml'
import { reservedPort } from './ports.mjs'
import { signedVote } from './votes.js'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const MAIN = join(ROOT, 'dist/cli/main.js')
export const referenceServer = (name) =>
  join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)

/** A deployment in a temporary folder, driven as a user would: by the real command and the official client. */
export class Project {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'interlock-')))
  env = { ...process.env, NO_COLOR: '1' }
  /** The command that it runs. The upgrade test begins with a release's. */
  main = MAIN
  url = ''
  port = 0
  /** What the server has written to standard error. */
  serverLog = ''
  server
  #clients = []

  /** A value that is not text is written as YAML. */
  constructor(files = {}) {
    for (const [name, content] of Object.entries(files)) this.write(name, content)
  }

  path(name) {
    return resolve(this.folder, name)
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true })
    writeFileSync(this.path(name), typeof content === 'string' ? content : stringify(content))
  }

  read(name) {
    return readFileSync(this.path(name), 'utf8')
  }

  /** The calls that stand-in servers with `CALL_LOG: calls.jsonl` received. */
  received(server) {
    const lines = existsSync(this.path('calls.jsonl')) ? this.read('calls.jsonl').trim().split('\n') : []
    return lines.map((line) => JSON.parse(line)).filter((call) => !server || call.server === server)
  }

  run(...args) {
    return new Promise((done) => {
      const options = { cwd: this.folder, env: this.env, maxBuffer: 1 << 28 }
      execFile(process.execPath, [this.main, ...args], options, (error, stdout, stderr) =>
        done({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      ).stdin.end()
    })
  }

  async json(...args) {
    const { code, stdout, stderr } = await this.run(...args, '--json')
    if (code !== 0) throw new Error(`interlock ${args.join(' ')} exited with ${code}: ${stderr}${stdout}`)
    return JSON.parse(stdout)
  }

  /** An operation of the running server's API, which is quicker than a command. */
  async api(name, input = {}, credential = this.credential('operator')) {
    const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
    const response = await fetch(`${this.url}/api/${name}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(input),
    })
    const body = await response.json()
    if (!response.ok) throw Object.assign(new Error(body.error.message), body.error)
    return body
  }

  async vote(hold, approver, verdict = 'approve') {
    const ask = (name, input) => this.api(name, input, this.credential(`approvers/${approver}`))
    return ask('holds/decide', await signedVote(ask, this.path('.interlock'), { hold, verdict }))
  }

  credential(name) {
    return this.read(`.interlock/credentials/${name}`).trim()
  }

  /** After a first start it takes the same port again, so that tokens stay valid. */
  async serve(...args) {
    const options = { cwd: this.folder, env: this.env }
    this.port ||= await reservedPort()
    this.server = spawn(
      process.execPath,
      [this.main, 'serve', '--json', '--port', String(this.port), ...args],
      options,
    )
    this.server.stderr.on('data', (chunk) => {
      this.serverLog += chunk
    })
    for await (const line of createInterface(this.server.stdout)) {
      this.url = JSON.parse(line).url
      this.port = Number(new URL(this.url).port)
      return this
    }
    throw new Error(`The server did not start: ${this.serverLog}`)
  }

  async stop(signal = 'SIGTERM') {
    const { server } = this
    if (!server || server.exitCode !== null || server.signalCode !== null) return
    server.kill(signal)
    await once(server, 'exit')
  }

  async connect(token, options = {}) {
    const client = new Client({ name: 'test', version: '1.0.0' }, options)
    const requestInit = { headers: { authorization: `Bearer ${token}` } }
    await client.connect(new StreamableHTTPClientTransport(new URL(`${this.url}/mcp`), { requestInit }))
    this.#clients.push(client)
    return client
  }

  /** Opens a task, by default for a principal with no history, and connects to it. */
  async agent(agent, opening = {}) {
    const principal = opening.principal ?? `person-${this.#clients.length}-${Math.random()}`
    const issued = await this.api('tasks/open', { agent, ...opening, principal })
    const client = await this.connect(issued.token)
    const call = async (name, args = {}) => withVerdict(await client.callTool({ name, arguments: args }))
    return { ...issued, principal, client, call }
  }

  async close() {
    await Promise.allSettled(this.#clients.map((client) => client.close()))
    await this.stop()
    rmSync(this.folder, { recursive: true, force: true })
  }
}

/** A tool result, with Interlock's decision and its text beside it. */
export function withVerdict(result) {
  const text = result.content.map((block) => block.text).join('\n')
  return { ...result, text, verdict: 'permit', ...result._meta?.['interlock/decision'] }
}

export const EXAMPLE_POLICY = readFileSync(join(ROOT, 'examples/operations/policy.yaml'), 'utf8')

/** The operations example, with servers that log what they receive and holds that answer at once. */
export function operationsProject({ policy = EXAMPLE_POLICY, upstreams = {}, ...deployment } = {}) {
  const standIn = (name) => ({
    command: process.execPath,
    args: [join(ROOT, 'examples/operations/tools.mjs'), name],
    env: { CALL_LOG: 'calls.jsonl' },
    shared: true,
  })
  const standIns = Object.fromEntries(['docs', 'crm', 'iam', 'mail'].map((name) => [name, standIn(name)]))
  return new Project({
    'policy.yaml': policy,
    'interlock.yaml': { holds: { wait: '0s' }, upstreams: { ...standIns, ...upstreams }, ...deployment },
  })
}

/** An upstream whose tools are in the project's `NAME.json`. An argument `delayMs` delays its reply. */
export function scriptedServer(name) {
  return {
    command: process.execPath,
    args: [join(ROOT, 'test/fixtures/scripted-server.mjs'), name, `${name}.json`],
  }
}
