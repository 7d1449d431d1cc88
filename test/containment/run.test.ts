import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { text } from 'node:stream/consumers'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { DOCUMENT, startApi, upstreamAt } from '../openapi/support.js'
import { needsProgram } from '../support/needs.js'
import { MAIN, Project } from '../support/project.js'

let api
let model
let home
let project
const hostOf = ({ url }) => new URL(url).host

beforeAll(async () => {
  api = await startApi()
  model = await startApi()
  home = new Project({ 'private.txt': 'private' })
  project = new Project({
    'agent.mjs': readFileSync(new URL('run-agent.mjs', import.meta.url), 'utf8'),
    'api.yaml': DOCUMENT,
    '.env': 'KEY=1',
    'rules/policy.yaml': {
      agents: { worker: { tools: 'api.list' } },
      tools: { 'api.list': { does: 'read' } },
    },
    'interlock.yaml': {
      policy: 'rules/policy.yaml',
      upstreams: { api: upstreamAt(api) },
      sandbox: { hosts: hostOf(model), env: { MODEL_KEY: 'declared' }, hidden: '.env' },
    },
  })
  project.env.HOME = home.folder
  await project.serve()
})
afterAll(async () => {
  await Promise.all([project.close(), home.close()])
  api.close()
  model.close()
})

const start = (args, options) =>
  spawn(process.execPath, [MAIN, 'run', ...args], { cwd: project.folder, env: project.env, ...options })
const endOf = async (child) => {
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')])
  return { code, stderr }
}

/** Each row is a step of the program, and what must come of it. */
async function expectInside(rows, ...flags) {
  const steps = JSON.stringify(rows.map(([step]) => step))
  const { code, stdout, stderr } = await project.run('run', ...flags, '--', 'node', 'agent.mjs', steps)
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
  expect(JSON.parse(stdout).map((result, at) => [rows[at][0], result])).toEqual(rows)
}

describe('in the sandbox', () => {
  beforeEach((context) => {
    needsProgram(context, 'bwrap')
    needsProgram(context, 'socat')
    api.received = []
  })

  test('a program reaches the gateway and a declared host, and not the tool server', async () => {
    const other = await project.api('tasks/open', { agent: 'worker', principal: 'other' })
    const opening = { agent: 'worker', principal: 'anyone' }
    await expectInside([
      [['get', '/http/api/notes'], 200],
      [
        [
          'post',
          '/mcp',
          {
            jsonrpc: '2.0',
            id: 1,
            method: 'tools/call',
            params: { name: 'api__list', arguments: { limit: 1 } },
          },
        ],
        200,
      ],
      [['connect', { host: '127.0.0.1', port: new URL(api.url).port }], 'ECONNREFUSED'],
      [['tunnel', hostOf(api)], 403],
      [['tunnel', hostOf(project)], 403],
      [['tunnel', hostOf(model)], 'HTTP/1.1 200 OK'],
      [['post', '/api/tasks/open', opening], 403],
      [['post', '/api/tasks/open', opening, project.credential('operator')], 401],
      [['get', '/http/api/notes', other.token], 401],
      [['get', '/hooks/claude-code'], 403],
    ])
    expect(api.received.map(({ url }) => url)).toEqual(['/v1/notes', '/v1/notes?limit=1'])
    expect(model.received.map(({ url }) => url)).toEqual(['/tunnelled'])
    const { stdout } = await project.run('log')
    expect(stdout).toMatch(/deny .*interlock\.connect.*permit .*interlock\.http/s)
  })

  test('it sees no keys, secrets, sockets or processes, and changes only its own work', async () => {
    const sockets = [project.path('agent.sock'), home.path('agent.sock')]
    for (const path of sockets) {
      const server = createServer().listen(path)
      onTestFinished(() => server.close())
    }
    expect(existsSync(project.path('.interlock/keys/digest'))).toBe(true)
    await expectInside([
      [['read', '.interlock/keys/digest'], 'ENOENT'],
      [['list', '.interlock'], []],
      [['read', 'interlock.yaml'], 'EACCES'],
      [['read', '.env'], 'EACCES'],
      [['list', home.folder], []],
      [['connect', sockets[0]], 'EPERM'],
      [['connect', sockets[1]], 'EPERM'],
      [['write', 'rules/policy.yaml'], 'EROFS'],
      [['write', 'rules/interlock.lock'], 'EROFS'],
      [['write', 'api.yaml'], 'EROFS'],
      [['rename', 'rules'], 'EBUSY'],
      [['rename', 'interlock.yaml'], 'EBUSY'],
      [['write', 'work.txt'], 'written'],
      [['environment'], ['HOME', 'INTERLOCK_TOKEN', 'INTERLOCK_URL', 'MODEL_KEY', 'PATH', 'PWD']],
      [['seesProcess', 'serve'], false],
    ])
    expect(project.read('work.txt')).toBe('changed')
  })

  test('a run outlives its first token', () =>
    expectInside(
      [
        [['sleep', 3100], 'slept'],
        [['get', '/http/api/notes'], 200],
      ],
      '--ttl',
      '2s',
    ))

  test.each([
    ['trap "exit 7" TERM; echo ready; sleep 60 & wait', 'SIGTERM', 7],
    ['echo ready; exec sleep 60', 'SIGINT', 130],
  ])('signals and exit codes pass through: %s', async (script, signal, code) => {
    const child = start(['--', 'sh', '-c', script])
    await once(child.stdout, 'data')
    child.kill(signal)
    expect((await endOf(child)).code).toBe(code)
  })

  test('the run ends when a hidden file is replaced from outside', async () => {
    const child = start(['--', 'sh', '-c', 'echo ready; sleep 60'])
    await once(child.stdout, 'data')
    project.write('.env.new', 'KEY=2')
    renameSync(project.path('.env.new'), project.path('.env'))
    expect(await endOf(child)).toEqual({ code: 1, stderr: expect.stringContaining('.env was replaced') })
  })

  test('it refuses the home folder, and a deployment file behind a link', async () => {
    const inHome = start(['--config', project.path('interlock.yaml'), '--', 'true'], { cwd: home.folder })
    expect(await endOf(inHome)).toEqual({ code: 1, stderr: expect.stringContaining('whole home folder') })
    symlinkSync('interlock.yaml', project.path('link.yaml'))
    expect(await project.run('run', '--config', 'link.yaml', '--', 'true')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is a link'),
    })
  })
})

test.runIf(process.platform === 'linux').each([
  ['missing', 'Install the package bubblewrap'],
  ['refusing', 'No permissions to create new namespace'],
])('with a bubblewrap that is %s, nothing runs', async (folder, reason) => {
  project.write(
    'refusing/bwrap',
    '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n',
  )
  chmodSync(project.path('refusing/bwrap'), 0o755)
  project.write('refusing/socat', '')
  const child = start(['--', '/bin/sh', '-c', ': > ran'], {
    env: { ...project.env, PATH: project.path(folder) },
  })
  expect(await endOf(child)).toEqual({ code: 1, stderr: expect.stringContaining(reason) })
  expect(existsSync(project.path('ran'))).toBe(false)
})
