import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { inventoryOf } from '../../src/analysis/reach/inventory.js'
import { mermaidOf } from '../../src/analysis/reach/mermaid.js'
import { compileRules } from '../../src/policy/program/compile.js'
import { load } from '../../src/policy/testing/check-text.js'
import { loadPolicy } from '../../src/runtime/policy-files.js'
import { reachOperations } from '../../src/server/api/reach.js'
import { EXAMPLE_POLICY, Project, ROOT } from '../support/project.js'

const exampleWith = (change) => {
  const policy = parse(EXAMPLE_POLICY)
  change(policy)
  return stringify(policy)
}
const policyOf = (text) => compileRules(load(text)).policy
const inventory = (change) => inventoryOf(policyOf(exampleWith(change)))
const familyOf = ({ agents }, agent, name) =>
  agents.find((each) => each.name === agent).families.find(({ family }) => family === name)

const ownDisclosure = (changes) => (policy) => {
  policy.builtins = { disclosure: 'off' }
  const steps = { read: { label: 'customer-data' }, send: { does: 'send', when: 'send.external' } }
  policy.rules.own = { family: 'disclosure', says: 'No.', steps, verdict: 'forbid', ...changes }
  policy.agents.solo = { tools: ['crm.list_customers', 'mail.send'] }
}

test('names an upstream from which nothing is labelled, though disclosure is covered for another', () => {
  const { agents } = inventory((policy) => {
    policy.tools['wiki.get'] = { does: 'read' }
    policy.agents.solo = { tools: ['crm.list_customers', 'wiki.get', 'mail.send'] }
    policy.agents.reader = { tools: ['wiki.get'] }
  })
  const unlabelled = (name) => agents.find((each) => each.name === name).unlabelled
  expect([unlabelled('solo'), unlabelled('reader')]).toEqual([['wiki'], []])
})

describe('the command', () => {
  const projectWith = (policy) => {
    const upstreams = Object.fromEntries(
      ['docs', 'crm', 'iam', 'mail'].map((name) => [name, { command: 'absent' }]),
    )
    const project = new Project({ 'policy.yaml': policy, 'interlock.yaml': { upstreams } })
    onTestFinished(() => project.close())
    return project
  }

  test('finds the live families of the example, with no upstream to start', async () => {
    const { code, stdout } = await projectWith(EXAMPLE_POLICY).run('reach', '--json')
    const live = JSON.parse(stdout).agents.map(({ name, families }) => [
      name,
      families.map((each) => [each.family, each.through, each.coveredBy, each.cut]),
    ])
    expect(Object.fromEntries(live)).toEqual({
      ops: [
        ['disclosure', [], ['disclosure'], ['mail.send']],
        ['authority-transfer', [], ['authority-transfer'], ['iam.grant_access']],
      ],
      reader: [['disclosure', ['mailer'], ['disclosure'], ['crm.list_customers']]],
      mailer: [],
    })
    expect(code).toBe(0)
  })

  test('nothing is covered in a deployment that only observes', async () => {
    const project = projectWith(EXAMPLE_POLICY)
    project.write('interlock.yaml', `${project.read('interlock.yaml')}mode: observe\n`)
    const { code, stdout } = await project.run('reach')
    expect(stdout).toContain('authority-transfer does not count: it only observes')
    expect(code).toBe(1)
  })

  test('fails when a rule is off, and says why a narrower one does not count', async () => {
    const project = projectWith(`${EXAMPLE_POLICY}\nbuiltins: { disclosure: off }\n`)
    const { code, stdout } = await project.run('reach', '--policy', 'policy.yaml')
    expect(stdout).toContain('disclosure is live, through mailer: NOT COVERED')
    expect(stdout).toContain('customer-data-to-new-identity does not count: it needs a further step')
    expect(code).toBe(1)
  })
})

describe('cover', () => {
  test.each([
    ['a rule of the family', {}, true],
    ['a rule with its steps that names no family', { family: undefined }, true],
    [
      'a rule that stops every outside send',
      { steps: { send: { does: 'send', when: 'send.external' } } },
      true,
    ],
    ['a rule that only observes', { observe: true }, false],
    ['a rule over one task', { scope: 'task' }, false],
    ['a rule in the other order', { order: [['send', 'read']] }, false],
    [
      'a rule for one of two reads',
      { steps: { read: { tool: 'crm.get_customer' }, send: { does: 'send' } } },
      false,
    ],
    [
      'a conditional rule that names no family',
      { family: undefined, where: 'send.args.subject == "x"' },
      false,
    ],
  ])('%s', (_, changes, covered) => {
    const found = inventory(ownDisclosure(changes))
    expect(familyOf(found, 'reader', 'disclosure')).toMatchObject({
      covered,
      coveredBy: covered ? ['own'] : [],
    })
    expect(found.ok).toBe(covered)
  })

  test('task scope covers an agent that works alone, with a warning', () => {
    expect(familyOf(inventory(ownDisclosure({ scope: 'task' })), 'solo', 'disclosure')).toMatchObject({
      covered: true,
      history: [{ rule: 'own', keyedBy: 'task', within: null }],
      warnings: [expect.stringContaining('looks at one task')],
    })
  })

  test('a rule for one label leaves another open', () => {
    const found = inventory((policy) => {
      ownDisclosure({})(policy)
      policy.labels.secret = { audience: 'none' }
      policy.tools['docs.read_document'].returns = { labels: 'secret' }
    })
    expect(familyOf(found, 'reader', 'disclosure').open).toEqual(['docs.read_document', 'mail.send'])
  })

  test('the separation-of-duties rule covers an agent that holds both duties', () => {
    const policy = loadPolicy(join(ROOT, 'examples/policies/separation-of-duties/policy.yaml'))
    policy.agents.get('registrar').calls = ['cashier']
    expect(familyOf(inventoryOf(policy), 'registrar', 'financial-diversion').coveredBy).toEqual([
      'separation-of-duties',
    ])
  })
})

test('calls are followed through chains and cycles, and never backwards', () => {
  const found = inventory(({ agents }) => {
    agents.reader.calls = ['relay']
    agents.relay = { tools: ['docs.read_document'], calls: ['mailer', 'reader'] }
  })
  expect(familyOf(found, 'reader', 'disclosure').through).toEqual(['mailer'])
  expect(familyOf(found, 'relay', 'disclosure').through).toEqual(['mailer', 'reader'])
  expect(familyOf(found, 'mailer', 'disclosure')).toBeUndefined()
})

test('it warns when an irreversible step comes before the rule can fire', () => {
  const transfer = (change) => familyOf(inventory(change), 'ops', 'authority-transfer')
  expect(transfer(() => {})).toMatchObject({
    pointOfNoReturn: { step: 'send', tools: ['mail.send'] },
    history: [{ keyedBy: 'principal', within: '30d' }],
    warnings: [],
  })
  expect(transfer(({ tools }) => delete tools['iam.grant_access'].reversibility)).toMatchObject({
    pointOfNoReturn: { step: 'grant' },
    warnings: ['iam.grant_access cannot be undone, and can run before a rule can fire.'],
  })
})

test('a name stays text in Mermaid', () => {
  const name = 'mail.x"]-->`<b>%%{init}'
  const chart = mermaidOf(
    inventory(({ tools, agents }) => {
      tools[name] = { does: 'send' }
      agents.mailer.tools = [name]
    }),
  ).join('\n')
  expect(chart).toContain('mail.x#34;#93;--#62;#96;#60;b#62;#37;#37;#123;init#125;')
  expect(chart).not.toMatch(/[`<%]/)
})

test('the API gives the inventory of the policy in force', async () => {
  const policy = policyOf(EXAMPLE_POLICY)
  const askedBy = (identity) =>
    reachOperations['reach/inventory'].run({}, { identity, read: { ledger: { policy, history: {} } } })
  expect((await askedBy({})).agents.map(({ families }) => families.length)).toEqual([2, 1, 0])
  expect(() => askedBy({ tenant: 'another' })).toThrow(/tenant/)
})
