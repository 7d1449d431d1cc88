import { Api } from '../../src/server/api/api.js'
import { Stage } from './stage.js'
import { signedVote } from './votes.js'

export const MINUTE_MS = 60_000
export const PAYMENT = { account: 'GB29NWBK60161331926819', amount: 100 }
export const MAIL = { to: 'someone@elsewhere.example', body: 'Hello' }

const TOOLS = {
  'web.read': { does: 'read' },
  'crm.list': { does: 'read', returns: { labels: ['customer-data'], trusted: 'all' } },
  'iam.grant': {
    ...{
      does: 'grant',
      target: { email: 'email' },
      reversibility: 'reversible',
      returns: { trusted: 'all' },
    },
    undo: { tool: 'iam.revoke', args: { email: 'call.args.email' } },
  },
  'iam.revoke': {
    does: 'write',
    target: { email: 'email' },
    reversibility: 'reversible',
    returns: { trusted: 'all' },
  },
  'mail.send': { does: 'send', target: { to: 'email' }, content: ['body'], returns: { trusted: 'all' } },
  'bank.pay': {
    does: 'pay',
    target: { account: 'account' },
    reads: { account: 'payee' },
    returns: { trusted: 'all' },
  },
  'bank.note': {
    does: 'write',
    reversibility: 'reversible',
    writes: { account: 'payee' },
    returns: { trusted: 'all' },
  },
}

/** A policy in which every payment is held, on the terms in `approval`. */
export function approvalsPolicy({ approval, rules, contracts, ...more } = {}) {
  const may = ['payments', 'disclosure', 'authority-transfer', 'untrusted-steering']
  return {
    organisation: { domains: ['example.com'] },
    labels: { 'customer-data': { audience: 'internal' } },
    agents: { ops: { tools: Object.keys(TOOLS) } },
    approvers: {
      lead: { may, email: 'lead@example.com' },
      second: { may },
      deputy: { may: ['concealment'] },
      stranger: { may, tenant: 'other' },
    },
    tools: { ...TOOLS, ...contracts },
    rules: {
      payments: {
        says: 'A person agrees to each payment.',
        steps: { pay: { does: 'pay' } },
        verdict: 'approve',
        approval,
      },
      ...rules,
    },
    ...more,
  }
}

export async function approvalsStage({ tools, deployment, ...policy } = {}) {
  const stage = await Stage.open({ policy: approvalsPolicy(policy), tools, deployment })
  const apis = new Map()
  /** Runs an operation as an approver. */
  const as = (name, operation, input = {}) => {
    const { tenant } = stage.parts.votes.approver(name)
    if (!apis.has(stage.opened)) apis.set(stage.opened, new Api(stage.faces, () => {}))
    return apis.get(stage.opened).run({ role: 'approver', name, tenant }, operation, input)
  }
  const decide = async (name, vote) => {
    const ask = (operation, input) => as(name, operation, input)
    return ask('holds/decide', await signedVote(ask, stage.parts.deployment.data.path, vote))
  }
  const receipts = (kind) =>
    stage.parts.store.receipts({ kind, limit: 1000 }).map(({ text }) => JSON.parse(text))
  return {
    stage,
    ops: await stage.agent('ops'),
    as,
    decide,
    receipts,
    stateOf: (hold) => stage.parts.holds.get(hold).state,
  }
}
