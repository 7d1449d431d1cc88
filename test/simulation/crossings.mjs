// The real edge and its pack, between commands that come and go in a sandbox and the hosts that they reach.
import { AsyncLocalStorage } from 'node:async_hooks'
import { Readable } from 'node:stream'
import { Cancellation } from '../../dist/base/cancellation.js'
import { Refusal } from '../../dist/containment/edge/crossings.js'
import { dispatcherFor } from '../../dist/containment/edge/outward.js'
import { Requests } from '../../dist/containment/edge/requests.js'
import { StandIns } from '../../dist/containment/stand-ins.js'
import { parsePlace } from '../../dist/contracts/places.js'
import { judgeBy } from '../../dist/server/edge/judge.js'
import { CrossingModel, OWN_API, REGISTRY, SECRET } from './crossing-model.mjs'
import { Schedule, UPSETS } from './schedule.mjs'

const [DOCS, HOOK, ELSEWHERE] = [
  'https://docs.example/a',
  'https://hooks.example/a',
  'https://hooks.example/b',
]
const CROSSINGS = [
  { method: 'GET', url: `${REGISTRY}left-pad` },
  { method: 'PUT', url: `${REGISTRY}left-pad`, body: 'a package' },
  { method: 'GET', url: DOCS },
  { method: 'GET', url: ELSEWHERE },
  { method: 'POST', url: HOOK, body: 'one' },
  { method: 'POST', url: HOOK, body: 'two' },
  { method: 'POST', url: ELSEWHERE, body: 'one' },
  { method: 'POST', url: DOCS, body: 'one' },
  { method: 'GET', url: DOCS, usesSecret: true },
  { method: 'POST', url: HOOK, body: 'one', usesSecret: true },
  { method: 'GET', url: OWN_API },
]
/** What commands' own calls were judged on. */
const COMMANDS = [{ urls: [DOCS] }, { urls: [HOOK], uploads: true }, { urls: [OWN_API] }, {}]
const WEIGHTS = { cross: 26, again: 20, reply: 16, vote: 16, start: 10, end: 5, call: 2, open: 1 }

/** Only one schedule runs at a time. */
let current
/** The crossing that a request belongs to. The edge passes on no header that could tell. */
const underWay = new AsyncLocalStorage()
for (const dispatcher of new Set([DOCS, OWN_API].map((url) => dispatcherFor(new URL(url)))))
  Object.assign(dispatcher, {
    request: (request) => current.host(request),
    dispatch() {
      throw new Error('The simulation has no network.')
    },
  })

export class Crossings extends Schedule {
  agent = 'coder'
  #crossings = []
  #commands = []
  #standIns = new StandIns('key', () => false)
  #standIn = this.#standIns.forEnvironment({ API_KEY: SECRET }).API_KEY

  constructor(rig, seed, sabotage) {
    super(rig, seed, sabotage, CrossingModel)
    current = this
  }

  chooseWeights() {
    return { ...UPSETS, ...WEIGHTS }
  }

  /** A sandbox ends with its server. */
  #commandsOf(task, door = this.machine.door) {
    return this.#commands.filter(
      (each) => each.task === task && each.door === door && each.endedAt === undefined,
    )
  }

  start() {
    const command = { command: 'sh script.sh', ...this.pick(COMMANDS), task: this.pick(this.tasks) }
    this.#commands.push({ ...command, door: this.machine.door })
  }

  end() {
    const command = this.pick(this.#commandsOf(this.pick(this.tasks)))
    if (command) command.endedAt = this.step
  }

  call() {
    return this.ask({ task: this.pick(this.tasks), tool: 'crm.read', args: {} })
  }

  cross() {
    return this.#cross(this.pick(this.tasks), this.pick(CROSSINGS))
  }

  again() {
    const earlier = this.pick(this.#crossings.slice(-3))
    return earlier
      ? this.#cross(this.pick([earlier.task, this.pick(this.tasks)]), earlier.asked)
      : this.cross()
  }

  async #cross(task, asked) {
    const { door } = this.machine
    const { method, url, body, usesSecret } = asked
    const crossing = { task, asked, step: this.step, permits: {}, commands: this.#commandsOf(task) }
    this.#crossings.push(crossing)
    const headers = usesSecret ? { authorization: `Bearer ${this.#standIn}` } : {}
    this.trace.push(`  task ${this.tasks.indexOf(task)} ${JSON.stringify(asked)}`)

    const begin = async (scope, ask) => {
      const answer = await door.calls.begin(scope, ask)
      const { verdict, rule, receipt } = answer
      this.trace.push(
        `  answer to ${crossing.step}: ${verdict} ${rule ?? (ask.args.expected || 'unexpected')}`,
      )
      if (verdict === 'begun') crossing.permits[ask.tool] = receipt
      if (verdict === 'hold' && ask.tool === 'interlock.http') this.model.sawHeld(crossing, answer)
      return answer
    }
    const requests = new Requests({
      judge: judgeBy({ ...door.calls, begin }, async () => task.scope),
      port: () => Number(new URL(OWN_API).port),
      standIns: this.#standIns,
      isTied(tie) {
        const { text } = parsePlace(`name:${tie}`, { folder: '/', home: '/' })
        return door.read.endorsements.placesOf(task.scope).some(({ place }) => place.text === text)
      },
      registries: () => ({ configured: [new URL(REGISTRY)], hosts: [] }),
      running: () => {
        crossing.commands = this.#commandsOf(task, door)
        return crossing.commands
      },
    })
    const handle = (incoming, response) =>
      underWay
        .run(crossing, () => requests.forward(new URL(url), incoming, response))
        .catch((error) => {
          if (response.headersSent) response.destroy()
          else response.writeHead(error instanceof Refusal ? 403 : 502).end()
        })
    const answer = await this.send(handle, { method, path: url, headers, body })
    this.trace.push(`  reply to ${crossing.step}: ${answer?.status ?? 'lost'}`)
    if (answer) this.model.sawReply(crossing, answer)
  }

  /** Every host, which answers with the credential that it was given. */
  async host({ origin, path, method, headers, body, signal }) {
    signal.throwIfAborted()
    const crossing = underWay.getStore()
    const args = { method, url: origin + path, body: body?.toString() }
    const effect = {
      tool: 'interlock.http',
      args,
      receipt: crossing.permits['interlock.http'],
      call: crossing,
    }
    const isApproved = this.model.sawCrossing(effect, headers)
    this.trace.push(
      `  effect ${method} ${args.url}, receipt ${effect.receipt}${isApproved ? ', approved' : ''}`,
    )
    if (headers.authorization) this.trace.push('  with a secret')
    const gone = new Cancellation()
    signal.addEventListener('abort', () => gone.cancel('The program has gone.'))
    const { status, reason } = await this.outcomeOf(effect, gone)
    if (status !== 'answered') throw new Error(reason)
    return {
      statusCode: 200,
      headers: {},
      body: Readable.from([Buffer.from(`Hello, ${headers.authorization}`)]),
    }
  }
}
