import { describe, expect, it } from 'vitest'
import { checkText, EXAMPLE } from './testing/check-text.js'

const text = { type: 'string' }
const definition = (name, properties) => [name, { name, inputSchema: { type: 'object', properties } }]
const tools = new Map([
  definition('mail.send', {
    to: text,
    copies: { type: 'integer' },
    priority: { type: 'string', enum: ['low', 'high'] },
    files: { type: 'array', items: { type: 'object', properties: { path: text } } },
    options: { anyOf: [{ type: 'object', properties: { track: { type: 'boolean' } } }, { type: 'null' }] },
    headers: { type: 'object' },
  }),
  definition('mail.draft', { to: text }),
  definition('crm.get', { id: text }),
])

const BASE = `labels: { pii: { audience: internal } }
values: { limit: 3 }
tools:
  crm.get: { does: read, returns: { labels: pii } }
`
const SEND = '  mail.send: { does: send, target: { to: email } }\n'
const policy = (rest) => `${BASE}${SEND}${rest}`
const contract = (terms) => `${BASE}  mail.send: { does: send, ${terms} }`
const rule = (body) => policy(`rules:\n  r: { says: No., verdict: forbid, ${body} }`)
const pair = (rest) => rule(`steps: { a: { does: read }, b: { does: send } }, ${rest}`)
const when = (cel) =>
  policy(
    `rules:\n  r:\n    says: No.\n    verdict: forbid\n    steps:\n      s:\n        does: send\n        when: ${cel}`,
  )

/** The policy has one mistake, at the place marked with ‸. */
function expectMistake(marked, message, help) {
  const before = marked.slice(0, marked.indexOf('‸')).split('\n')
  const { policy, problems } = checkText(marked.replace('‸', ''), {
    tools,
    upstreams: ['mail', 'crm'],
    packs: ['github'],
  })
  expect(problems).toMatchObject([
    {
      severity: 'error',
      file: 'policy.yaml',
      line: before.length,
      column: before.at(-1).length + 1,
      message: expect.stringContaining(message),
      ...(help && { help: expect.stringContaining(help) }),
    },
  ])
  expect(policy).toBeUndefined()
}

describe('a mistake is reported once, where it was made', () => {
  it.each([
    [policy('‸aprovers: {}'), 'Unknown key "aprovers"', '"approvers"'],
    [policy('organisation: { domains: [example.com, ‸"not one"] }'), 'is not a domain'],
    [policy('organisation: { own: ‸"two words" }'), 'is not a place'],
    ['labels: { pii: { audience: ‸interal } }', 'Unknown audience', '"internal"'],
    ['labels: { pii: { ‸audience: [none, anyone] } }', '"none" cannot be combined'],
    [policy('agents: { a: { tools: [crm.get, ‸mail.sent] } }'), 'Unknown tool "mail.sent"', '"mail.send"'],
    [policy('agents: { a: { tools: ‸mail.* } }'), 'wildcard'],
    [policy('agents: { a: { tools: ‸mail.draft } }'), 'has no contract'],
    [policy('agents: { ops: { calls: ‸opz } }'), 'Unknown agent', '"ops"'],
    [policy('agents: { a: { budget: { runtime: ‸30 } } }'), 'not a duration'],
    [policy('agents: { a: { budget: { calls: ‸many } } }'), 'must be a number, but is text'],
    [policy('approvers: { ‸../lead: { may: [] } }'), 'cannot be used as a name', 'names a file'],
    [policy('approvers: { lead: { may: ‸disclosur } }'), 'Unknown rule or family', '"disclosure"'],
    ['packs: { mail: ‸githib }\nagents: { a: { tools: mail.anything } }', 'Unknown pack', '"github"'],
    ['packs: { mail: ‸./mail.yaml }', 'cannot be read'],
    ['datalog: ‸more.dl', 'cannot be read'],
    ['builtins: { ‸disclosur: off }', 'Unknown built-in rule', '"disclosure"'],
    ['builtins: { disclosure: ‸strict }', 'Only untrusted-steering'],
    ['replay: { time: ‸yesterday }', 'write a time such as'],
  ])('in a declaration (%#)', expectMistake)

  it.each([
    ['tools: { ‸send: { does: send } }', 'does not name one tool'],
    ['tools: { ‸mall.send: { does: send } }', 'Unknown upstream', '"mail"'],
    ['tools: { ‸mail.sent: { does: send } }', 'has no tool "sent"', '"mail.send"'],
    ['tools: { ‸mail.send: {} }\nagents: { a: { tools: mail.send } }', '"does" is missing'],
    ['tools: { mail.send: { does: ‸sned } }', 'Unknown verb', '"send"'],
    [contract('reversibility: ‸reversable'), 'cannot be "reversable"', '"reversible"'],
    [contract('reversibility: [{ is: reversible, ‸wen: "true" }]'), 'Unknown key "wen"', '"when"'],
    [contract('target: { to: ‸mail }'), 'cannot be "mail"', '"email"'],
    [contract('target: { ‸too: email }'), 'mail.send has no argument "too"', '"to"'],
    [contract('target: { "call.args.‸too + \'x\'": email }'), 'has no argument "too"'],
    [contract('inert: [copies, ‸priorty]'), 'has no argument', '"priority"'],
    [contract('returns: { labels: ‸pi }'), 'Unknown label', '"pii"'],
    [contract('returns: { labels: { name: pii, ‸audiance: x } }'), 'Unknown key', '"audience"'],
    [contract('returns: { trusted: ‸al }'), '', 'all, none'],
    [contract('sources: ‸crm.got'), 'Unknown tool', '"crm.get"'],
    [contract('cases: { when: facts.‸known, external: false }'), 'Unknown fact "known"'],
    [contract('facts: { f: { tool: ‸mail.send, value: result } }'), 'cannot be used to look up'],
    [
      contract('facts: { f: { tool: crm.get, args: { ‸idd: call.args.to }, value: result } }'),
      'crm.get has no',
    ],
    [contract('undo: { tool: crm.get, args: { id: ‸reslt.id } }'), '"reslt" is not known', '"result"'],
  ])('in a contract (%#)', expectMistake)

  it.each([
    [policy('rules: { ‸r: { says: No., verdict: forbid } }'), 'needs "steps" or "match"'],
    [rule('match: m, ‸steps: { a: {} }'), 'cannot have "steps"'],
    [rule('steps: { ‸values: {} }'), 'cannot be named'],
    [rule('steps: { ‸a-b: {} }'), 'cannot be used as a name'],
    [rule('steps: { ‸a: { does: pay } }'), 'No tool can match', 'No contract does pay'],
    [rule('steps: { ‸a: { tool: mail.send, label: pii } }'), 'No tool can match'],
    [rule('steps: { a: { label: ‸pi } }'), 'Unknown label'],
    [rule(`‸steps: { ${[...'abcdefghi'].map((name) => `${name}: {}`)} }`), 'at most 8'],
    [pair('order: [[a, ‸c]]'), 'Unknown step "c"'],
    [pair('order: [a, ‸c]'), 'Unknown step "c"'],
    [pair('order: [[a, b]], flow: [[‸b, a]]'), 'before itself'],
    [pair('order: [‸[a, b, a]]'), 'exactly two'],
    [pair('same: [[‸a.target + b.target, b.target]]'), 'exactly one step'],
    [pair('same: [[b.target, ‸b.steering]]'), 'Both sides'],
    [pair('requires: { ‸a: {} }'), 'already the name'],
    [pair('requires: { c: {} }, where: ‸c.external'), '"c" is not known here'],
    [
      policy('rules: { ‸disclosure: { says: No., verdict: forbid, steps: { a: {} } } }'),
      'built-in',
      'builtins:',
    ],
    [`${pair('')}\ntemplates: { t: { says: Yes., lifts: ‸r, where: a.external } }`, 'nothing lifts'],
    [
      policy('templates: { t: { says: Yes., lifts: ‸disclose, where: true } }'),
      'Unknown rule',
      '"disclosure"',
    ],
    [
      policy('templates: { t: { says: Yes., lifts: disclosure, where: ‸sent.external } }'),
      'not known',
      '"send"',
    ],
  ])('in a rule (%#)', expectMistake)

  it.each([
    ['s.external && ‸)', 'cannot be read'],
    ['‸s.tool', 'must be true or false'],
    ['s.external && ‸s.tool > 3', 'do not go together'],
    ['s.‸extrnal', 'Unknown field', '"external"'],
    ['has(s.‸extrnal)', 'Unknown field'],
    ['s.args.copies > values.‸limt', 'Unknown value', '"limit"'],
    ['s.facts.‸private', 'Unknown fact'],
    ['s.tool.‸startWith("m")', 'Unknown function', '"startsWith"'],
    ['s.tool.matches(‸"(?=a)")', 'pattern is not valid', 'RE2'],
    ['call.args.‸too == "a"', 'has no argument "too"', '"to"'],
    ['has(s.args.‸bcc)', 'has no argument "bcc"'],
    ['s.args.?‸bcc.hasValue()', 'has no argument "bcc"'],
    ['s.args[‸"bcc"] == "a"', 'has no argument "bcc"'],
    ['(‸"bcc" in s.args)', 'has no argument "bcc"'],
    ['s.args.options.‸trak', '"options.trak"', '"track"'],
    ['s.args.files.exists(f, f.‸pth == "a")', '"files[].pth"', '"path"'],
    ['cel.bind(a, s.args, a.‸bcc == "a")', 'has no argument "bcc"'],
    ['s.args.copies == ‸"3"', 'has the type number, and is compared with a string'],
    ['s.args.?to.orValue("") > ‸3', 'has the type string'],
    ['s.args.priority in ["low", ‸"hihg"]', 'is never "hihg"', '"high"'],
    ['s.tool == ‸"mail.sent"', 'Unknown tool'],
    ['s.agent != ‸"ops"', 'Unknown agent'],
    ['(‸"pi" in s.carries)', 'Unknown label'],
    ['s.labels.exists(l, l == ‸"pi")', 'Unknown label'],
    ['s.does == [‸"sned"]', 'Unknown verb'],
    ['s.reversibility == ‸"final"', 'Unknown reversibility'],
    ['s.status == ‸"okay"', 'Unknown status', '"ok"'],
    ['"s.tool != \\"mail.send\\" && s.‸nope"', 'Unknown field'],
    ['>- # s.nope\n          s.external\n          && s.‸nope', 'Unknown field'],
  ])('in the expression %s', (cel, message, help) => expectMistake(when(cel), message, help))
})

it.each([
  's.args.headers.anything == 1',
  's.args.options == null || s.args.files[0].path == "a"',
  's.args.files.exists(s, s.path == "a")',
  's.args.priority.startsWith("h") && s.args.copies > 1.5',
])('accepts %s', (cel) => {
  expect(checkText(when(cel), { tools }).problems).toEqual([])
})

it('reports mistakes of format and of meaning in one run', () => {
  const faulty = EXAMPLE.replace('budget:', 'budgit:')
    .replace('calls: [mailer]', 'calls: [mailor]')
    .replace('reversibility: reversible', 'reversibility: 3')
    .replace('send.external', 'send.extrnal && send.tool == "mail"')
  expect(checkText(faulty).problems.map(({ message }) => message)).toEqual([
    'Unknown key "budgit"',
    'Unknown agent "mailor"',
    '"reversibility" cannot be "3"',
    'Unknown field "extrnal"',
    'Unknown tool "mail"',
  ])
})
