import { existsSync, symlinkSync } from 'node:fs'
import { userInfo } from 'node:os'
import { expect, test, vi } from 'vitest'
import { placesToEndorse } from '../../src/monitor/approvals/endorsable.js'
import { apiOf, desktop } from '../support/desktop.js'
import { Stage } from '../support/stage.js'

const MINUTE_MS = 60_000
const tools = {
  'files.read': { does: 'read', target: { path: 'path' }, reads: { path: 'file' } },
  'files.write': { does: 'write', target: { path: 'path' }, writes: { path: 'file' } },
  'notes.read': { does: 'read', reads: { name: 'note' } },
  'notes.write': { does: 'write', reversibility: 'reversible', writes: { name: 'note' } },
  'web.get': { does: 'read', target: { url: 'url' } },
}
const may = ['untrusted-steering', 'disclosure']
const policy = {
  tools,
  agents: { desktop: { tools: Object.keys(tools), budget: { calls: 5 } } },
  approvers: { ana: { may }, bo: { may, tenant: 'other' } },
}

async function open() {
  const stage = await Stage.open({ policy, files: { 'a/Plan.md': 'one' } })
  /** Whether this read leaves a clean request unable to fetch a page that nobody named. */
  const taints = async (tool, args) => {
    const agent = await stage.agent('desktop')
    await agent.call(tool, args)
    return (await agent.verdict('web.get', { url: 'https://example.org/' })) === 'hold'
  }
  return { stage, api: apiOf(stage), taints }
}

test('an endorsed place vouches for one principal, until it expires or is taken back', async () => {
  const { stage, api } = await open()
  const fetches = async (opening) => {
    const agent = await stage.agent('desktop', { trigger: 'untrusted', ...opening })
    return agent.verdict('web.get', { url: 'https://docs.example.com/a' })
  }
  const endorse = (period, by = 'ana') =>
    api(`approvers/${by}`, 'endorsements/place', {
      place: 'docs.example.com',
      for: period,
      principal: 'person',
    })
  await endorse('1h', 'bo')
  expect(await fetches()).toBe('hold')

  const { receipt } = await endorse('1h')
  expect(await api('operator', 'receipts/list', { afterSeq: receipt - 1, limit: 1 })).toMatchObject([
    { kind: 'endorsement', by: 'approver:ana' },
  ])
  expect([await fetches(), await fetches({ principal: 'another' })]).toEqual(['permit', 'hold'])
  expect((await api('approvers/ana', 'endorsements/list')).places).toMatchObject([{ tenant: 'default' }])
  await stage.clock.advance(61 * MINUTE_MS)
  expect(await fetches()).toBe('hold')

  await endorse('1h')
  await endorse('0s')
  expect(await fetches()).toBe('hold')
  expect((await api('operator', 'endorsements/list')).places).toEqual([])
  expect(stage.callsTo('web.get')).toHaveLength(1)
})

test('only an approver endorses, and only what can be named', async () => {
  const { api } = await open()
  for (const credential of ['operator', 'desktop']) {
    await expect(
      api(credential, 'endorsements/place', { place: 'example.com', for: '1h' }),
    ).rejects.toMatchObject({ code: 'refused' })
    await expect(api(credential, 'endorsements/content', { resource: 'note:a' })).rejects.toMatchObject({
      code: 'refused',
    })
  }
  const asAna = (name, input) => api('approvers/ana', `endorsements/${name}`, input)
  await expect(asAna('list', { tenant: 'other' })).rejects.toMatchObject({ code: 'refused' })
  await expect(asAna('place', { place: '*.com', for: '1h' })).rejects.toMatchObject({ code: 'invalid' })
  await expect(asAna('place', { place: 'example.com', for: '0s' })).rejects.toMatchObject({
    code: 'not-found',
  })
  await expect(asAna('content', { resource: 'nots:a' })).rejects.toThrow('"note"')
  await expect(asAna('content', { resource: 'file:a' })).rejects.toThrow('absolute')
})

test('an endorsed file is trusted input only while it is unchanged', async () => {
  const { stage, api, taints } = await open()
  const { project } = stage
  const path = project.path('a/Plan.md')
  symlinkSync(project.path('a'), project.path('link'), 'junction')
  expect(await taints('files.read', { path })).toBe(true)
  await api('approvers/ana', 'endorsements/content', { resource: project.path('link/Plan.md') })
  expect(await taints('files.read', { path })).toBe(false)

  const twin = project.path('a/plan.md')
  const foldsCase = existsSync(twin)
  expect(await taints('files.read', { path: twin })).toBe(!foldsCase)
  project.write('a/Plan.md', 'two')
  expect(await taints('files.read', { path })).toBe(true)
  expect((await api('operator', 'endorsements/list')).contents).toMatchObject([{ stands: false }])
})

test('endorsing a resource clears the taint of earlier writes, and not of later ones', async () => {
  const { stage, api, taints } = await open()
  const plant = async () =>
    (await stage.agent('desktop', { trigger: 'untrusted' })).call('notes.write', { name: 'Todo' })
  await plant()
  await api('approvers/ana', 'endorsements/content', { resource: 'note: TODO/' })
  expect(await taints('notes.read', { name: 'Todo' })).toBe(false)
  await plant()
  expect(await taints('notes.read', { name: 'Todo' })).toBe(true)
})

test('a rolling request outlives its tokens, and a pause renews its budget but not its trust', async () => {
  const { stage, api } = await open()
  const fetchToken = async () => (await api('desktop', 'rolling/token', { agent: 'desktop' })).token
  const call = async (token, tool, args) =>
    stage.actAs(await stage.monitor.authenticate(token)).call(tool, args)
  const first = await fetchToken()
  for (const name of 'abcde') await call(first, 'notes.read', { name })

  await stage.clock.advance(11 * MINUTE_MS)
  await expect(stage.monitor.authenticate(first)).rejects.toMatchObject({ code: 'unauthenticated' })
  expect(await call(await fetchToken(), 'notes.read', { name: 'f' })).toMatchObject({
    verdict: 'deny',
    rule: 'budget',
  })
  await stage.clock.advance(31 * MINUTE_MS)
  const later = await fetchToken()
  expect((await call(later, 'notes.read', { name: 'f' })).verdict).toBe('permit')
  expect((await call(later, 'web.get', { url: 'https://example.org/' })).verdict).toBe('hold')

  await api('operator', 'rolling/new', { principal: userInfo().username, goal: 'Look at example.org' })
  await expect(stage.monitor.authenticate(later)).rejects.toMatchObject({ code: 'unauthenticated' })
  const clean = await fetchToken()
  await call(clean, 'notes.read', { name: 'a' })
  expect((await call(clean, 'web.get', { url: 'https://example.org/' })).verdict).toBe('permit')
})

test.each([
  ['url', 'docs.example.com:8443/a?b', ['docs.example.com']],
  ['url', 'github.com/acme/site/issues/1', ['acme/site']],
  ['url', 'github.com/login', []],
  ['name', 'acme/site', ['acme/site']],
  ['name', 'acme/*', []],
  ['name', 'c0123', ['name:c0123']],
  ['email', 'ana@example.com', ['ana@example.com']],
  ['path', '/srv/app/a.txt', ['/srv/app']],
  ['path', '/home/ana/.zshrc', ['/home/ana/.zshrc']],
  ['path', '/', []],
])('for the %s %s, the place to endorse is %j', (kind, value, places) => {
  const targets = [{ kind, value, external: true }]
  expect(placesToEndorse({ targets, steering: [{ argument: 'a', value }] })).toEqual(places)
  expect(
    placesToEndorse({ targets, steering: [{ argument: 'a', value, origin: { kind: 'policy' } }] }),
  ).toEqual([])
})

test('the command needs no --as when there is one approver', async () => {
  const { project } = desktop({
    'interlock.yaml': { upstreams: { files: { local: true }, notes: { local: true }, web: { local: true } } },
    'policy.yaml': { ...policy, approvers: { ana: { may } } },
  })
  expect((await project.run('endorse', 'notes/plan.md')).stdout).toContain('until it changes')
  expect((await project.run('endorse', '--place', 'notes', '--for', '7d')).stdout).toContain(
    'notes is endorsed',
  )
  expect((await project.run('endorse')).stdout).toMatch(
    /notes {2}for .* by approver:ana\n.*plan.md {2}as it is now/,
  )
  expect(await project.run('endorse', '--place', 'example.com')).toMatchObject({ code: 2 })
  expect(await project.run('endorse', 'example.com')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--place PLACE --for 7d'),
  })
  project.write('policy.yaml', policy)
  expect(await project.run('endorse', 'note:a')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--as: ana, bo'),
  })
}, 60_000)

test('a home folder in an unusual place is not offered for the sake of one file', () => {
  vi.stubEnv('HOME', '/var/home/ana')
  const value = '/var/home/ana/.bashrc'
  const places = placesToEndorse({ targets: [{ kind: 'path', value }], steering: [{ argument: 'a', value }] })
  vi.unstubAllEnvs()
  expect(places).toEqual([value])
})
