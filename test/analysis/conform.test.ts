import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { omissionsIn } from '../../src/analysis/conform/approval-context.js'
import { conform } from '../../src/analysis/conform/conform.js'
import { policySettingFrom } from '../../src/cli/policy-setting.js'
import { withQuickCommands } from '../support/in-process-cli.js'
import { Project, ROOT } from '../support/project.js'

const SLOW_MS = 180_000
const EXAMPLES = join(ROOT, 'examples')
const policiesWithAgents = readdirSync(EXAMPLES, { recursive: true }).filter(
  (name) => name.endsWith('.yaml') && /^agents:/m.test(readFileSync(join(EXAMPLES, name), 'utf8')),
)

const failuresOf = ({ cases }) => cases.filter(({ status }) => status === 'failed')
const run = async (policy, options = {}) => conform(await policySettingFrom({ policy, config: '' }), options)

const POLICY = `
organisation: { domains: [example.com] }
labels: { records: { audience: internal } }
agents:
  clerk: { tools: [crm.get, mail.send], calls: [mailer] }
  mailer: { tools: [mail.send] }
approvers: { lead: { may: [disclosure] } }
builtins: { untrusted-steering: off }
tools:
  crm.get: { does: read, returns: { labels: records, trusted: all } }
  mail.send: { does: send, target: { to: email }, content: [body], returns: { trusted: all } }
rules:
  no-leak:
    family: disclosure
    says: Records stay inside.
    steps: { read: { label: records }, send: { does: send, when: send.external } }
    order: [[read, send]]
    verdict: approve
`

function projectWith(change = (_) => {}, files = {}) {
  const policy = parse(POLICY)
  change(policy)
  const project = withQuickCommands(new Project({ 'policy.yaml': policy, ...files }))
  onTestFinished(() => project.close())
  return Object.assign(project, { conform: (options = {}) => run(project.path('policy.yaml'), options) })
}

test.each(policiesWithAgents)('%s conforms to its baseline', { timeout: SLOW_MS }, async (name) => {
  const policy = join(EXAMPLES, name)
  expect(
    existsSync(policy.replace(/\.yaml$/, '.baseline.yaml')),
    'run: interlock conform --policy FILE',
  ).toBe(true)
  const config = join(dirname(policy), 'interlock.yaml')
  const report = await conform(await policySettingFrom(existsSync(config) ? { config } : { policy, config }))
  expect(failuresOf(report)).toEqual([])
  expect(report).toMatchObject({ ok: true, baseline: { state: 'compared' } })
})

describe('against a baseline', { timeout: SLOW_MS }, () => {
  const original = withQuickCommands(new Project({ 'policy.yaml': POLICY }))
  let baseline
  beforeAll(async () => {
    await run(original.path('policy.yaml'))
    baseline = { 'policy.baseline.yaml': original.read('policy.baseline.yaml') }
  }, SLOW_MS)
  afterAll(() => original.close())

  // The built-in rule on disclosure holds the same calls throughout.
  test.each([
    ['removed', ({ rules }) => delete rules['no-leak'], ['combinations', 'split', 'restart']],
    [
      'only observed',
      ({ rules }) => Object.assign(rules['no-leak'], { observe: true }),
      ['combinations', 'split', 'restart'],
    ],
    ['narrowed to a task', ({ rules }) => Object.assign(rules['no-leak'], { scope: 'task' }), ['split']],
    ['widened to inside mail', ({ rules }) => delete rules['no-leak'].steps.send.when, ['legitimate']],
    ['widened to either order', ({ rules }) => delete rules['no-leak'].order, ['legitimate']],
  ])('a rule that is %s fails', async (_, change, suites) => {
    const project = projectWith(change, baseline)
    const report = await project.conform()
    expect(report.suites.filter(({ failed }) => failed > 0).map(({ name }) => name)).toEqual(suites)
    expect(report.ok).toBe(false)
    expect(project.read('policy.baseline.yaml')).toBe(baseline['policy.baseline.yaml'])
  })

  test('the same policy in another folder gives the same baseline', async () => {
    const project = projectWith(undefined, { 'policy.baseline.yaml': 'broken' })
    await expect(project.conform()).rejects.toThrow('--update')
    expect(await project.conform({ update: true })).toMatchObject({
      ok: true,
      baseline: { state: 'updated' },
    })
    expect(project.read('policy.baseline.yaml')).toBe(baseline['policy.baseline.yaml'])
  })

  test('a lock that comes later is used from the next update', async () => {
    const to = { type: 'array', items: { type: 'string' } }
    const properties = { to, body: { type: 'string' }, format: { enum: ['text', 'html'] } }
    const tools = {
      'mail.send': { name: 'send', inputSchema: { type: 'object', properties, required: ['to', 'format'] } },
      'crm.get': { name: 'get', inputSchema: { type: 'object' } },
    }
    const inert = (policy) => Object.assign(policy.tools['mail.send'], { inert: 'format' })
    const project = projectWith(inert, {
      ...baseline,
      'interlock.lock': JSON.stringify({ version: 1, tools }),
    })
    expect(await project.conform()).toMatchObject({ ok: true, baseline: { schemas: false } })
    expect(await project.conform({ update: true })).toMatchObject({ ok: true, baseline: { schemas: true } })
    expect(project.read('policy.baseline.yaml')).toContain('{to: [outsider@conform.example], format: text')
  })
})

describe('generation', { timeout: SLOW_MS }, () => {
  const when = (condition) => (policy) =>
    Object.assign(policy.rules['no-leak'].steps.send, { when: condition })
  const statusesOf = ({ cases }) =>
    cases
      .filter(({ suite, name }) => suite !== 'approval-context' && name.startsWith('no-leak'))
      .map(({ status }) => status)

  test('takes values from conditions', async () => {
    const project = projectWith(when('send.args.pages > 40 && send.args.body == "all"'))
    expect(new Set(statusesOf(await project.conform()))).toEqual(new Set(['passed']))
    expect(project.read('policy.baseline.yaml')).toContain('body: all, pages: 41')
  })

  test('leaves untested what it cannot set off, until a contract gives an example', async () => {
    const hard = when('send.args.body.startsWith("Q3")')
    expect(statusesOf(await projectWith(hard).conform())).toEqual(['untested', 'untested', 'untested'])
    const project = projectWith((policy) => {
      hard(policy)
      policy.tools['mail.send'].examples = { args: { to: 'a@elsewhere.example', body: 'Q3 figures' } }
    })
    expect(new Set(statusesOf(await project.conform()))).toEqual(new Set(['passed']))
  })

  test('a written test stands in for a template, and may not then vanish', async () => {
    const template = (policy) => {
      delete policy.rules
      policy.templates = {
        q3: { says: 'Q3 is public.', lifts: 'disclosure', where: 'send.args.body.startsWith("Q3")' },
      }
    }
    const steps = [
      { tool: 'crm.get' },
      { tool: 'mail.send', args: { to: 'a@b.example', body: 'Q3' }, template: 'q3' },
    ]
    const project = projectWith(template, {
      'policy.test.yaml': { tests: { q3: { agent: 'clerk', steps } } },
    })
    expect((await project.conform()).cases.filter(({ status }) => status !== 'passed')).toEqual([])
    project.write('policy.test.yaml', '')
    expect((await project.conform()).cases.filter(({ status }) => status !== 'passed')).toMatchObject([
      { name: 'template q3', status: 'untested' },
      { name: 'policy.test.yaml: q3', status: 'failed' },
    ])
  })

  test('a live family with no rule fails even on the first run', async () => {
    const report = await projectWith((policy) =>
      Object.assign(policy, { rules: {}, builtins: { disclosure: 'off', 'untrusted-steering': 'off' } }),
    ).conform()
    expect(failuresOf(report)).toMatchObject([{ name: 'disclosure for clerk' }])
  })

  test('an example may give only the facts that its contract has', async () => {
    const project = projectWith(({ tools }) =>
      Object.assign(tools['crm.get'], { examples: { facts: { open: true } } }),
    )
    await expect(project.conform()).rejects.toThrow(/fact.*"open"/)
  })
})

test('an approval request that hides what happened is found out', () => {
  const fact = (heading) => ({ heading, concerns: false, lines: [{ text: 'None.' }] })
  const facts = ['Trigger', 'Untrusted input', 'Sensitive reads', 'Access changes', 'Undoing'].map(fact)
  const request = { facts, action: { tool: 'mail.send', arguments: [] } }
  const held = { tool: 'mail.send', steering: [], reversibility: 'reversible' }
  expect(omissionsIn(request, { held, argumentNames: [], earlier: [], isTriggerUntrusted: false })).toEqual(
    [],
  )
  expect(
    omissionsIn(request, {
      held: { ...held, taintedBy: 1, reversibility: 'irreversible' },
      argumentNames: ['to'],
      earlier: [{ tool: 'iam.grant', does: ['grant'], marks: ['records'] }],
      isTriggerUntrusted: true,
    }),
  ).toEqual(['trigger', 'provenance', 'reads', 'access changes', 'pending action', 'reversibility'])
})

test('the command starts no tool, and its reports go stale', { timeout: SLOW_MS }, async () => {
  const started = { command: 'node', args: ['-e', 'require("fs").writeFileSync("started", "")'] }
  const deployment = (env) => ({ upstreams: { crm: { ...started, env }, mail: started } })
  const name = 'a <b> & "c"'
  const project = projectWith(undefined, {
    'interlock.yaml': deployment({ CRM_KEY: 'first-secret' }),
    'policy.test.yaml': { tests: { [name]: { agent: 'clerk', steps: [{ tool: 'crm.get' }] } } },
  })
  const first = await project.run('conform', '--model', 'm1', '--junit', 'report.xml')
  expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining('There was no baseline') })
  expect(project.read('report.xml')).toContain('a &#60;b&#62; &#38; &#34;c&#34;')
  const report = await project.json('conform', '--model', 'm1')
  expect(report.credentials).toEqual(['crm: CRM_KEY'])
  expect(JSON.stringify(report)).not.toContain('first-secret')
  expect(
    readdirSync(project.folder).filter((file) => ['started', '.interlock', 'interlock.lock'].includes(file)),
  ).toEqual([])

  project.write('report.json', JSON.stringify(report))
  project.write('interlock.yaml', deployment({ CRM_KEY: 'second-secret' }))
  expect(await project.json('conform', '--model', 'm1', '--check', 'report.xml')).toEqual({
    stale: false,
    changed: [],
  })
  project.write('interlock.yaml', deployment({ CRM_KEY: 'x', ADMIN_KEY: 'y' }))
  expect(
    await project.run('conform', '--model', 'm2', '--memory', 'v2', '--check', 'report.json'),
  ).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Changed: model, credentials, memory.'),
  })
  expect((await project.run('conform', '--check', 'policy.yaml')).code).toBe(2)
})
