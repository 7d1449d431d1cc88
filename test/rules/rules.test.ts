import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { runPolicyTests } from '../../src/analysis/policy-tests/run.js'
import { loadPolicy } from '../../src/runtime/policy-files.js'
import { Project } from '../support/project.js'
import { Stage } from '../support/stage.js'

const text = readFileSync(new URL('rules.cases.yaml', import.meta.url), 'utf8')
const { base, cases } = parse(text, { merge: true, maxAliasCount: -1 })
const BUILT_IN = Object.keys(
  parse(readFileSync(new URL('../../packs/builtin.yaml', import.meta.url), 'utf8')).rules,
)

test.each(Object.entries(cases))('%s', async (name, { rule, templates, datalog, ...written }) => {
  const own = rule && {
    rules: { r: { says: 'Not this.', verdict: 'forbid', ...rule } },
    builtins: Object.fromEntries(BUILT_IN.map((each) => [each, 'off'])),
  }
  const approvers = { lead: { may: rule ? ['r'] : BUILT_IN } }
  const project = new Project({
    'policy.yaml': JSON.stringify({ ...base, ...own, approvers, templates, datalog: datalog && 'r.dl' }),
    'r.dl': datalog ?? '',
    'r.test.yaml': JSON.stringify({ tests: { [name]: { agent: 'one', ...written } } }, null, 1),
  })
  onTestFinished(() => project.close())
  const { tests } = await runPolicyTests({ policy: loadPolicy(project.path('policy.yaml')) })
  expect(tests.map(({ failure }) => failure)).toEqual([undefined])
})

test('a rule that a reload brings sees the history from before it', async () => {
  const read = { does: 'read' }
  const policy = { agents: { one: { tools: ['t.a', 't.b'] } }, tools: { 't.a': read, 't.b': read } }
  const stage = await Stage.open({ policy })
  await (await stage.agent('one')).call('t.a')
  const steps = { a: { tool: 't.a' }, b: { tool: 't.b' } }
  const r = { says: 'Not both.', scope: 'principal', steps, verdict: 'forbid' }
  stage.project.write('policy.yaml', { ...policy, rules: { r } })
  await stage.faces.upkeep.reload()
  expect(await (await stage.agent('one')).call('t.b')).toMatchObject({ verdict: 'deny', rule: 'r' })
  expect(stage.callsTo('t.b')).toEqual([])
})
