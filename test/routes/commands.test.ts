import { existsSync } from 'node:fs'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { Deployment } from '../../src/deployment/deployment.js'
import { Project } from '../support/project.js'

const SHOW = `
const fs = require('node:fs')
const seen = { argv: process.argv.slice(2), env: Object.keys(process.env), input: fs.readFileSync(0, 'utf8') }
fs.appendFileSync('calls.jsonl', JSON.stringify(seen) + '\\n')
console.log(process.env.TOKEN)`
const LINGER = `
const { spawn } = require('node:child_process')
const server = "const s = require('net').createServer().listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', '' + s.address().port))"
spawn(process.execPath, ['-e', server], { stdio: 'ignore' })`

const node = process.execPath
const commands = {
  show: {
    run: [node, 'show.cjs', '{all}', '--count={count}', ['--tag', '{tags}'], '{word}', '--', '{file}'],
    stdin: 'text',
    args: {
      all: { type: 'flag', flag: '--all' },
      count: { type: 'integer', max: 9, optional: true },
      tags: { list: true, optional: true, pattern: '[a-z-]+' },
      word: {},
      file: { type: 'path', optional: true },
      text: { optional: true },
    },
  },
  fail: { run: [node, '-e', 'console.error("no"); process.exit(3)'] },
  flood: { run: [node, '-e', 'setInterval(() => console.log("x".repeat(999)))'], maxOutputBytes: 5000 },
  linger: { run: [node, 'linger.cjs'], timeout: '3s' },
  missing: { run: ['./nothing'] },
}
const tools = Object.fromEntries(Object.keys(commands).map((name) => [`local.${name}`, { does: 'read' }]))
let project
let agent

beforeAll(async () => {
  project = new Project({
    'work/show.cjs': SHOW,
    'work/linger.cjs': LINGER,
    'policy.yaml': { agents: { worker: { tools: Object.keys(tools) } }, tools },
    'interlock.yaml': {
      data: '.interlock',
      upstreams: { local: { cwd: 'work', env: { TOKEN: 'secret-0123456789' }, commands } },
    },
  })
  project.env.OF_THE_GATEWAY = 'x'
  await project.serve()
  agent = await project.agent('worker')
})
afterAll(() => project.close())

const received = () =>
  existsSync(project.path('work/calls.jsonl'))
    ? project
        .read('work/calls.jsonl')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : []

test('each value is one word, no shell reads it, and only the declared environment is there', async () => {
  const word = 'a b; $(c) "d" {file} *'
  const result = await agent.call('local__show', {
    all: true,
    count: 2,
    tags: ['x', 'y'],
    word,
    file: '@notes.txt',
    text: '-in',
  })
  await agent.call('local__show', { all: false, word: 'w' })
  const [full, least] = received()
  expect(full.argv).toEqual([
    '--all',
    '--count=2',
    '--tag',
    'x',
    '--tag',
    'y',
    word,
    '--',
    project.path('work/@notes.txt'),
  ])
  expect([full.input, least.argv]).toEqual(['-in', ['w', '--']])
  expect(full.env).not.toContain('OF_THE_GATEWAY')
  expect(result.text).toBe('[redacted]\n')
})

test.each([
  [{ word: '--help' }, 'arguments'],
  [{ word: '@args' }, 'arguments'],
  [{ word: '' }, 'arguments'],
  [{ word: 'a\0b' }, 'arguments'],
  [{ tags: ['-x'] }, 'arguments'],
  [{ tags: ['a1'] }, 'arguments'],
  [{ count: -1 }, 'arguments'],
  [{ other: 1 }, 'arguments'],
  [{ file: 'sub/../../.interlock/credentials/operator' }, 'protected-path'],
])('%j is denied', async (args, rule) => {
  const before = received()
  expect(await agent.call('local__show', { word: 'w', ...args })).toMatchObject({ verdict: 'deny', rule })
  expect(received()).toEqual(before)
})

test('a failure, a flood and a missing program are told apart', async () => {
  expect(await agent.call('local__fail')).toMatchObject({ isError: true, text: '\nno\n\nExit code 3.' })
  expect((await agent.call('local__flood')).text).toMatch(/may or may not.*5000 bytes/)
  expect((await agent.call('local__missing')).text).toContain('did not reach its tool')
})

test("a time-out ends the command's children too", async () => {
  expect((await agent.call('local__linger')).text).toContain('did not end within 3s')
  const url = `http://127.0.0.1:${project.read('work/port')}`
  await vi.waitFor(() => expect(fetch(url)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } }))
})

test.each([
  [['{a}'], { a: {} }, 'no argument can choose it'],
  [['x', '{nmae}'], { name: {} }, 'is not under "args"'],
  [['x', { a: null }], { a: {} }, 'but is a map'],
  [['x', '--{a}'], { a: {} }, 'would name the option'],
  [['x', '-m', '{a}', '{b}'], { a: { optional: true }, b: {} }, 'would take its place'],
  [['x', '{input}'], { input: { type: 'path' } }, 'End the name of a path'],
  [['x', '{a}'], { a: { pattern: '(' } }, 'not a regular expression'],
])('the template %j is refused', (run, args, message) => {
  const faulty = new Project({
    'interlock.yaml': { upstreams: { local: { commands: { it: { run, args } } } } },
  })
  onTestFinished(() => faulty.close())
  expect(() => new Deployment(faulty.path('interlock.yaml'))).toThrow(message)
})
