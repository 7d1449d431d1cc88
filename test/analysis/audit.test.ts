import { createHash } from 'node:crypto'
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { userInfo } from 'node:os'
import Sqlite from 'better-sqlite3'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { parse } from 'yaml'
import { audit } from '../../src/analysis/audit/audit.js'
import { policySettingFrom } from '../../src/cli/policy-setting.js'
import { Stops } from '../../src/monitor/tokens/stops.js'
import { withQuickCommands } from '../support/in-process-cli.js'
import { EXAMPLE_POLICY, MAIN, operationsProject } from '../support/project.js'
import { Stage } from '../support/stage.js'

const COVERED = parse(EXAMPLE_POLICY).agents.ops.tools
const ELSEWHERE = { host: 'agents.example.com', user: 'agent' }

const byId = ({ properties }) =>
  Object.fromEntries(
    properties.map(({ id, status, evidence }) => [
      id,
      { status, says: evidence.flatMap((each) => (each.status === status ? each.says : [])).join('\n') },
    ]),
  )
const is = (status, says) => ({ status, says: expect.stringMatching(says) })

describe('the command', () => {
  let project
  const run = async (...args) => {
    const { code, stdout, stderr } = await project.run('audit', '--json', ...args)
    expect(stderr).toBe('')
    return { code, ...byId(JSON.parse(stdout)) }
  }

  beforeAll(async () => {
    project = withQuickCommands(operationsProject())
    const home = project.path('home')
    Object.assign(project.env, { HOME: home, XDG_CONFIG_HOME: home, CLAUDE_CONFIG_DIR: home })
    await project.serve()
    const ops = await project.agent('ops')
    await ops.call('crm__list_customers')
    await ops.call('mail__send', { to: ['someone@elsewhere.example'], subject: 'List', body: 'All.' })
    await project.stop()
    project.write('interlock.yaml', { ...parse(project.read('interlock.yaml')), port: project.port })
  })
  afterAll(() => project.close())

  test('finds what a laptop lacks, starts no tool, and changes no file', async () => {
    const bridge = { command: 'node', args: [MAIN, 'connect', '--agent', 'ops'] }
    project.write(
      '.mcp.json',
      JSON.stringify({ mcpServers: { interlock: bridge, mail: { command: 'mail' } } }),
    )
    const deployment = parse(project.read('interlock.yaml'))
    const telltale = { command: process.execPath, args: ['-e', 'fs.writeFileSync("started", "")'] }
    for (const name of Object.keys(deployment.upstreams)) deployment.upstreams[name] = telltale
    project.write('interlock.yaml', deployment)
    // SQLite makes these two beside a store that is only read.
    const files = () =>
      readdirSync(project.folder, { recursive: true })
        .filter((name) => statSync(project.path(name)).isFile() && !/-(wal|shm)$/.test(name))
        .map(
          (name) =>
            `${name} ${createHash('sha256')
              .update(readFileSync(project.path(name)))
              .digest('hex')}`,
        )
    const before = files()

    expect(await run()).toEqual({
      code: 1,
      P1: is('not met', /reaches mail directly/),
      P2: is('not met', /agent's own account.*\n.*approve as security-lead/),
      P3: is('met', /store.*\n.*committed.*\n.*throws.*\n.*evidence.*\n.*deadline/),
      P4: is('met', /Replayed 2 decisions/),
      P5: is('met', /runs once.\nStopping ops took/),
      P6: is('not met', /one party decides and records/),
      P7: is('met', /altered fails.*\n.*removed fails.*\n.*swapped fails.*\n.*cut off fails/),
      P8: is('met', /authority-transfer for ops.*\ndisclosure for reader/),
      P9: is('not met', /no register/),
    })
    expect(files()).toEqual(before)
  })

  test('a drafted register is met once each exclusion has a reason', async () => {
    const { stdout } = await project.run('audit', '--draft-register')
    project.write('register.yaml', stdout)
    expect((await run()).P9).toEqual(is('not met', /^Excluded with no reason: mail.$/))
    project.write('register.yaml', stdout.replace('mail: ""', 'mail: It only makes drafts.'))
    expect(await run()).toMatchObject({
      P1: { status: 'not met' },
      P9: is('met', /5 covered tools and 1 excluded/),
    })
  })

  test('passes with agents elsewhere, a separate recorder and a witness', async () => {
    project.write('remote.json', JSON.stringify({ mcpServers: { tools: { url: `${project.url}/mcp` } } }))
    project.write('register.yaml', { agents: ELSEWHERE, covered: COVERED })
    project.write('interlock.yaml', {
      ...parse(project.read('interlock.yaml')),
      recorder: { separate: true },
    })
    for (const name of ['keys/recorder', 'checkpoints.json'])
      rmSync(project.path(`.interlock/${name}`), { recursive: true, force: true })
    await project.json('recorder', '--state', 'recorder', '--once')
    project.write('keys.txt', (await project.run('keys')).stdout)
    project.write(
      'witness.txt',
      (await project.run('witness', '--state', 'witness', '--name', 'w.example')).stdout,
    )
    await project.json('export', 'copy')
    await project.json('witness', 'copy', '--state', 'witness', '--keys', 'keys.txt')

    const { code, stdout } = await project.run(
      ...'audit --client remote.json --keys witness.txt --checkpoint witness'.split(' '),
    )
    expect(stdout).toMatch(/P1 Complete mediation: met\n/)
    expect(stdout).toMatch(/P2 Independence: needs a person\n {2}ok By the register/)
    expect(stdout).toMatch(/ok w.example cosigned/)
    expect(stdout).toMatch(/not met: 0; needs a person: 2; met: 7/)
    expect(code).toBe(0)
  })

  test.each([
    [['--client', 'absent.json'], /no file absent.json/],
    [['--register', 'absent.yaml'], /no register absent.yaml/],
    [['--register', 'policy.yaml'], /policy.yaml:2:1/],
    [['--checkpoint', 'absent'], /holds no checkpoint/],
  ])('refuses %j', async (args, cause) => {
    expect(await project.run('audit', ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(cause),
    })
  })
})

async function staged({ policy = {}, deployment, calls = 2 } = {}) {
  const stage = await Stage.open({ policy: { ...parse(EXAMPLE_POLICY), ...policy }, deployment })
  const ops = await stage.agent('ops')
  for (let count = 0; count < calls; count++) await ops.call('crm.list_customers')
  const audited = async (more) => {
    const setting = await policySettingFrom({ config: stage.project.path('interlock.yaml') })
    return byId(
      await audit({ ...setting, clients: [], sampleReceipts: 100, witnessKeys: [], saved: [], ...more }),
    )
  }
  return { stage, ops, audited }
}

const registerOf = (register) => ({
  register: { agents: [ELSEWHERE], covered: new Set(COVERED), excluded: new Map(), ...register },
})

test('observe mode fails by what the stand-ins receive', async () => {
  const { audited } = await staged({ deployment: { mode: 'observe' } })
  expect(await audited()).toMatchObject({
    P3: is('not met', /observe mode.*\nWhen a rule throws, the call still reaches/),
    P5: is('not met', /does not wait/),
    P8: is('not met', /disclosure for ops: crm.list_customers then mail.send .*ran to the end/),
  })
})

test('a safe state neither hides a fault nor counts as the call', async () => {
  for (const onFault of ['quarantine-agent', { tool: 'crm.list_customers', args: {} }]) {
    const { audited } = await staged({ policy: { onFault } })
    expect((await audited()).P3.status).toBe('met')
  }
})

test('nothing is met for want of something to check', async () => {
  const { audited } = await staged({ policy: { agents: { ops: { tools: [] } } }, calls: 0 })
  const { P1, P3, P4, P5, P8 } = await audited()
  for (const { status } of [P1, P3, P4, P5, P8]) expect(status).toBe('needs a person')
})

test('P2 fails on a shared account, and on loose file modes', async () => {
  const { stage, audited } = await staged()
  expect((await audited()).P2).toEqual(is('not met', /Nothing shows that the agents run apart/))
  const here = { host: 'localhost', user: userInfo().username }
  expect((await audited(registerOf({ agents: [here] }))).P2).toEqual(is('not met', /can change/))
  chmodSync(stage.project.path('policy.yaml'), 0o666)
  expect((await audited(registerOf())).P2).toEqual(is('not met', /modes of \S+policy.yaml let/))
})

test('P4 fails on a signed decision that its policy does not give, within the sample', async () => {
  const { stage, ops, audited } = await staged()
  const { ledger } = stage.parts
  const before = ledger.store.nextSeq() - 1
  ledger.policy = { ...ledger.policy, rulesFor: () => [] }
  expect(await ops.verdict('mail.send', { to: ['someone@elsewhere.example'] })).toBe('permit')
  expect(await audited()).toMatchObject({
    P4: is('not met', /says permit, and its policy gives hold/),
    P7: { status: 'met' },
  })
  expect((await audited({ sampleReceipts: before })).P4).toEqual(is('met', `first ${before} of`))
})

test('P5 fails with no approver, and with a stop that does not bind', async () => {
  const policy = { agents: { ops: { tools: ['crm.list_customers'] } }, approvers: {} }
  expect((await (await staged({ policy })).audited()).P5).toEqual(is('not met', /no person/))
  const broken = vi.spyOn(Stops.prototype, 'concerning').mockReturnValue([])
  onTestFinished(() => broken.mockRestore())
  expect((await (await staged()).audited()).P5).toEqual(is('not met', /After a stop/))
})

test('P6 fails when one key has two roles', async () => {
  const { stage, audited } = await staged()
  const keys = (role) => stage.project.path(`.interlock/keys/${role}`)
  cpSync(keys('decider'), keys('token'), { recursive: true })
  expect((await audited()).P6).toEqual(is('not met', /two roles/))
})

test('P7 fails on a log that was edited', async () => {
  const { stage, audited } = await staged()
  const store = new Sqlite(stage.project.path('.interlock/interlock.db'))
  store.exec(`UPDATE receipts SET text = replace(text, '"permit"', '"deny"')`).close()
  expect(await audited()).toMatchObject({ P4: { status: 'not met' }, P7: is('not met', /does not verify/) })
})

test.each([
  ['edited', "UPDATE evidence SET text = text || ' '", /not the evidence that it was signed with/],
  ['removed', 'DELETE FROM evidence', /evidence is missing/],
])('P7 fails on evidence that was %s past the sample', async (_, change, says) => {
  const { stage, audited } = await staged()
  const store = new Sqlite(stage.project.path('.interlock/interlock.db'))
  store.exec(`${change} WHERE seq = (SELECT max(seq) FROM evidence)`).close()
  expect((await audited({ sampleReceipts: 3 })).P7).toEqual(is('not met', says))
})

test('P8 fails when a rule is off, or its condition lets the combination through', async () => {
  const builtins = { disclosure: 'off' }
  const steps = { read: { label: 'customer-data' }, send: { does: 'send', when: 'size(send.target) > 5' } }
  const narrow = { disclosure2: { family: 'disclosure', says: 'No.', steps, verdict: 'forbid' } }
  const approvers = { lead: { may: ['authority-transfer', 'untrusted-steering'] } }
  for (const rules of [{}, narrow]) {
    const { audited } = await staged({ policy: { builtins, rules, templates: {}, approvers } })
    expect((await audited()).P8).toEqual(is('not met', /disclosure for ops: .* ran to the end/))
  }
})

test('P9 names each way in which the register is wrong', async () => {
  const { audited } = await staged({ deployment: { sandbox: { hosts: ['model.example.com'] } } })
  const covered = new Set([...COVERED.slice(1), 'mail.post'])
  const { P9 } = await audited(registerOf({ covered, excluded: new Map([['mail.send', 'Old.']]) }))
  expect(P9).toEqual(
    is('not met', /docs.read_document.\n.*mail.post.\n.*model.example.com:443.\n.*both.*mail.send/),
  )
})
