// A real server in a temporary folder, clients that pay and retry, and the audit of what came of it.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { reservedPort } from '../support/ports.mjs'
import { countsOf, verifiedLog } from './log.mjs'

const here = (name) => fileURLToPath(new URL(name, import.meta.url))
const MAIN = here('../../dist/cli/main.js')
const CLIENTS = 16
const POLICY = {
  agents: { clerk: { tools: ['bank.pay'] } },
  approvers: { lead: { may: ['untrusted-steering'] } },
  tools: {
    'bank.pay': { does: 'pay', target: { to: 'account' }, content: ['memo'], returns: { trusted: 'all' } },
  },
}

export class Branch {
  folder = mkdtempSync(join(tmpdir(), 'interlock-crashes-'))
  serverLog = ''
  /** Each payment's last answer: `paid`, or the rule that denied it. */
  answers = new Map()
  #port = 0
  #token
  #payments = 0
  /** Payments that were cut off, and that their clients will make again. */
  #unanswered = []

  constructor() {
    const upstreams = { bank: { command: process.execPath, args: [here('bank.mjs')], shared: true } }
    writeFileSync(this.path('interlock.yaml'), JSON.stringify({ upstreams }))
    writeFileSync(this.path('policy.yaml'), JSON.stringify(POLICY))
    writeFileSync(this.path('seen.log'), '')
    mkdirSync(this.path('.interlock'))
  }

  path(name) {
    return join(this.folder, name)
  }

  read = (name) => readFileSync(this.path(name), 'utf8')
  write = (name, text) => writeFileSync(this.path(name), text)

  /** `prefix` is a command that ends by running its arguments in its own place. */
  async serve(...prefix) {
    this.#port ||= await reservedPort()
    const [program, ...args] = [
      ...prefix,
      process.execPath,
      MAIN,
      'serve',
      '--json',
      '--port',
      `${this.#port}`,
    ]
    this.server = spawn(program, args, { cwd: this.folder })
    // The upstream shares none of these pipes, so this comes as soon as the server has gone.
    this.exited = once(this.server, 'exit')
    this.server.stderr.on('data', (chunk) => {
      this.serverLog += chunk
    })
    for await (const line of createInterface(this.server.stdout)) {
      this.url = JSON.parse(line).url
      return
    }
    throw new Error(`The server did not start: ${this.serverLog}`)
  }

  async #post(path, token, body) {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json',
      'mcp-protocol-version': '2025-11-25',
    }
    return (await fetch(this.url + path, { method: 'POST', headers, body: JSON.stringify(body) })).json()
  }

  async openTask(data = this.path('.interlock')) {
    const credential = readFileSync(join(data, 'credentials/operator'), 'utf8').trim()
    const opening = { agent: 'clerk', principal: 'person', ttl: '1d' }
    this.#token = (await this.#post('/api/tasks/open', credential, opening)).token
  }

  /** Every other payment has an idempotency key. Gives `{ answer, text }`. */
  async pay(number = ++this.#payments, memo = 'Rent') {
    const _meta = number % 2 === 0 ? { 'interlock/idempotency-key': `key-${number}` } : undefined
    const params = { name: 'bank__pay', arguments: { to: `GB${number}`, memo }, _meta }
    const { result } = await this.#post('/mcp', this.#token, {
      jsonrpc: '2.0',
      id: number,
      method: 'tools/call',
      params,
    })
    const answer = result.isError ? (result._meta?.['interlock/decision']?.rule ?? 'unknown') : 'paid'
    this.answers.set(number, answer)
    return { number, answer, text: result.content[0].text }
  }

  /** Pays from many clients at once, and kills the server a moment after `count` answers. */
  async killUnderLoad(count, delayMs) {
    const retries = this.#unanswered.splice(0)
    let left = count
    const client = async () => {
      for (;;) {
        const number = retries.shift() ?? ++this.#payments
        try {
          await this.pay(number)
        } catch {
          return this.#unanswered.push(number)
        }
        if (--left === 0) void sleep(delayMs).then(() => this.server.kill('SIGKILL'))
      }
    }
    await Promise.all(Array.from({ length: CLIENTS }, client))
    if (left > 0) throw new Error(`The server failed before it was killed: ${this.serverLog}`)
    this.#unanswered.push(...retries)
    await this.exited
  }

  async retryTheRest() {
    for (const number of this.#unanswered.splice(0)) await this.pay(number)
  }

  /** Rejects unless the log verifies and replays. Each list names the payments that break a promise. */
  async audit(data = this.path('.interlock')) {
    const run = async (...args) =>
      (await promisify(execFile)(process.execPath, [MAIN, ...args], { cwd: this.folder })).stdout
    const { decisions, permits } = await verifiedLog(run, this, '--data', data)
    const permitted = new Set(permits.map(({ args }) => args.to))
    const counts = countsOf(this.read('seen.log').split('\n').slice(0, -1))
    const answered = (wanted) =>
      [...this.answers].flatMap(([number, answer]) => (answer === wanted ? `GB${number}` : []))
    const twice = [...counts].flatMap(([to, count]) => (count > 1 ? to : []))
    const hasKey = (to) => Number(to.slice(2)) % 2 === 0
    return {
      effects: counts.size,
      repeated: decisions.filter(({ repeats }) => repeats).length,
      unknown: answered('unknown-outcome').length,
      broken: {
        withoutPermit: [...counts.keys()].filter((to) => !permitted.has(to)),
        twiceWithKey: twice.filter(hasKey),
        twiceWithoutKey: twice.filter((to) => !hasKey(to)),
        paidButUnseen: answered('paid').filter((to) => !counts.has(to)),
        deniedButSeen: answered('unavailable').filter((to) => counts.has(to)),
      },
    }
  }

  async close() {
    this.server?.kill()
    await this.exited
    rmSync(this.folder, { recursive: true })
  }
}

/** `rounds` kills, each at another moment, until `isOver`. */
export async function crashRounds(rounds, isOver = () => false) {
  const branch = new Branch()
  try {
    await branch.serve()
    await branch.openTask()
    let round = 0
    for (; round < rounds && !isOver(); round++) {
      await branch.killUnderLoad(20 + ((round * 37) % 80), round % 7)
      await branch.serve()
    }
    await branch.retryTheRest()
    return { rounds: round, ...(await branch.audit()) }
  } finally {
    await branch.close()
  }
}
