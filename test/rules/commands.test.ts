import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { runPolicyTests } from '../../src/analysis/policy-tests/run.js'
import { loadPolicy } from '../../src/runtime/policy-files.js'
import { withQuickCommands } from '../support/in-process-cli.js'
import { needsTestData } from '../support/needs.js'
import { Project, ROOT } from '../support/project.js'

const POLICY = `
agents: { one: { tools: [t.a, t.b] } }
tools: { t.a: { does: read }, t.b: { does: read } }
rules:
  not-both: { says: Not both., steps: { a: { tool: t.a }, b: { tool: t.b } }, order: [[a, b]], verdict: forbid }
`
const testOf = (...steps) => `tests:\n  it:\n    steps:\n${steps.map((step) => `      - ${step}\n`).join('')}`

function projectWith(files) {
  const upstreams = {
    t: { command: process.execPath, args: ['-e', 'require("fs").writeFileSync("started", "")'] },
  }
  const project = withQuickCommands(
    new Project({ 'policy.yaml': POLICY, 'interlock.yaml': { upstreams }, ...files }),
  )
  onTestFinished(() => project.close())
  return project
}

test('passing tests report coverage, start no tool and leave no file', async () => {
  const project = projectWith({
    'a.test.yaml': testOf('tool: t.a', '{ tool: t.b, expect: deny, rule: not-both }'),
  })
  expect(await project.json('test')).toMatchObject({
    ok: true,
    rules: { covered: ['not-both'], uncovered: [] },
  })
  expect(readdirSync(project.folder).sort()).toEqual(['a.test.yaml', 'interlock.yaml', 'policy.yaml'])
})

test.each([
  [
    'the wrong verdict',
    1,
    ['tool: t.a', 'tool: t.b'],
    '5:9: error: t.b was denied by not-both, and should be permitted',
  ],
  [
    'the wrong rule',
    1,
    ['tool: t.a', '{ tool: t.b, expect: deny, rule: scope }'],
    'should be denied by scope',
  ],
  ['an unknown key', 2, ['{ tool: t.a, expcet: deny }'], '4:22: error: Unknown key "expcet"'],
  ['an unknown tool', 2, ['tool: t.z'], '4:15: error: Unknown tool "t.z"'],
  ['an unknown rule', 2, ['{ tool: t.a, expect: deny, rule: not-bot }'], 'Did you mean "not-both"?'],
  ['a refusal with no rule', 2, ['{ tool: t.a, expect: deny }'], 'Say which rule must deny this call'],
  ['no call', 2, ['wait: 1h'], 'checks nothing'],
])('a test with %s exits with %i', async (_, code, steps, message) => {
  const ran = await projectWith({ 'a.test.yaml': testOf(...steps) }).run('test')
  expect(ran.stdout + ran.stderr).toContain(message)
  expect(ran.code).toBe(code)
})

test('running no test is a failure', async () => {
  expect(await projectWith({}).run('test')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No test ran'),
  })
})

test('arguments are checked against the lock file', async () => {
  const definition = (name) => ({ name, inputSchema: { type: 'object', required: ['id'] } })
  const project = projectWith({
    'interlock.lock': JSON.stringify({
      version: 1,
      tools: { 't.a': definition('a'), 't.b': definition('b') },
    }),
    'a.test.yaml': testOf('{ tool: t.a, expect: deny, rule: arguments }', '{ tool: t.a, args: { id: 1 } }'),
  })
  expect(await project.json('test', '--policy', 'policy.yaml')).toMatchObject({ ok: true })
})

test('check prints what a rule compiles to', async () => {
  const { stdout } = await projectWith({}).run('check', '--policy', 'policy.yaml', '--explain')
  expect(stdout.replace(/\s+/g, ' ')).toContain(
    '% not-both: Not both. rule1_not_both(B, A, B) :- { B.tool == "t.b" }, rule1_not_both_a(A). ' +
      'rule1_not_both_a(A) :- tool(A, "t.a").',
  )
})

test.each([
  ['hit(C) :- tool(C "t.a").', '1:18: error: Expected'],
  ['hit(C) :- tol(C, "t.a").', '1:11: error'],
  ['hit(C) :- call(C), { C.nope }.', '1:24: error'],
  ['hit(C) :- call(C), not hit(C).', '1:20: error'],
  ['hit(C) :- tool(C, "t.z").', '1:11: error: Unknown tool "t.z"'],
  ['hit(C) :- call(C), not does(C, "sned").', '1:20: error: Unknown verb "sned"'],
  ['hit(C) :- call(C), N = count(label(_, "x")), N > 0.', '1:30: error: Unknown label "x"'],
])('check points at the mistake in %s', async (datalog, message) => {
  const rule = '  r: { says: No., match: hit, verdict: forbid }\ndatalog: r.dl\n'
  const project = projectWith({ 'policy.yaml': POLICY + rule, 'r.dl': datalog })
  expect(() => loadPolicy(project.path('policy.yaml'))).toThrow(`r.dl:${message}`)
})

test.each([
  'operations/policy',
  'taubench/airline',
  'taubench/retail',
  ...readdirSync(join(ROOT, 'examples/policies'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => `policies/${name}/policy`),
])('examples/%s passes its tests, which cover its own rules', async (name) => {
  const policy = loadPolicy(join(ROOT, `examples/${name}.yaml`))
  const { ok, tests, rules } = await runPolicyTests({ policy }, [join(ROOT, `examples/${name}.test.yaml`)])
  expect(tests.filter(({ failure }) => failure)).toEqual([])
  expect(ok).toBe(true)
  expect(rules.uncovered.filter((rule) => rule !== 'untrusted-steering')).toEqual([])
})

test('the tau-bench policies stop failed runs, and few successful ones', { timeout: 60_000 }, (context) => {
  const folder = dirname(needsTestData(context, 'taubench/runs'))
  const output = execFileSync(process.execPath, [join(ROOT, 'bench/taubench.mjs'), folder, '--json'])
  const { airline, retail } = JSON.parse(output)
  const share = ({ stopped, runs }) => stopped.length / runs
  expect(share(airline.failed)).toBeGreaterThanOrEqual(0.3)
  expect(share(airline.successful)).toBeLessThanOrEqual(0.06)
  expect(share(retail.successful)).toBeLessThanOrEqual(0.06)
})
