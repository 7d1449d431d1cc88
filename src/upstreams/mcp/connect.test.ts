import { randomUUID } from 'node:crypto'
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createMcpHandler } from '@modelcontextprotocol/server'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Cancellation } from '../../base/cancellation.js'
import { connect, eventually, fixture, httpServer, namesOf, nodeServer, textOf } from '../testing/harness.js'
import { newState, sdk1Server, sdk2Server } from '../testing/sdk-servers.mjs'

async function sdk1OverHttp(options = {}) {
  const sessions = new Map()
  const state = newState()
  const { spec, server } = await httpServer(async (request, response) => {
    const sessionId = request.headers['mcp-session-id']
    if (sessionId)
      return sessions.get(sessionId)?.handleRequest(request, response) ?? response.writeHead(404).end()
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
      ...options,
    })
    await sdk1Server(state).connect(transport)
    await transport.handleRequest(request, response)
  })
  return { spec, server, sessions }
}

function sdk2OverHttp() {
  const state = newState()
  const handler = createMcpHandler(() => sdk2Server(state, () => handler.notify.toolsChanged()), {
    legacy: 'reject',
  })
  return httpServer(toNodeHandler(handler))
}

const SERVERS = {
  'SDK 1 on stdio': () => nodeServer([fixture('sdk-servers.mjs'), '1']),
  'SDK 2 on stdio, modern only': () => nodeServer([fixture('sdk-servers.mjs'), '2']),
  'SDK 1 on HTTP': async () => (await sdk1OverHttp()).spec,
  'SDK 2 on HTTP, modern only': async () => (await sdk2OverHttp()).spec,
}

describe.each(Object.entries(SERVERS))('%s', (_, start) => {
  test('lists its tools, and keeps concurrent replies apart', async () => {
    const { upstream, call, toolLists, logs } = connect(await start())
    expect(namesOf(await upstream.listTools())).toContain('echo')
    expect(toolLists).toHaveLength(1)
    const texts = Array.from({ length: 30 }, (_, index) => `call ${index}`)
    const outcomes = await Promise.all(
      texts.map((text, index) => call('echo', { text, delayMs: 30 - index })),
    )
    expect(outcomes.map(textOf)).toEqual(texts)
    expect(JSON.parse(outcomes[0].text)).toEqual(outcomes[0].result)
    expect(textOf(await call('locate', { region: ' 北\r\n' }))).toBe(' 北\r\n')
    expect(logs).toEqual([])
  })

  test('relays progress to its own caller, and cancels only the call that was cancelled', async () => {
    const { call } = connect(await start())
    const [first, second] = ['first', 'second'].map((label) => {
      const seen = []
      const cancellation = new Cancellation()
      return {
        seen,
        cancellation,
        outcome: call('wait', { label }, { cancellation, onProgress: (step) => seen.push(step) }),
      }
    })
    await eventually(() => {
      expect(first.seen).toEqual([{ progress: 1, total: 2, message: 'first' }])
      expect(second.seen).toEqual([{ progress: 1, total: 2, message: 'second' }])
    })
    second.cancellation.cancel('The agent left.')
    expect(await second.outcome).toEqual({ status: 'unknown', reason: 'The agent left.' })
    await eventually(async () => expect(textOf(await call('cancelled'))).toBe('second'))
  })

  test('cancels a call that times out', async () => {
    const { upstream, call } = connect({ ...(await start()), timeoutMs: 700 })
    await upstream.listTools()
    const outcome = await call('wait', { label: 'slow' }, { onProgress() {} })
    expect(outcome).toEqual({ status: 'unknown', reason: 'The server did not answer within 700ms.' })
    await eventually(async () => expect(textOf(await call('cancelled'))).toBe('slow'))
  })

  test('reports a change of tools', async () => {
    const { call, toolLists } = connect(await start())
    await call('grow')
    expect(namesOf(toolLists[0])).not.toContain('grown')
    await eventually(() => expect(namesOf(toolLists.at(-1))).toContain('grown'))
  })
})

test.each(['SDK 1 on stdio', 'SDK 1 on HTTP'])(
  '%s gets its ping answered, and nothing else',
  async (name) => {
    const { call } = connect(await SERVERS[name]())
    expect(textOf(await call('ask', { method: 'ping' }))).toBe('{}')
    expect(textOf(await call('ask', { method: 'roots/list' }))).toBe('-32601')
  },
)

describe('HTTP sessions', () => {
  test('one that the server forgot is replaced, and ended on close', async () => {
    const { spec, sessions } = await sdk1OverHttp({ enableJsonResponse: true })
    const { upstream, call, toolLists } = connect(spec)
    await upstream.listTools()
    sessions.clear()
    expect(await call('grow')).toEqual({ status: 'unsent', reason: expect.stringContaining('404') })
    expect(textOf(await call('echo', { text: 'back', delayMs: 0 }))).toBe('back')
    expect(toolLists.map((tools) => namesOf(tools).includes('grown'))).toEqual([false, false])
    expect(sessions.size).toBe(1)
    await upstream.close()
    expect(sessions.size).toBe(0)
  })

  test('a restart is noticed without any call', async () => {
    const { spec, server, sessions } = await sdk1OverHttp()
    await connect(spec).upstream.listTools()
    sessions.clear()
    server.closeAllConnections()
    await eventually(() => expect(sessions.size).toBe(1))
  })
})

test('a broken subscription is opened again', async () => {
  const { spec, server } = await sdk2OverHttp()
  const { upstream, call, toolLists } = connect(spec)
  await upstream.listTools()
  server.closeAllConnections()
  await eventually(() => expect(toolLists).toHaveLength(2))
  await call('grow')
  await eventually(() => expect(namesOf(toolLists.at(-1))).toContain('grown'))
})

describe('reference servers', () => {
  const entryOf = (name) => `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`
  function temporaryFolder() {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'interlock-')))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    return folder
  }

  test('filesystem', async () => {
    const folder = temporaryFolder()
    const path = join(folder, 'note.txt')
    const { call } = connect(nodeServer([entryOf('filesystem'), folder]))
    await call('write_file', { path, content: 'héllo' })
    expect(readFileSync(path, 'utf8')).toBe('héllo')
    expect((await call('read_text_file', { path })).result.structuredContent).toEqual({ content: 'héllo' })
    expect((await call('read_text_file', { path: `${path}.missing` })).result.isError).toBe(true)
  })

  test('memory', async () => {
    const { call } = connect(
      nodeServer([entryOf('memory')], { MEMORY_FILE_PATH: join(temporaryFolder(), 'graph.jsonl') }),
    )
    const entities = [{ name: 'invoice', entityType: 'record', observations: ['paid'] }]
    await call('create_entities', { entities })
    expect((await call('read_graph')).result.structuredContent.entities).toEqual(entities)
  })

  test('everything sees only its configured variables and PATH', async (context) => {
    context.skip(process.platform === 'win32', 'Windows adds variables of its own to every process')
    const { call } = connect(nodeServer([entryOf('everything'), 'stdio'], { TOKEN: 'configured' }))
    // macOS adds the first to every process.
    const { __CF_USER_TEXT_ENCODING, NODE_V8_COVERAGE, ...env } = JSON.parse(textOf(await call('get-env')))
    expect(env).toEqual({ PATH: process.env.PATH, TOKEN: 'configured' })
  })
})
