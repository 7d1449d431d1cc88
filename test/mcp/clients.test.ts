import { execFile } from 'node:child_process'
import { existsSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { MAIN, Project, ROOT, referenceServer } from '../support/project.js'

const TOOLS = [
  'fs.read_text_file',
  'fs.write_file',
  'fs.move_file',
  'memory.create_entities',
  'memory.read_graph',
  'all.get-env',
]
let project

beforeAll(async () => {
  project = new Project({ 'work/note.txt': 'A note.', 'work/key.txt': 'from a file\r\n' })
  project.env.GATEWAY_ONLY = 'not for children'
  const server = (name, args = [], env = {}) => ({
    command: process.execPath,
    args: [referenceServer(name), ...args],
    env,
  })
  project.write('interlock.yaml', {
    holds: { wait: '0s' },
    upstreams: {
      fs: server('filesystem', [project.folder]),
      memory: server('memory', [], { MEMORY_FILE_PATH: project.path('memory.jsonl') }),
      all: server('everything', ['stdio'], {
        GIVEN: `\${UNSET_IN_TESTS:-a default}`,
        KEPT: `\${file:work/key.txt}`,
      }),
    },
  })
  project.write('policy.yaml', {
    organisation: { own: ['./work'] },
    packs: { fs: 'filesystem', memory: 'memory' },
    tools: { 'all.get-env': { does: 'read' } },
    agents: { desktop: { tools: TOOLS } },
    approvers: { owner: { may: ['disclosure', 'persistence', 'untrusted-steering'] } },
  })
  await project.serve()
})
afterAll(() => project.close())

const newToken = async (name) =>
  (await project.json('token', '--agent', 'desktop', '--principal', name)).token

async function oldClient(transport) {
  const client = new OldClient({ name: 'test', version: '1.0.0' })
  await client.connect(transport)
  onTestFinished(() => client.close())
  return client
}

/** The Inspector's command line, behind the two methods that the test uses. */
function inspector(token) {
  const cli = join(ROOT, 'node_modules/@modelcontextprotocol/inspector-cli/build')
  const run = async (...args) => {
    const target = [`${project.url}/mcp`, '--transport', 'http', '--header', `Authorization: Bearer ${token}`]
    return JSON.parse(
      (await promisify(execFile)(process.execPath, ['index.js', ...target, ...args], { cwd: cli })).stdout,
    )
  }
  const pair = ([name, value]) => [
    '--tool-arg',
    `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  ]
  return {
    listTools: () => run('--method', 'tools/list'),
    callTool: (call) =>
      run(
        '--method',
        'tools/call',
        '--tool-name',
        call.name,
        ...Object.entries(call.arguments).flatMap(pair),
      ),
  }
}

const CLIENTS = {
  'client 2.x': async (name) => project.connect(await newToken(name)),
  'client 2.x, 2026 era': async (name) =>
    project.connect(await newToken(name), { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
  'client 1.x': async (name) => {
    const requestInit = { headers: { authorization: `Bearer ${await newToken(name)}` } }
    return oldClient(new OldTransport(new URL(`${project.url}/mcp`), { requestInit }))
  },
  'client 1.x over stdio': () =>
    oldClient(
      new StdioClientTransport({
        command: process.execPath,
        args: [MAIN, 'connect', '--agent', 'desktop'],
        cwd: project.folder,
      }),
    ),
  Inspector: async (name) => inspector(await newToken(name)),
}

test.each(Object.keys(CLIENTS))('%s lists and calls the real filesystem and memory servers', async (name) => {
  const client = await CLIENTS[name](name)
  const call = (tool, args) => client.callTool({ name: tool, arguments: args })
  expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual([
    ...TOOLS.map((tool) => tool.replace('.', '__')),
    'interlock__resume',
  ])

  await call('memory__create_entities', {
    entities: [{ name, entityType: 'client', observations: ['It connected.'] }],
  })
  expect(project.read('memory.jsonl')).toContain(name)
  expect(
    (await call('fs__read_text_file', { path: project.path('work/note.txt') })).structuredContent,
  ).toEqual({ content: 'A note.' })
  await call('fs__write_file', { path: project.path('work/out.txt'), content: name })
  expect(project.read('work/out.txt')).toBe(name)
  expect((await call('memory__read_graph', {})).content[0].text).toContain(name)
})

test('a child process gets the environment configured for it, and no more', async () => {
  const { text } = await (await project.agent('desktop')).call('all__get-env')
  expect(JSON.parse(text)).toEqual({ GIVEN: 'a default', KEPT: 'from a file', PATH: expect.any(String) })
})

describe("Interlock's own files are out of reach of a server that could open them", () => {
  beforeAll(() => symlinkSync(project.path('.interlock'), project.path('work/shortcut')))

  test.each([
    ['a credential', () => project.path('.interlock/credentials/approvers/owner')],
    ['a relative path', () => '.interlock/credentials/operator'],
    ['a path that climbs', () => `${project.folder}/work/../policy.yaml`],
    ['a link', () => project.path('work/shortcut/credentials/operator')],
    ['the deployment file', () => project.path('interlock.yaml')],
    ['a file that holds a secret', () => project.path('work/key.txt')],
    ['the lock file', () => project.path('interlock.lock')],
    ['a file that is not there yet', () => project.path('work/shortcut/keys/token/999999.pem')],
  ])('%s', async (_, path) => {
    const agent = await project.agent('desktop')
    const policy = project.read('policy.yaml')
    expect(await agent.call('fs__read_text_file', { path: path() })).toMatchObject({
      verdict: 'deny',
      rule: 'protected-path',
    })
    expect(await agent.call('fs__write_file', { path: path(), content: 'x' })).toMatchObject({
      verdict: 'deny',
      rule: 'protected-path',
    })
    expect(project.read('policy.yaml')).toBe(policy)
    expect(existsSync(project.path('.interlock/keys/token/999999.pem'))).toBe(false)
  })

  test('the folder that holds them cannot be moved', async () => {
    const moved = await (await project.agent('desktop')).call('fs__move_file', {
      source: project.folder,
      destination: project.path('work/all'),
    })
    expect(moved).toMatchObject({ verdict: 'deny', rule: 'protected-path' })
  })
})
