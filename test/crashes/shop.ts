// Applications on the model route that make refunds, and want each approved one twice, while their server is killed.
import { setTimeout as sleep } from 'node:timers/promises'
import { App, WIRES } from '../models/app.mjs'
import { PROVIDER_KEY, ScriptedProvider } from '../models/provider.mjs'
import { Project } from '../support/project.js'
import { beyond, momentOf, verifiedLog } from './log.mjs'

const APPLICATIONS = 12
const [SMALL, LARGE] = [40, 500]
const MAX_HELD_REPLIES = 5
const RESULT = 'Refunded.'
const POLICY = {
  agents: { shop: { tools: ['app.refund'] } },
  approvers: { lead: { may: ['large-refund', 'untrusted-steering'] } },
  tools: {
    'app.refund': { does: 'pay', writes: {}, target: { order: 'name' }, returns: { trusted: 'all' } },
  },
  rules: {
    'large-refund': {
      says: 'A large refund needs a person.',
      steps: { refund: { tool: 'app.refund', when: `refund.args.amount >= ${LARGE}` } },
      verdict: 'approve',
    },
  },
}

/** The model refunds what it is asked to, until it has a result or a refusal that is no hold. */
function script({ text }) {
  const [, amount, order] = /Refund (\d+) for (ORD-\d+)/.exec(text)
  if (text.includes(RESULT) || text.includes('Interlock denied')) return { text: 'That is all.' }
  return { calls: [{ name: 'refund', args: { order, amount: Number(amount) } }] }
}

class Shop {
  project = new Project({ 'policy.yaml': POLICY })
  provider = Object.assign(new ScriptedProvider(), { script, keeps: false })
  /** The arguments of each call that an application was given. */
  released = []
  /** The orders whose result the model has answered. */
  finished = []
  #token
  #orders = 0
  #cutOff = []
  /** The one hold of each order that is approved. */
  #approved = new Map()

  async open() {
    const { url } = await this.provider.start()
    const model = (api) => ({ api, url, key: PROVIDER_KEY })
    this.project.write('interlock.yaml', {
      holds: { wait: '200ms' },
      upstreams: { app: { local: true } },
      models: { openai: model('openai'), anthropic: model('anthropic') },
    })
    await this.project.serve()
    this.#token = (await this.project.api('keys/issue', { agent: 'shop', principal: 'shop' })).token
  }

  #newJob() {
    const number = ++this.#orders
    const [order, amount] = [`ORD-${number}`, number % 5 < 2 ? LARGE : SMALL]
    const app = new App(this, {
      ...WIRES[number % WIRES.length],
      ...{ token: this.#token, headers: { 'interlock-principal': `user-${number}` } },
      ...{ names: ['refund'], results: { refund: RESULT } },
    })
    app.history.push(...app.format.user(`Refund ${amount} for ${order}.`))
    return { app, order, isGreedy: amount === LARGE, held: 0 }
  }

  /** One request. Gives whether the job goes on. */
  async #advance(job) {
    const { app } = job
    const answer = await app.ask()
    this.released.push(...answer.calls.map(({ args }) => args))
    if (answer.calls.length > 0 && job.isGreedy && !job.first) job.first = answer
    else if (job.first || answer.calls.length > 0) {
      await app.take(job.first ?? answer)
      Object.assign(job, { first: undefined, isGreedy: false })
    } else if (answer.text.includes('Interlock is holding')) return ++job.held < MAX_HELD_REPLIES
    else {
      if (app.ran.length > 0) this.finished.push(job.order)
      return false
    }
    return true
  }

  async #approve() {
    for (const { id, principal } of await this.project.api('holds/list')) {
      if ((this.#approved.get(principal) ?? id) !== id) continue
      this.#approved.set(principal, id)
      await this.project.vote(id, 'lead')
    }
  }

  /** Kills the server a moment after `count` replies. A request that is cut off is sent again in the next round. */
  async killUnderLoad({ count, delayMs }) {
    const waiting = this.#cutOff.splice(0)
    let [left, killed] = [count, undefined]
    const failures = []
    const untilKilled = (work) => work().catch((error) => this.project.server.killed || failures.push(error))
    const application = async () => {
      for (let job; failures.length === 0; ) {
        job ??= waiting.shift() ?? this.#newJob()
        const goesOn = await this.#advance(job).catch((error) => {
          this.#cutOff.push(job)
          throw error
        })
        if (!goesOn) job = undefined
        if (--left === 0) killed = sleep(delayMs).then(() => this.project.stop('SIGKILL'))
      }
    }
    const approver = async () => {
      while (failures.length === 0) await this.#approve().then(() => sleep(20))
    }
    await Promise.all([approver, ...Array(APPLICATIONS).fill(application)].map(untilKilled))
    if (failures.length > 0) throw new Error(`Before the kill: ${failures[0]}\n${this.project.serverLog}`)
    this.#cutOff.push(...waiting)
    await killed
  }

  /** Each list names the orders that break a promise. */
  async audit() {
    const run = async (...args) => {
      const { code, stdout, stderr } = await this.project.run(...args)
      if (code !== 0) throw new Error(`interlock ${args[0]}: ${stdout}${stderr}`)
      return stdout
    }
    const { receipts, decisions, permits } = await verifiedLog(run, this.project)
    const orderOf = ({ args }) => args.order
    const heldAs = new Map(decisions.map((each) => [each.hold, orderOf(each)]))
    const approved = receipts.flatMap(({ kind, hold }) => (kind === 'vote' ? heldAs.get(hold) : []))
    const large = this.released.flatMap(({ order, amount }) => (amount === LARGE ? order : []))
    return {
      released: this.released.length,
      approved: large.length,
      broken: {
        withoutPermit: beyond(
          this.released.map(({ order }) => order),
          permits.map(orderOf),
        ),
        beyondApproval: beyond(large, approved),
        resultLost: beyond(this.finished, permits.filter(({ outcome }) => outcome === 'ok').map(orderOf)),
      },
    }
  }
}

/** `rounds` kills, each at another moment, until `isOver`. */
export async function crashRounds(rounds, isOver = () => false) {
  const shop = new Shop()
  try {
    await shop.open()
    let round = 0
    for (; round < rounds && !isOver(); round++) {
      await shop.killUnderLoad(momentOf(round, 100))
      await shop.project.serve()
    }
    return { rounds: round, ...(await shop.audit()) }
  } finally {
    shop.provider.close()
    await shop.project.close()
  }
}
