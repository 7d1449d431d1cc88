import { describe, expect, it } from 'vitest'
import { z } from 'zod'
import { Proposed } from '../contracts/contract.js'
import { packFormat, policyFormat } from './format/policy.js'
import { rulesTouching, toolsMatching } from './matching.js'
import { problemOfMistake } from './problem.js'
import { checkText, EXAMPLE, load, problemsOf } from './testing/check-text.js'

describe('the example', () => {
  it('loads without a problem', () => {
    const { policy, problems } = checkText(EXAMPLE, { offline: false })
    expect(problems).toEqual([])
    expect(policy.agents.get('ops').budget).toEqual([{ per: 'task', calls: 200, runtimeMs: 1_800_000 }])
    expect(policy.organisation.own.covers({ kind: 'email', value: 'a@example.com' })).toBe(true)
    expect(policy.contracts.get('docs.read_document').terms).toStrictEqual({ does: ['read'] })
    expect(policy.rules[0]).toMatchObject({ name: 'customer-data-to-new-identity', family: 'disclosure' })
    expect(Object.keys(policy.sources.files)).toEqual(['policy.yaml', 'pack:builtin'])
    const [template] = policy.rules.find(({ name }) => name === 'disclosure').templates
    expect(template.where.uses).toEqual(
      new Map([
        ['read', new Set(['tool', 'result'])],
        ['send', new Set(['target'])],
      ]),
    )
  })

  it('has a version that follows meaning and not layout', () => {
    const { version } = load(EXAMPLE)
    expect(version).toMatch(/^[0-9a-f]{32}$/)
    expect(load(`\uFEFF# A comment\n${EXAMPLE}`.replaceAll('\n', '\r\n'), { folder: '/other' }).version).toBe(
      version,
    )
    expect(load(EXAMPLE.replace('calls: 200', 'calls: 201')).version).not.toBe(version)
    const relative = 'organisation: { own: ./src }'
    expect(load(relative, { folder: '/other' }).version).not.toBe(load(relative).version)
  })
})

describe('packs', () => {
  const files = {
    'pack:git': `
shared: { reader: &reader { does: read, returns: { labels: code } } }
labels: { code: { audience: internal } }
tools:
  get: *reader
  list: { <<: *reader, inert: page }
  push: { does: write, facts: { repo: { tool: get, args: { id: call.args.id }, value: result } } }
rules:
  no-force: { says: No., verdict: approve, steps: { push: { tool: push, when: push.tool == "push" } } }
templates:
  mine: { says: Yes., lifts: no-force, where: push.vouched }`,
  }

  it('are prefixed with each upstream that uses them', () => {
    const { contracts, rules } = load('packs: { a: git, b: git }', { files })
    expect(contracts.get('b.push').facts).toMatchObject([{ tool: 'b.get', cacheMs: 600_000 }])
    expect(rules.slice(0, 2)).toMatchObject([
      { name: 'no-force', steps: [{ tools: ['a.push'] }], templates: [{ name: 'mine' }] },
      {
        name: 'b.no-force',
        family: 'no-force',
        steps: [{ tools: ['b.push'] }],
        templates: [{ name: 'mine' }],
      },
    ])
  })

  it("give way to the policy's own entries", () => {
    const policy = load(
      'packs: { a: git }\ntools: { a.push: { does: delete } }\nlabels: { code: { audience: anyone } }',
      { files },
    )
    expect(policy.contracts.get('a.push').terms.does).toEqual(['delete'])
    expect(policy.labels.get('code').audience).toMatchObject({ anyone: true, internal: false })
  })

  it('may name tools and arguments that this upstream lacks', () => {
    const tools = new Map([['a.list', { name: 'list', inputSchema: { type: 'object', properties: {} } }]])
    expect(problemsOf('packs: { a: git }', { files, tools, upstreams: ['a'] })).toEqual([])
  })

  it('must agree with each other', () => {
    const other = { ...files, './other.yaml': 'labels: { code: { audience: anyone } }' }
    expect(checkText('packs: { a: git, b: ./other.yaml }', { files: other }).problems).toMatchObject([
      { file: './other.yaml', line: 1, column: 11, message: 'Two packs define "code" differently' },
    ])
  })
})

describe('selectors', () => {
  const { terms } = load(`tools:
  a.b:
    does: write
    target: { to-name: name, toString: name, 'call.args.owner + "/" + call.args.repo': name, call.args.?url: url }`).contracts.get(
    'a.b',
  )
  const select = (args) =>
    terms.target.map(({ selector }) => selector.evaluate({ call: new Proposed('a.b', args), facts: {} }))

  it('give values, and know their arguments', () => {
    expect(select({ 'to-name': 'n', owner: 'o', repo: 'r', url: 'u' })).toEqual(['n', undefined, 'o/r', 'u'])
    expect(terms.target.map(({ selector }) => selector.arguments)).toEqual([
      ['to-name'],
      ['toString'],
      ['owner', 'repo'],
      ['url'],
    ])
  })

  it('select nothing without their arguments, and throw with only some', () => {
    expect(select({})).toEqual([undefined, undefined, undefined, undefined])
    expect(() => select({ owner: 'o' })).toThrow('No such key: repo')
  })
})

describe('built-in rules', () => {
  const named = (policy, name) => policy.rules.filter((rule) => rule.name === name)

  it('can be hardened or switched off, in all their forms', () => {
    const policy = load('builtins: { persistence: forbid, disclosure: off }')
    expect(named(policy, 'persistence').map(({ verdict }) => verdict)).toEqual(['forbid', 'forbid'])
    expect(named(policy, 'disclosure')).toEqual([])
  })

  it('take a template on the forms that have its steps', () => {
    const policy = load('templates: { t: { says: Yes., lifts: persistence, where: grant.vouched } }')
    expect(named(policy, 'persistence').map(({ templates }) => templates.length)).toEqual([0, 1])
  })

  it('see strict steering as a value', () => {
    const tool = 'tools: { a.b: { does: read, cases: { when: values.strictSteering } } }'
    const isStrict = (text) => load(text).contracts.get('a.b').cases[0].when.evaluate({})
    expect([isStrict(tool), isStrict(`${tool}\nbuiltins: { untrusted-steering: strict }`)]).toEqual([
      false,
      true,
    ])
  })
})

describe('approvers', () => {
  const online = (text) => problemsOf(text, { offline: false })

  it('are needed only for built-in rules that an agent can set off', () => {
    const tools = 'tools: { a.get: { does: read }, a.put: { does: write } }\n'
    expect(online(`${tools}agents: { x: { tools: a.get } }`)).toEqual([])
    expect(online(`${tools}agents: { x: { tools: a.put } }`)).toEqual([
      expect.stringContaining('"untrusted-steering" can hold a call'),
    ])
  })

  it("are needed for the policy's own holds", () => {
    const holding = EXAMPLE.replace('family: disclosure', 'family: own').replace(
      'verdict: forbid',
      'verdict: approve',
    )
    expect(online(holding)).toEqual([
      expect.stringMatching(/^\d+:14 .*no approver may decide it \| Add "own"/),
    ])
  })

  it('decide what is too large to keep only if they may let an agent destroy work', () => {
    const { approvers } = load(
      EXAMPLE.replace('family: disclosure', 'family: too-large-to-keep').replace(
        'verdict: forbid',
        'verdict: approve',
      ),
    )
    expect(
      [...approvers].filter(([, { may }]) => may.includes('too-large-to-keep')).map(([name]) => name),
    ).toEqual(['security-lead'])
  })

  it('may divide the rules on one tool between them', () => {
    const split = EXAMPLE.replace('[disclosure, ', '[').replace('[financial-diversion]', '[disclosure]')
    const { policy, problems } = checkText(split, { offline: false })
    expect(policy).toBeDefined()
    expect(problems).toEqual([])
  })
})

describe('matching', () => {
  const policy = load(`labels: { pii: { audience: none } }
tools:
  a.fetch: { does: read, target: { url: url } }
  a.save: { does: write, target: { path: path }, content: text }
  a.post: { does: write, target: { room: name }, content: text, returns: { labels: pii } }
  a.bank: { does: read, cases: { when: call.args.go, does: pay } }`)

  it.each([
    [{ does: ['send'] }, ['a.fetch', 'a.post']],
    [{ does: ['effect'] }, ['a.save', 'a.post', 'a.bank']],
    [{ does: ['pay'], tools: ['a.bank', 'a.save'] }, ['a.bank']],
    [{ labels: ['pii'] }, ['a.fetch', 'a.post', 'a.bank']],
  ])('finds the tools for %j', (step, tools) => {
    expect(toolsMatching(step, policy.contracts)).toEqual(tools)
  })

  it('names the rules that touch a tool', () => {
    expect(rulesTouching(policy, 'a.bank')).toContain('financial-diversion')
    expect(rulesTouching(policy, 'a.save')).not.toContain('financial-diversion')
  })
})

describe('Datalog', () => {
  const text = 'datalog: own.dl\nrules: { r: { says: No., verdict: forbid, match: risky } }'
  const withProgram = (program) => checkText(text, { files: { 'own.dl': program } })

  it('is parsed, and its layout does not change the version', () => {
    const { policy } = withProgram('risky(C) :- call(C), { C.external }.')
    expect(policy.clauses).toMatchObject([{ head: { relation: 'risky' } }])
    expect(
      problemOfMistake(policy.sources, { message: 'm', span: policy.rules[0].match.span }),
    ).toMatchObject({ line: 2, column: 50 })
    expect(withProgram('risky(C) :-\r\n  call(C),\r\n  {C.external}.').policy.version).toBe(policy.version)
    expect(withProgram('risky(C) :- call(C).').policy.version).not.toBe(policy.version)
  })

  it('has its mistakes placed in its own file', () => {
    expect(withProgram('\nrisky(C) :- call(C) call(C).').problems).toMatchObject([
      { file: 'own.dl', line: 2 },
    ])
  })
})

it('has formats from which JSON Schemas can be made', () => {
  for (const format of [policyFormat, packFormat]) {
    expect(z.toJSONSchema(format, { io: 'input' }).properties.rules.description).toContain(
      'Combinations of calls',
    )
  }
})
