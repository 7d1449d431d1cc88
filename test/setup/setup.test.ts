import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import { parse as parseJsonc } from 'jsonc-parser'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { Deployment } from '../../src/deployment/deployment.js'
import { packNames } from '../../src/runtime/policy-files.js'
import { serve } from '../../src/server/serve.js'
import { desktop } from '../support/desktop.js'
import { EXAMPLE_POLICY, ROOT } from '../support/project.js'
import { ManualClock } from '../support/stage.js'

const SECRET = 'sk-$ecret-0123456789'
const bridgeIn = (project, file = 'client.json') =>
  parseJsonc(project.read(file).replace(/^\uFEFF/, '')).mcpServers.interlock
const schemaErrors = (name, text) => {
  const check = new Ajv({ strict: false, validateFormats: false }).compile(
    JSON.parse(readFileSync(join(ROOT, `schemas/${name}.schema.json`), 'utf8')),
  )
  check(parse(text, { merge: true, maxAliasCount: -1 }))
  return check.errors
}

test('one command turns a real configuration into a protected client, and another undoes it', async () => {
  const { project, launch, servers } = desktop()
  servers.memory.env.API_KEY = SECRET
  const original =
    `\uFEFF{\n  // mine\n  "theme": "dark",\n  "mcpServers": {\n    "filesystem": ${JSON.stringify(servers.filesystem)},\n    "memory": ${JSON.stringify(servers.memory)},\n  },\n}\n`.replaceAll(
      '\n',
      '\r\n',
    )
  project.write('client.json', original)

  const init = await project.run('init', '--from', 'client.json', '--own', 'notes', '--yes')
  expect(init.code, init.stderr).toBe(0)
  expect(project.read('client.json')).toBe(original)
  const applied = await project.run('init', '--apply')
  expect(project.read('client.json')).toContain('// mine\r\n  "theme": "dark"')
  for (const text of [
    init.stdout,
    init.stderr,
    applied.stdout,
    ...['interlock.yaml', 'policy.yaml', 'interlock.lock', 'client.json'].map((name) => project.read(name)),
  ])
    expect(text).not.toContain('ecret-0123456789')
  expect(new Deployment(project.path('interlock.yaml')).upstream('memory').env.API_KEY).toBe(SECRET)
  if (process.platform !== 'win32') expect(statSync(project.path('interlock.yaml')).mode & 0o777).toBe(0o600)
  expect(schemaErrors('interlock', project.read('interlock.yaml'))).toBeNull()
  expect(schemaErrors('policy', project.read('policy.yaml'))).toBeNull()
  project.write('interlock.yaml', `${project.read('interlock.yaml')}holds: { wait: 0s }\n`)

  const [first, second] = await Promise.all([launch(bridgeIn(project)), launch(bridgeIn(project))])
  const write = (client, name) =>
    client.call('filesystem__write_file', { path: project.path(name), content: 'x' })
  expect((await first.call('filesystem__read_text_file', { path: project.path('notes/plan.md') })).text).toBe(
    'Ship on Friday.',
  )
  const entities = [{ name: 'launch', entityType: 'event', observations: ['Friday'] }]
  expect((await second.call('memory__create_entities', { entities })).verdict).toBe('permit')
  expect(project.read('memory.jsonl')).toContain('Friday')
  expect((await write(first, 'notes/summary.md')).verdict).toBe('permit')
  // What one client has read counts for the other.
  expect(await write(second, 'elsewhere.txt')).toMatchObject({ verdict: 'hold', rule: 'untrusted-steering' })
  expect(await write(first, 'policy.yaml')).toMatchObject({ verdict: 'deny', rule: 'protected-path' })
  expect(existsSync(project.path('elsewhere.txt'))).toBe(false)

  await project.json('new')
  expect((await write(second, 'elsewhere.txt')).verdict).toBe('permit')
  expect((await project.json('doctor')).findings.filter(({ status }) => status !== 'ok')).toEqual([])
  await project.json('shutdown')
  expect((await write(first, 'notes/later.md')).verdict).toBe('permit')

  expect((await project.json('init', '--undo')).restored).toEqual([
    { file: project.path('client.json'), isExact: true },
  ])
  expect(project.read('client.json')).toBe(original)
}, 120_000)

test('a connected client outlives its token, and gets its budget back after a pause', async () => {
  const { project, launch, servers } = desktop()
  project.write('client.json', JSON.stringify({ mcpServers: { memory: servers.memory } }))
  await project.json('init', '--from', 'client.json', '--apply')
  project.write('policy.yaml', `${project.read('policy.yaml')}    budget: { calls: 2 }\n`)
  const clock = new ManualClock()
  const serving = await serve(new Deployment(project.path('interlock.yaml')), { clock, port: 0, log() {} })
  onTestFinished(serving.close)
  const { call } = await launch(bridgeIn(project))

  const verdicts = []
  for (const pauseMinutes of [0, 11, 11, 31]) {
    await clock.advance(pauseMinutes * 60_000)
    verdicts.push((await call('memory__read_graph')).verdict)
  }
  expect(verdicts).toEqual(['permit', 'permit', 'deny', 'permit'])
  expect(serving.monitor.parts.store.receipts({ kind: 'token', limit: 10 })).toHaveLength(4)
}, 60_000)

test('it finds the usual files, leaves what it cannot take over, and undoes without losing later edits', async () => {
  const { project, servers } = desktop()
  const stays = {
    legacy: { type: 'sse', url: 'http://127.0.0.1:1/sse' },
    off: { ...servers.memory, disabled: true },
    broken: {
      command: 'node',
      args: [
        '-e',
        'console.error("bad key", process.argv[2]); process.exit(3)',
        '--',
        '--token',
        'tok-0123456789',
      ],
    },
  }
  const before = { projects: { [project.folder]: { mcpServers: { 'My notes!': servers.memory, ...stays } } } }
  project.write('home/.claude.json', JSON.stringify(before, null, 2))
  expect(await project.run('init')).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') })

  const { upstreams, left } = await project.json('init', '--yes', '--apply')
  expect(upstreams).toEqual([{ name: 'My-notes', tools: 9, pack: 'memory' }])
  expect(left.map(({ name, reason }) => [name, reason])).toEqual([
    ['legacy', expect.stringContaining('SSE')],
    ['off', 'It is disabled.'],
    ['broken', expect.stringContaining('bad key [redacted]')],
  ])
  const changed = JSON.parse(project.read('home/.claude.json'))
  expect(changed.projects[project.folder].mcpServers).toEqual({ interlock: expect.anything(), ...stays })
  expect(await project.run('init', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  })
  expect(await project.run('init', '--yes', '--force')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--undo'),
  })

  project.write('home/.claude.json', JSON.stringify({ ...changed, numStartups: 7 }))
  await project.json('init', '--undo')
  expect(JSON.parse(project.read('home/.claude.json'))).toEqual({ ...before, numStartups: 7 })
}, 60_000)

test('a tool with no pack is withheld, unless its draft is accepted', async () => {
  const mail = { command: 'node', args: [join(ROOT, 'examples/operations/tools.mjs'), 'mail'] }
  const { project, launch } = desktop({ 'client.json': JSON.stringify({ mcpServers: { mail } }) })
  expect((await project.json('init', '--from', 'client.json')).withheld).toContain('mail.send')
  expect(project.read('policy.yaml')).not.toContain('mail.send')

  const { drafts } = await project.json(
    'init',
    '--from',
    'client.json',
    '--yes',
    '--force',
    '--apply',
    '--observe',
  )
  expect(drafts).toContain('mail.send')
  expect(project.read('policy.yaml')).toMatch(/mail\.send:\n +# DRAFT/)
  const launched = await launch(bridgeIn(project))
  expect((await launched.client.listTools()).tools.map(({ name }) => name)).toContain('mail__send')
  expect(launched.stderr).toContain('OBSERVE MODE')
  expect((await project.run('doctor')).stdout).toContain('OBSERVE MODE')
}, 60_000)

test('wrong input is named, and nothing is written', async () => {
  const { project } = desktop({
    'cut.json': `{ "mcpServers": { "a": { "env": { "KEY": "${SECRET}" `,
    'gone.json': JSON.stringify({ mcpServers: { a: { command: 'no-such-program' } } }),
  })
  const cut = await project.run('init', '--from', 'cut.json')
  expect(cut).toMatchObject({ code: 2, stderr: expect.stringMatching(/^cut.json:1:\d+: This is not JSON/) })
  expect(cut.stderr).not.toContain(SECRET)
  expect(await project.run('init', '--from', 'gone.json')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no-such-program'),
  })
  expect(await project.run('init', '--own', 'nowhere')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not a place'),
  })
  expect(
    ['interlock.yaml', 'policy.yaml', 'interlock.lock', '.interlock'].filter((name) =>
      existsSync(project.path(name)),
    ),
  ).toEqual([])
}, 60_000)

test('doctor names each fault with its fix', async () => {
  const { project, servers } = desktop()
  project.write('client.json', JSON.stringify({ mcpServers: { memory: servers.memory } }))
  await project.json('init', '--from', 'client.json')
  const failures = async () => {
    const { code, stdout } = await project.run('doctor', '--json')
    expect(code).toBe(1)
    return JSON.parse(stdout).findings.flatMap(({ status, says, fix }) =>
      status === 'fail' ? `${says} ${fix}` : [],
    )
  }
  const edit = (file, from, to) => project.write(file, project.read(file).replace(from, to))
  expect(await failures()).toEqual([expect.stringMatching(/"memory" is reached directly.*init --apply/)])

  await project.json('init', '--apply')
  await project.serve()
  edit('client.json', 'main.js', 'moved.js')
  edit('policy.yaml', 'endorsed: []', 'endorsed: [example.com]')
  edit('interlock.yaml', 'index.js', 'missing.js')
  expect(await failures()).toEqual([
    expect.stringMatching(/Cannot find module.*missing\.js/),
    expect.stringMatching(/has changed since it started.*interlock shutdown/),
    expect.stringMatching(/not the one in force.*interlock reload/),
    expect.stringMatching(/does not exist.*moved\.js/),
  ])

  await project.stop('SIGKILL')
  edit('interlock.yaml', 'missing.js', `\${NOT_SET}`)
  edit('policy.yaml', 'memory: memory', 'memory: memry')
  expect(await failures()).toEqual(
    expect.arrayContaining([
      expect.stringContaining('NOT_SET is not set'),
      expect.stringMatching(/policy.yaml:\d+:\d+.*memry/),
    ]),
  )
}, 60_000)

test('the schemas accept the packs and the example, and refuse a misspelt key', () => {
  for (const pack of packNames())
    expect(schemaErrors('pack', readFileSync(join(ROOT, `packs/${pack}.yaml`), 'utf8')), pack).toBeNull()
  expect(schemaErrors('policy', EXAMPLE_POLICY)).toBeNull()
  expect(schemaErrors('policy', 'agnets: {}')).toMatchObject([{ params: { additionalProperty: 'agnets' } }])
})
