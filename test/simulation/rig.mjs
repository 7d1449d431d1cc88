// What all schedules share, because making it is slow: the compiled policies, the keys and the pinned tools.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Deployment } from '../../dist/deployment/deployment.js'
import { lockOrFindServer } from '../../dist/deployment/folder-lock.js'
import { exportLog } from '../../dist/records/export.js'
import { publicKeysOf } from '../../dist/records/public-keys.js'
import { withReader } from '../../dist/records/reader.js'
import { RECORDING_FILE } from '../../dist/records/recording.js'
import { openMonitor } from '../../dist/runtime/open.js'
import { Keys } from '../../dist/verify/keys.js'
import { replayExport } from '../../dist/verify/replay/replay.js'

export const BUDGET = { calls: 7, spend: 150 }
export const LARGE_AMOUNT = 50
export const HOLD_EXPIRES_MS = 600_000
export const REPORT_WITHIN_MS = 30_000
/** How long the model route and the edge wait for a report. */
export const LONGEST_WAIT_MS = 3_600_000
/** The tools of `own` and `app` are run by the client, and those of `interlock` by the edge. */
export const TOOLS = {
  ops: ['crm.read', 'iam.grant', 'mail.send', 'bank.pay', 'own.pay', 'own.read'],
  clerk: ['mail.send', 'bank.pay', 'own.pay'],
  shop: ['app.read', 'app.fetch', 'app.send', 'app.pay'],
  coder: ['crm.read', 'interlock.http', 'interlock.secret'],
}

const returns = { trusted: 'all' }
const policyText = (edition) =>
  JSON.stringify({
    organisation: { domains: ['example.com'] },
    labels: { customers: { audience: 'internal' } },
    agents: {
      ops: { tools: TOOLS.ops, calls: ['clerk'], budget: BUDGET },
      clerk: { tools: TOOLS.clerk },
      desk: { tools: TOOLS.ops, calls: ['clerk'] },
      shop: { tools: TOOLS.shop, budget: BUDGET },
      coder: { tools: ['crm.read'] },
    },
    approvers: {
      lead: { may: ['disclosure', 'authority-transfer', 'untrusted-steering', 'large-payment', 'own-read'] },
    },
    tools: {
      'crm.read': { does: 'read', returns: { ...returns, labels: ['customers'] } },
      'iam.grant': { does: 'grant', target: { to: 'email' }, returns },
      'mail.send': { does: 'send', target: { to: 'email' }, returns },
      'bank.pay': { does: 'pay', target: { to: 'account' }, spend: 'call.args.amount', returns },
      'own.pay': { does: 'pay', target: { to: 'account' }, spend: 'call.args.amount', returns },
      'own.read': { does: 'read', returns: { ...returns, labels: ['customers'] } },
      'app.read': { does: 'read', returns: { ...returns, labels: ['customers'] } },
      'app.fetch': { does: 'read' },
      'app.send': { does: 'send', target: { to: 'email' }, writes: {}, returns },
      'app.pay': { does: 'pay', target: { to: 'account' }, writes: {}, spend: 'call.args.amount', returns },
    },
    rules: {
      'read-grant-send': {
        says: 'Customer data may not go to an outsider whom the request gave access.',
        scope: 'request',
        steps: {
          read: { does: 'read', label: 'customers' },
          grant: { does: 'grant' },
          send: { does: 'send', when: 'send.external' },
        },
        order: [['grant', 'send']],
        same: [['grant.target', 'send.target']],
        verdict: 'forbid',
      },
      'own-read': { says: 'Ask first.', steps: { read: { tool: 'own.read' } }, verdict: 'approve' },
      'large-payment': {
        says: `A large payment needs approval (edition ${edition}).`,
        steps: { pay: { does: 'pay', when: `pay.args.amount >= ${LARGE_AMOUNT}` } },
        verdict: 'approve',
      },
    },
  })

export class Rig {
  #folder = mkdtempSync(join(tmpdir(), 'interlock-simulation-'))
  /** Stands for every upstream. The schedule under way sets it. */
  onCall

  static async open() {
    const rig = new Rig()
    const write = (name, text) => writeFileSync(join(rig.#folder, name), text)
    const upstreams = TOOLS.ops.map((tool) => [tool.split('.')[0], { command: 'none', shared: true }])
    const holds = { wait: '30s', expires: `${HOLD_EXPIRES_MS}ms` }
    write(
      'interlock.yaml',
      JSON.stringify({
        holds,
        upstreams: { ...Object.fromEntries(upstreams), own: { local: true }, app: { local: true } },
        models: { scripted: { api: 'openai', url: 'https://provider.example/v1', key: 'no-key-at-all' } },
        // This brings the pack `edge`.
        sandbox: { hosts: ['provider.example'] },
      }),
    )
    write('policy.yaml', policyText(1))
    const deployment = new Deployment(join(rig.#folder, 'interlock.yaml'))
    const { unlock } = await lockOrFindServer(deployment.data)
    const connect = ({ name }, observer) => rig.#standIn(name, observer)
    const opened = await openMonitor(deployment, unlock, { log: console.error, discover: true, connect })
    const { ledger, catalogue, keys, digestSecret } = opened.monitor.parts
    rig.foundation = { deployment, catalogue, keys, digestSecret }
    rig.secrets = ledger.secrets
    rig.policies = [ledger.policy]
    write('policy.yaml', policyText(2))
    rig.policies.push(await opened.faces.upkeep.reload())
    await opened.close()
    rmSync(join(deployment.data.path, RECORDING_FILE), { force: true })
    return rig
  }

  /** Exports the store's log, and throws unless it verifies and every decision replays. */
  async audit(store) {
    const { data } = this.foundation.deployment
    const folder = join(this.#folder, 'export')
    for (const ending of ['-wal', '-shm']) rmSync(data.storeFile + ending, { force: true })
    writeFileSync(data.storeFile, store.connection.database.serialize())
    await withReader(data, (reader) => exportLog(data, reader, folder))
    replayExport({ folder, keys: new Keys(publicKeysOf(data)) })
  }

  close() {
    rmSync(this.#folder, { recursive: true })
  }

  #standIn(upstream, observer) {
    const tool = TOOLS.ops.find((name) => name.startsWith(`${upstream}.`))
    const properties = { to: { type: 'string' }, amount: { type: 'number' } }
    const definitions = [{ name: tool.split('.')[1], inputSchema: { type: 'object', properties } }]
    return {
      listTools: async () => {
        observer.onTools(definitions)
        return definitions
      },
      call: (_name, args, { cancellation }) => this.onCall(tool, args, cancellation),
      close: async () => {},
    }
  }
}
