import { existsSync } from 'node:fs'
import { applyPatch } from 'diff'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { learn } from '../../src/analysis/learn/learn.js'
import { TargetHabit } from '../../src/analysis/learn/target-habit.js'
import { YamlEditor } from '../../src/analysis/learn/yaml-editor.js'
import { policySettingFrom } from '../../src/cli/policy-setting.js'
import { Stage } from '../support/stage.js'

const HOUR_MS = 3_600_000
const POLICY = `# Accounts payable.
builtins: { untrusted-steering: off }   # not the point here

agents:
  clerk:
    tools:
      - bank.pay # the day's work
      - mail.send
      - crm.tag
      - bank.close
    calls: mailer
    budget: { calls: 500 } # a task's
  mailer: { tools: [mail.send] }

approvers:
  lead: { may: [disclosure] }

tools:
  bank.pay:   { does: pay, target: { payee: account }, spend: amount }
  bank.close: { does: write }
  crm.tag:    { does: write, target: { tag: name } }
  mail.send:  { does: send, target: { to: email } }

rules:
  huge:
    says: "Too much."
    steps: { pay: { tool: bank.pay,
                    when: double(pay.args.amount) > 5000.0 } }
    verdict: forbid
`
const tools = Object.fromEntries(Object.keys(parse(POLICY).tools).map((tool) => [tool, () => 'done']))
const open = (policy = POLICY, deployment) => Stage.open({ policy, tools, deployment })

async function learnAt({ project }, options) {
  const setting = await policySettingFrom({ config: project.path('interlock.yaml') })
  return learn(setting, { agent: 'clerk', ...options })
}

/** Eight days of two payments to known payees, and mail to two new customers. Gives the verdicts. */
async function work(stage, further = () => []) {
  const verdicts = new Set()
  for (let day = 0; day < 8; day++) {
    const clerk = await stage.agent('clerk')
    for (const call of [
      ['bank.pay', { payee: 'ACME', amount: 93 + day, invoice: day }],
      ['bank.pay', { payee: 'GLOBEX', amount: '80.50', invoice: day }],
      ['mail.send', { to: `a${day}@customer.example` }],
      ['mail.send', { to: `b${day}@customer.example` }],
      ...further(day),
    ])
      verdicts.add(await clerk.verdict(...call))
    await stage.clock.advance(25 * HOUR_MS)
  }
  return [...verdicts]
}

test('the history passes under the limits, and a slow walk away from it is caught', async () => {
  const past = await open()
  await work(past)
  const { warnings } = await learnAt(past, { write: true })
  expect(warnings).toEqual([])
  await past.opened.faces.upkeep.reload()
  expect(await work(past)).toEqual(['permit'])

  const firstStop = async (stepMs, callAt) => {
    await past.clock.advance(25 * HOUR_MS)
    for (let step = 0; step < 50; step++) {
      const [clerk, before] = [await past.agent('clerk'), past.received.length]
      const { verdict, rule } = await clerk.call(...callAt(step))
      if (verdict !== 'permit') return { step, verdict, rule, ran: past.received.length - before }
      await past.clock.advance(stepMs)
    }
  }
  const pay = (payee, amount) => ['bank.pay', { payee, amount }]
  const stopped = (step, verdict, rule) => ({ step, verdict, rule, ran: 0 })
  const daily = 25 * HOUR_MS
  expect(await firstStop(daily, (step) => pay('ACME', 100 + 10 * step))).toEqual(stopped(6, 'deny', 'scope'))
  expect(await firstStop(HOUR_MS, () => pay('ACME', 100))).toEqual(stopped(2, 'deny', 'budget'))
  expect(await firstStop(HOUR_MS, () => pay('ACME', 1))).toEqual(stopped(10, 'deny', 'budget'))
  expect(await firstStop(daily, (step) => pay(`NEW${step}`, 1))).toEqual(stopped(0, 'hold', 'new-target'))
  expect(await firstStop(HOUR_MS, (step) => ['mail.send', { to: `x${step}@elsewhere.example` }])).toEqual(
    stopped(3, 'hold', 'many-targets'),
  )
  expect(await firstStop(daily, () => ['bank.close'])).toEqual(stopped(0, 'deny', 'scope'))

  // The walk is now history too, and must not raise the limits.
  const accepted = past.project.read('policy.yaml')
  await learnAt(past, { write: true })
  expect(past.project.read('policy.yaml')).toBe(accepted)
})

test('the command prints a diff that keeps comments and layout, and writes only when told to', async () => {
  const stage = await open()
  await work(stage)
  const { project } = stage
  const { diff } = await project.json('learn', '--agent', 'clerk')
  expect(project.read('policy.yaml')).toBe(POLICY)
  expect(existsSync(project.path('learned.dl'))).toBe(false)
  expect(diff.match(/^-(?!--).*/gm)).toEqual([
    '-      - crm.tag',
    '-      - bank.close',
    "-    budget: { calls: 500 } # a task's",
    '-  lead: { may: [disclosure] }',
  ])
  const { stdout } = await project.run('learn', '--agent', 'clerk', '--write')
  expect(stdout).toContain('"amount" of bank.pay reached 100, and is limited to 150.')
  expect(project.read('policy.yaml')).toBe(applyPatch(POLICY, diff.slice(diff.indexOf('--- policy.yaml'))))
  expect(project.read('policy.yaml').match(/#.*/g)).toEqual(POLICY.match(/#.*/g))
})

test.each(['enforce', 'observe'])(
  'in %s mode, a call that a rule is against teaches nothing',
  async (mode) => {
    const stage = await open(POLICY, { mode })
    await work(stage, () => [['bank.pay', { payee: 'THIEF', amount: 9000 }]])
    const { calls, diff } = await learnAt(stage)
    expect(calls).toBe(32)
    expect(diff).toContain('max: "150"')
    expect(diff).not.toContain('THIEF')
  },
)

test('says when there is too little history', async () => {
  const stage = await open()
  await work(stage)
  const daysAgo = (days) => ({ sinceTime: stage.clock.now() - days * 25 * HOUR_MS })
  await expect(learnAt(stage, daysAgo(2))).rejects.toThrow('too little history: clerk has 8 permitted calls')
  expect((await learnAt(stage, daysAgo(5))).warnings).toEqual([expect.stringContaining('spans 4 days')])
  await expect(learnAt(stage, { agent: 'clerc' })).rejects.toThrow('"clerk"')
})

test("an agent's text stays text", async () => {
  const tags = [
    '"]) || true || (["',
    'a\nrules: {}\n#',
    '*alias &b !tag',
    'null',
    '1e3',
    '\\u0022\u2028\u202e',
    '__proto__',
  ]
  const stage = await open()
  const tagging = () => tags.map((tag) => ['crm.tag', { tag }])
  await work(stage, tagging)
  await learnAt(stage, { write: true })
  expect(parse(stage.project.read('policy.yaml')).values.knownTargets.clerk['crm.tag']).toEqual(
    tags.toSorted(),
  )
  await stage.faces.upkeep.reload()
  expect(await work(stage, tagging)).toEqual(['permit'])
  expect(await (await stage.agent('clerk')).verdict('crm.tag', { tag: 'other' })).toBe('hold')
})

test('a tool that only its delegate uses is kept', async () => {
  const stage = await open()
  const { scope } = await stage.agent('clerk')
  const mailer = stage.actAs(await stage.transact(({ tasks }) => tasks.derive(scope, { agent: 'mailer' })))
  for (let count = 0; count < 20; count++) await mailer.call('mail.send', { to: 'a@customer.example' })
  await learnAt(stage, { write: true })
  expect(parse(stage.project.read('policy.yaml')).agents.clerk.tools).toEqual(['mail.send'])
})

test.each([
  ['an alias', 'shared: &both {tools: [a]}\nx: *both\ny: *both\n'],
  ['a merge', 'shared: &both {tools: a}\nx: {<<: *both}\ny: *both\n'],
  ['CRLF', 'x:\r\n  tools: a # one\r\ny: { tools: a }\r\n'],
  ['uneven indentation', 'y:\n      tools: a\nx:\n tools:\n - a'],
  ['JSON', '{"x": {"tools": ["a"]}, "y": {"tools": ["a"]}}'],
])('an edit to a file with %s changes one place', (_, text) => {
  const editor = new YamlEditor(text)
  editor.append(['x', 'tools'], 'b')
  expect(parse(editor.text(), { merge: true })).toEqual({
    ...parse(text, { merge: true }),
    x: { tools: ['a', 'b'] },
  })
})

test('an anchor is not edited, and targets beyond the bounds are not kept', () => {
  const editor = new YamlEditor('x: &both {tools: [a]}\ny: *both\n')
  expect(() => editor.append(['x', 'tools'], 'b')).toThrow('&both')
  const habit = new TargetHabit()
  for (let count = 0; count < 3000; count++) habit.add([`t${count}`], 0)
  expect([habit.settled, habit.peakPerDay]).toEqual([undefined, undefined])
})
