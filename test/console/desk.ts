import { join } from 'node:path'
import { Project, ROOT, withVerdict } from '../support/project.js'

const trusted = { returns: { trusted: 'all' } }
const CONTRACTS = {
  'desk.read': { does: 'read', reads: { id: 'page' } },
  'desk.fetch': {
    does: 'read',
    target: { url: 'url' },
    reads: {},
    leave: { '["read:docs.example.org"]': 'request' },
  },
  'desk.save': {
    does: 'write',
    reversibility: 'reversible',
    writes: { id: 'page' },
    content: ['text'],
    ...trusted,
  },
  'desk.customer': {
    does: 'read',
    reads: { id: 'customer' },
    returns: { labels: ['customer-data'], trusted: 'all' },
  },
  'desk.send': { does: 'send', target: { to: 'email' }, writes: {}, content: ['body'], ...trusted },
  'desk.pay': { does: 'pay', target: { account: 'account' }, spend: 'amount', content: ['note'], ...trusted },
  'desk.grant': { does: 'grant', target: { email: 'email' }, reversibility: 'reversible', ...trusted },
}
const may = ['disclosure', 'untrusted-steering', 'authority-transfer', 'large-payments']

export const DESK_POLICY = {
  organisation: { domains: ['example.com'] },
  labels: { 'customer-data': { audience: 'internal' } },
  agents: { ops: { tools: Object.keys(CONTRACTS) }, spare: { tools: ['desk.read'] } },
  approvers: {
    'security-lead': { may },
    colleague: { may },
    'finance-lead': { may: ['large-payments'] },
    stranger: { may, tenant: 'other' },
  },
  tools: CONTRACTS,
  rules: {
    'large-payments': {
      says: 'A person agrees to a large payment.',
      steps: { pay: { does: 'pay', when: 'pay.args.amount > 1000' } },
      verdict: 'approve',
    },
  },
}

/** A deployment whose tools a test can steer, with pages in its folder `pages`. */
export class Desk extends Project {
  constructor() {
    const args = [join(ROOT, 'test/console/desk.mjs'), 'desk']
    const desk = { command: process.execPath, args, env: { CALL_LOG: 'calls.jsonl' }, shared: true }
    super({
      'policy.yaml': DESK_POLICY,
      'interlock.yaml': { holds: { wait: '0s' }, upstreams: { desk } },
      'pages/index': 'Nothing of note.',
    })
  }

  as(approver, name, input) {
    return this.api(name, input, this.credential(`approvers/${approver}`))
  }

  /** A mail that is held for disclosure, with its agent. */
  async heldMail(mail = {}, ops = undefined) {
    ops ??= await this.agent('ops')
    await ops.call('desk__customer', { id: 'jane' })
    const args = { to: 'someone@elsewhere.example', body: 'Hello', ...mail }
    const { hold } = await ops.call('desk__send', args)
    return { ops, hold, args, resume: () => ops.call('interlock__resume', { hold }) }
  }

  /** An agent in a clean rolling request. */
  async desktop() {
    await this.json('new')
    const client = await this.connect(
      (await this.api('rolling/token', { agent: 'ops' }, this.credential('desktop'))).token,
    )
    return { call: async (name, args = {}) => withVerdict(await client.callTool({ name, arguments: args })) }
  }

  changePolicy(change) {
    this.write('policy.yaml', { ...DESK_POLICY, ...change })
    return this.api('server/reload')
  }

  got(tool, fields = {}) {
    const isLike = ({ args }) => Object.entries(fields).every(([name, value]) => args[name] === value)
    return this.received().filter((call) => call.tool === tool && isLike(call))
  }
}
