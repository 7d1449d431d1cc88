import { readFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { META, MODERN_VERSION } from '../../src/base/mcp.js'
import { modernHeaders } from '../../src/server/mcp/testing/gateway.js'
import { referenceServer } from '../support/project.js'
import { fixtureOverStdio, MODERN, PATIENT, post, projectWith, READ } from './support.js'

const USES = ['resources/read', 'resources/subscribe', 'prompts/get', 'completion/complete']
const TOOLS = ['touch', 'test_trigger_prompt_change', ...USES]
const PINNED = { pin: ['prompts', 'resources'], shared: true }
const FILES = {
  does: 'read',
  cases: [{ when: 'call.args.uri.matches("(?i)^file:")', reads: { uri: 'file' } }],
}
const named = (upstream, tools) => tools.map((tool) => `${upstream}.${tool}`)
let project

beforeAll(async () => {
  const granted = [...named('legacy', TOOLS), ...named('modern', TOOLS)]
  project = projectWith(
    {
      legacy: fixtureOverStdio('legacy', 'legacy', PINNED),
      modern: fixtureOverStdio('modern', 'modern', PINNED),
      real: { command: process.execPath, args: [referenceServer('everything'), 'stdio'], ...PINNED },
    },
    {
      ...Object.fromEntries([...granted, ...named('real', USES)].map((tool) => [tool, READ])),
      'legacy.resources/read': FILES,
      'legacy.prompts/list': READ,
      'legacy.count': { does: 'read', returns: { labels: 'secret' } },
      'legacy.echo': { does: 'send', target: { to: 'email' }, returns: { trusted: 'all' } },
      'modern.echo': { does: 'write', reversibility: 'reversible', writes: { path: 'file' } },
    },
    {
      organisation: { domains: ['example.com'] },
      labels: { secret: { audience: 'internal' } },
      agents: {
        user: { tools: [...granted, 'legacy.echo'] },
        real: { tools: named('real', USES) },
        toolsOnly: { tools: ['legacy.touch'] },
      },
    },
  )
  await project.serve()
})
afterAll(() => project.close())

const send = (agent) => agent.call('legacy__echo', { to: 'ana@outside.example' })
const reads = () => project.received().filter(({ method }) => method === 'resources/read')

describe.each([
  ['legacy', {}],
  ['modern', MODERN],
])('a %s client', (era, options) => {
  async function open(agent) {
    const opened = await project.agent(agent)
    return { ...opened, client: await project.connect(opened.token, options) }
  }

  test.each(['legacy', 'modern'])('uses the resources and prompts of a %s upstream', async (upstream) => {
    const { client } = await open('user')
    const uri = `${upstream}+test://static-text`
    expect((await client.listResources()).resources.map((each) => each.uri)).toContain(uri)
    expect((await client.readResource({ uri })).contents).toMatchObject([{ uri, text: 'Static text.' }])
    expect(reads().at(-1)).toMatchObject({ server: upstream, params: { uri: 'test://static-text' } })
    const { resourceTemplates } = await client.listResourceTemplates()
    expect(resourceTemplates.map((each) => each.uriTemplate)).toContain(
      `${upstream}+test://template/{id}/data`,
    )

    const name = `${upstream}__test_prompt_with_arguments`
    expect((await client.listPrompts()).prompts.map((each) => each.name)).toContain(name)
    expect((await client.getPrompt({ name, arguments: { a: 'b' } })).messages[0].content.text).toBe(
      '{"a":"b"}',
    )
    const completing = { ref: { type: 'ref/prompt', name }, argument: { name: 'a', value: 'par' } }
    expect((await client.complete(completing)).completion.values).toEqual(['party'])
    expect((await client.listTools()).tools.filter((tool) => /resources|prompts/.test(tool.name))).toEqual([])
  })

  test("reads the reference server's resources and prompts", async () => {
    const { client } = await open('real')
    const [{ uri }] = (await client.listResources()).resources
    expect((await client.readResource({ uri })).contents[0].text).toBeTruthy()
    expect((await client.getPrompt({ name: 'real__simple-prompt' })).messages).toHaveLength(1)
  })

  test.each(['legacy', 'modern'])('hears of changes at a %s upstream, within its scope', async (upstream) => {
    const uri = `${upstream}+test://watched-resource`
    const follow = async (agent) => {
      const opened = await open(agent)
      const heard = []
      for (const name of ['resources/updated', 'prompts/list_changed'])
        opened.client.setNotificationHandler(`notifications/${name}`, ({ params }) =>
          heard.push(params?.uri ?? name),
        )
      if (era === 'modern')
        await opened.client.listen({ promptsListChanged: true, resourceSubscriptions: [uri] })
      else await opened.client.subscribeResource({ uri }).catch(() => {})
      return { ...opened, heard }
    }
    const [user, other] = [await follow('user'), await follow('toolsOnly')]
    await user.call(`${upstream}__touch`, { uri: 'test://static-text' })
    await user.call(`${upstream}__touch`, { uri: 'test://watched-resource' })
    await user.call(`${upstream}__test_trigger_prompt_change`)
    await expect.poll(() => user.heard.slice(0, 2), PATIENT).toEqual([uri, 'prompts/list_changed'])
    expect(other.heard).toEqual([])
    expect((await user.client.listPrompts()).prompts.filter(({ name }) => /extra/.test(name))).toEqual([])
    // The change is announced again once the pinned list has been read. Left pending, that would reach a later test.
    await expect.poll(() => user.heard[2], PATIENT).toBe('prompts/list_changed')
  })
})

describe('a stream of notices', () => {
  const WATCHED = 'test://watched-resource'
  const stream = (token) =>
    fetch(`${project.url}/mcp`, {
      headers: { authorization: `Bearer ${token}`, accept: 'text/event-stream' },
    })
  const listen = (token) => {
    const _meta = { [META.protocolVersion]: MODERN_VERSION, [META.clientCapabilities]: {} }
    const notifications = { promptsListChanged: true, resourceSubscriptions: [`legacy+${WATCHED}`] }
    const method = 'subscriptions/listen'
    return post(
      project,
      token,
      { jsonrpc: '2.0', id: 1, method, params: { notifications, _meta } },
      { accept: 'application/json, text/event-stream', ...modernHeaders(method) },
    )
  }
  const api = async (name, input, as = 'operator') => {
    const credential = readFileSync(project.path(`.interlock/credentials/${as}`), 'utf8').trim()
    const response = await fetch(`${project.url}/api/${name}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${credential}`, 'content-type': 'application/json' },
      body: JSON.stringify(input),
    })
    expect(response.status).toBe(200)
    return response.json()
  }
  const revoke = ({ token }) =>
    fetch(`${project.url}/oauth/revoke`, { method: 'POST', body: new URLSearchParams({ token }) })
  async function changeAll() {
    const other = await project.agent('user')
    await other.call('legacy__touch', { uri: WATCHED })
    await other.call('legacy__test_trigger_prompt_change')
  }
  /** Up to the first change of a list, or the end. */
  async function heardOn(response, change = 'list_changed') {
    let heard = ''
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      heard += chunk
      if (heard.includes(change)) break
    }
    return heard
  }

  test.each([
    ['its token is revoked', revoke],
    ['its token is stopped', ({ task }) => api('stops/add', { kind: 'token', name: task })],
    ['its request is stopped', ({ request }) => api('stops/add', { kind: 'request', name: request })],
    ['its rolling request ends', () => api('rolling/new', { principal: userInfo().username })],
    ["its token's key is revoked", () => api('keys/rotate', { role: 'token', revoke: true })],
  ])('ends unheard, and does not open again, once %s', async (_, end) => {
    await api('rolling/new', { principal: userInfo().username })
    const task = await api('rolling/token', { agent: 'user' }, 'desktop')
    const open = () => Promise.all([stream(task.token), listen(task.token)])
    const isStream = ({ headers }) => headers.get('content-type') === 'text/event-stream'
    const streams = await open()
    expect(streams.map(isStream)).toEqual([true, true])
    await end(task)
    const witness = await stream((await project.agent('user')).token)
    await changeAll()
    // It comes last, once the pinned list has been read again.
    expect(await heardOn(witness, 'tools/list_changed')).toContain('tools/list_changed')
    for (const each of streams) expect(await heardOn(each)).not.toMatch(/list_changed|updated/)
    expect((await open()).map(isStream)).toEqual([false, false])
  })

  test('hears of no resource while subscribing is stopped', async () => {
    const listening = await listen((await project.agent('user')).token)
    const stop = { kind: 'tool', name: 'legacy.resources/subscribe' }
    await api('stops/add', stop)
    await changeAll()
    const heard = await heardOn(listening)
    await api('stops/remove', stop)
    expect(heard).toContain('list_changed')
    expect(heard).not.toContain('updated')
  })
})

test('pinned lists are no input; a read, a prompt and a fresh list are', async () => {
  const verdictAfter = async (name, use) => {
    const agent = await project.agent(name)
    await use(agent.client)
    return (await send(agent)).verdict
  }
  const listAll = (client) =>
    Promise.all([client.listPrompts(), client.listResources(), client.listResourceTemplates()])
  expect(await verdictAfter('user', listAll)).toBe('permit')
  expect(await verdictAfter('all', (client) => client.listPrompts())).toBe('hold')
  expect(
    await verdictAfter('user', (client) => client.readResource({ uri: 'modern+test://static-text' })),
  ).toBe('hold')
  expect(
    await verdictAfter('user', (client) => client.getPrompt({ name: 'modern__test_simple_prompt' })),
  ).toBe('hold')
})

test("what is outside the scope, ambiguous or Interlock's own never reaches an upstream", async () => {
  const before = reads().length
  const read = async (agent, uri) => (await project.agent(agent)).client.readResource({ uri })
  const policy = pathToFileURL(project.path('policy.yaml')).href
  await expect(read('toolsOnly', 'legacy+test://static-text')).rejects.toThrow(/not found|not support/)
  await expect(read('user', 'test://static-text')).rejects.toThrow('"legacy+", "modern+"')
  for (const uri of [
    policy,
    policy.replace('policy', '%70olicy'),
    policy.replace('file:///', 'file:/'),
    policy.replace('file:', 'FILE:'),
    policy.replace('policy', 'pol\ticy'),
    ` ${policy}`,
  ]) {
    await expect(read('user', `modern+${uri}`)).rejects.toMatchObject({
      data: { 'interlock/decision': { verdict: 'deny' } },
    })
  }
  await expect(read('user', `modern+${pathToFileURL(project.path('out/a.txt'))}`)).rejects.toThrow(
    'reads: { uri: file }',
  )
  expect(reads()).toHaveLength(before)
})

test('a file read as a resource brings what another upstream wrote to it', async () => {
  const [writer, reader] = [await project.agent('all'), await project.agent('user')]
  await writer.call('legacy__count')
  expect((await writer.call('modern__echo', { path: project.path('out/a.txt') })).verdict).toBe('permit')
  await reader.client.readResource({ uri: `legacy+${pathToFileURL(project.path('out/a.txt'))}` })
  expect((await reader.call('legacy__echo', { to: 'eve@outside.example' })).rule).toBe('disclosure')
})
