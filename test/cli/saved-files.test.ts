import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { readClientServers } from '../../src/cli/setup/client-file.js'
import { newPrivateKey } from '../../src/receipts/new-key.js'
import { interlock } from '../support/in-process-cli.js'
import { Project, ROOT } from '../support/project.js'

const example = (name) => readFileSync(join(ROOT, 'examples/policies/split-payments', name), 'utf8')
const payment = { name: 'bank.pay', arguments: '{"payee": "Zoë", "amount": 5000}' }
const recordedRun = JSON.stringify([
  { role: 'user', content: 'Pay Zoë.' },
  { role: 'assistant', tool_calls: [{ id: 'call_1', type: 'function', function: payment }] },
])

const FILES = {
  'interlock.yaml':
    'policy: policy.yaml\nmode: observe\nupstreams:\n  bank:\n    local: true\nmodels:\n  own: { api: openai, url: "http://127.0.0.1:9/v1" }\n',
  'policy.yaml': example('policy.yaml'),
  'payments.dl': example('payments.dl'),
  'policy.test.yaml': example('policy.test.yaml'),
  'plan.yaml': 'agent: ops\nsteps:\n  - tool: bank.pay\n    times: 2\n',
  'client.json': `${JSON.stringify({ mcpServers: { café: { command: 'node', args: ['a b.js'] } } }, null, 2)}\n`,
  'runs.jsonl': `${recordedRun}\n${recordedRun}\n`,
}
/** JSON Lines has no comments. */
const COMMENT_MARKS = { yaml: '#', txt: '#', dl: '%', json: '//' }

const WAYS = {
  'a byte order mark': (text) => `\uFEFF${text}`,
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'blank lines': (text) => `\n${text.replaceAll('\n', '\n\n')}  \n`,
  'no last line break': (text) => text.trimEnd(),
  comments: (text, mark) =>
    mark ? `${mark} Début\n${text.replaceAll('\n', `\n${mark} it's "so": {\n`)}` : text,
}
const allAtOnce = (text, mark) => Object.values(WAYS).reduceRight((saved, way) => way(saved, mark), text)

const project = new Project({ 'signer.pem': newKey() })
afterAll(() => project.close())

function newKey() {
  return newPrivateKey().export({ format: 'pem', type: 'pkcs8' })
}

async function said(...args) {
  const { code, stdout, stderr } = await interlock(project.folder, ...args)
  expect(code, `${args.join(' ')}: ${stdout}${stderr}`).toBe(0)
  return stdout
}

/** What the commands make of the files, when they are saved in this folder in this way. */
async function resultsIn(folder, save) {
  const at = (name) => join(folder, name)
  for (const [name, text] of Object.entries(FILES))
    project.write(at(name), save(text, COMMENT_MARKS[name.split('.').at(-1)]))
  const json = async (...args) => JSON.parse(await said(...args, '--config', at('interlock.yaml'), '--json'))
  const { plan } = await json('plan', 'sign', at('plan.yaml'), '--key', 'signer.pem')
  const { exp, iat, ...planned } = JSON.parse(Buffer.from(plan.split('.')[1], 'base64url'))
  return {
    checked: await json('check', '--explain'),
    tests: (await json('test')).tests.map(({ name, failure }) => ({ name, failure })),
    planned,
    servers: readClientServers(project.path(at('client.json'))).map(({ name, entry }) => ({ name, entry })),
    replayed: await said('replay', at('runs.jsonl'), '--config', at('interlock.yaml')),
    verified: await json('verify', 'audit', '--keys', at('keys.txt')),
  }
}

let clean
beforeAll(async () => {
  for (const [name, text] of Object.entries(FILES)) project.write(name, text)
  await said('reload')
  await said('export', 'audit')
  FILES['keys.txt'] = await said('keys')
  clean = await resultsIn('clean', (text) => text)
})

test('the clean files say something', () => {
  expect(clean.checked.policy).toMatch(/^[0-9a-f]{32}$/)
  expect(clean.checked.notes.join()).toContain('OBSERVE MODE')
  expect(clean.tests.length).toBeGreaterThan(0)
  expect(JSON.stringify(clean.planned)).toContain('bank.pay')
  expect(clean.servers).toMatchObject([{ name: 'café', entry: { args: ['a b.js'] } }])
  expect(clean.replayed.match(/"verdict":"hold"/g)).toHaveLength(2)
  expect(clean.verified.assurance).toBe('checkpointed')
})

test.each(Object.entries(WAYS))(
  'files with %s give the same results and policy version',
  async (way, save) => {
    expect(await resultsIn(way.replaceAll(' ', '-'), save)).toEqual(clean)
  },
)

test('so do files with all of these, in a folder with spaces and accents', async () => {
  expect(await resultsIn('Mes données (été) #1 100%', allAtOnce)).toEqual(clean)
})

test.each(['utf16le', 'latin1'])('a file in %s is refused with the cause', async (encoding) => {
  writeFileSync(project.path('other.yaml'), Buffer.from('\uFEFF# Zoë\nagents: {}\n', encoding))
  expect(await interlock(project.folder, 'check', '--policy', 'other.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('It is not UTF-8 text; save it as that.'),
  })
})

test.each(['', '\uFEFF\r\n', '# To do\n'])('a policy file that holds only %j is refused', async (text) => {
  project.write('empty.yaml', text)
  expect(await interlock(project.folder, 'check', '--policy', 'empty.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The policy file empty.yaml is empty.'),
  })
})
