import { describe, expect, test } from 'vitest'
import { Cancellation } from '../../base/cancellation.js'
import { ExactNumber } from '../../base/json.js'
import { connect, eventually, fixture, namesOf, nodeServer } from '../testing/harness.js'

const unruly = (quirk = 'none', env = {}) => nodeServer([fixture('unruly-server.mjs'), quirk], env)
const reply = (result) => `{"jsonrpc":"2.0","id":$ID,"result":${result}}`
const received = (logs, text) => logs.filter((line) => line.startsWith('received') && line.includes(text))
const failure = (status, text) => ({ status, reason: expect.stringContaining(text) })

describe('listing', () => {
  test('follows cursors, keeps unknown fields and skips a malformed tool', async () => {
    const tools = await connect(unruly('paged')).upstream.listTools()
    expect(namesOf(tools)).toEqual(['tool0', 'tool1', 'tool2'])
    expect(tools[0]['x-unknown']).toEqual({ kept: true })
  })

  test.each([
    ['looping', 2, 'repeated a cursor'],
    ['endless', 100, 'limit of 100 pages'],
  ])('stops when the pages are %s', async (quirk, count, warning) => {
    const { upstream, logs } = connect(unruly(quirk))
    expect(await upstream.listTools()).toHaveLength(count)
    expect(logs).toContainEqual(expect.stringContaining(warning))
  })
})

describe('finding the era', () => {
  test.each([
    ['exits on the probe', 'fragile', 0],
    ['ignores the probe', 'silent', 0],
    ['is modern and misses the probe', 'late', 1],
  ])('reaches a server that %s', async (_, quirk, modernListings) => {
    const { upstream, logs } = connect(unruly(quirk))
    expect(namesOf(await upstream.listTools())).toEqual(['tool0'])
    await eventually(() => expect(received(logs, 'tools/list')).toHaveLength(1))
    expect(received(received(logs, 'tools/list'), '2026-07-28')).toHaveLength(modernListings)
  })

  test('names the versions when none is shared', async () => {
    await expect(connect(unruly('future')).upstream.listTools()).rejects.toThrow(/2026-07-28.*2099-01-01/)
  })
})

describe('replies', () => {
  test('big integers and unknown fields pass both ways untouched', async () => {
    const { call, logs } = connect(unruly())
    const text = '{ "structuredContent": {"n": 9007199254740993}, "_meta": {"a": 1.0}, "odd": [] }'
    const outcome = await call('raw', { n: new ExactNumber('18446744073709551617'), lines: [reply(text)] })
    expect(outcome.text).toBe(text)
    expect(outcome.result.structuredContent.n).toEqual(new ExactNumber('9007199254740993'))
    await eventually(() => expect(received(logs, '"n":18446744073709551617')).toHaveLength(1))
  })

  test('noise is skipped and logged', async () => {
    const { call, logs } = connect(unruly())
    const lines = [
      'Listening!',
      '{"id":$ID,"level":"info"}',
      '{"jsonrpc":"2.0","id":999,"result":{}}',
      reply('{"a":1}'),
    ]
    expect((await call('raw', { lines })).result).toEqual({ a: 1 })
    expect(logs).toContain('Skipped output that is not MCP: Listening!')
  })

  test.each([
    ['{"a":1,"a":2}', failure('unknown', 'duplicate key "a"')],
    ['{"a":', failure('unknown', 'not JSON')],
    ['7', failure('unknown', 'result object')],
    [
      '{"resultType":"input_required"}',
      { status: 'rejected', error: { message: expect.stringContaining('input_required') } },
    ],
  ])('the result %s is not passed on', async (result, expected) => {
    expect(await connect(unruly()).call('raw', { lines: [reply(result)] })).toMatchObject(expected)
  })

  test.each(['hugeIdFirst', 'hugeIdLast'])(
    'a reply over the limit fails its call alone: %s',
    async (tool) => {
      const { call, toolLists } = connect(unruly())
      const outcomes = await Promise.all([call(tool), call('ok')])
      expect(outcomes).toMatchObject([failure('unknown', '64 MiB'), { status: 'answered' }])
      expect(toolLists).toHaveLength(1)
    },
  )

  test('secrets stay out of logs and errors', async () => {
    const { call, logs } = connect(unruly('none', { KEY: 'first-"secret"\nsecond-secret' }))
    expect(await call('leak')).toEqual({ status: 'rejected', error: { code: 1, message: 'bad [redacted]' } })
    await eventually(() => expect(logs).toContain('[redacted] [2J'))
    expect(logs).toContain('Skipped output that is not MCP: {"stdout":"[redacted]"}')
    expect(logs.join()).not.toContain('secret')
  })
})

describe('whether a call was sent', () => {
  test('a crash leaves it unknown, and the new process never sees it', async () => {
    const { call, logs, toolLists } = connect(unruly())
    expect(await call('crash')).toEqual(failure('unknown', 'exit code 3'))
    await eventually(() => expect(toolLists).toHaveLength(2))
    await call('ok')
    await eventually(() => expect(received(logs, '"ok"')).toHaveLength(1))
    expect(received(logs, '"crash"')).toHaveLength(1)
  })

  test('one that is withdrawn or cancelled in time never arrives', async () => {
    const { upstream, call, logs } = connect(unruly(), { offers: (tool) => tool !== 'crash' })
    const cancelAtOnce = () => {
      const cancellation = new Cancellation()
      const outcome = call('hang', {}, { cancellation })
      cancellation.cancel('Changed my mind.')
      return outcome
    }
    expect(await cancelAtOnce()).toEqual(failure('unsent', 'Changed my mind.'))
    await upstream.listTools()
    expect(await cancelAtOnce()).toEqual(failure('unsent', 'Changed my mind.'))
    expect(await call('crash')).toEqual(failure('unsent', 'no longer offered'))
    await call('ok')
    await eventually(() => expect(received(logs, '"ok"')).toHaveLength(1))
    expect([...received(logs, 'tools/call'), ...received(logs, 'cancelled')]).toHaveLength(1)
  })

  test('one that waits behind a full pipe is unsent', async () => {
    const { upstream, call } = connect({ ...unruly(), timeoutMs: 700 })
    await upstream.listTools()
    await call('deafen')
    const outcomes = await Promise.all([call('ok', { text: 'x'.repeat(8_000_000) }), call('ok')])
    expect(outcomes.map(({ status }) => status)).toEqual(['unknown', 'unsent'])
  })

  test('calls past the limit are refused, and closing ends the rest', async () => {
    const { upstream, call, logs } = connect(unruly())
    const pending = Array.from({ length: 1024 }, () => call('hang'))
    expect(await call('ok')).toEqual(failure('unsent', 'limit of 1024'))
    await eventually(() => expect(received(logs, 'tools/call')).toHaveLength(1024))
    await upstream.close()
    expect(await Promise.all(pending)).toEqual(pending.map(() => failure('unknown', 'closed')))
    expect(await call('ok')).toEqual(failure('unsent', 'closed'))
  })

  test('nothing is sent when the observer refuses the tools', async () => {
    const onTools = () => {
      throw new Error('The pins do not match.')
    }
    const { upstream, call, logs } = connect(unruly(), { onTools })
    expect(await call('ok')).toEqual(failure('unsent', 'pins do not match'))
    await upstream.close()
    expect(received(logs, 'tools/call')).toEqual([])
  })

  test('a missing folder is not taken for a missing command', async () => {
    const { call } = connect({ ...unruly(), cwd: fixture('no-such-folder') })
    expect(await call('ok')).toEqual(failure('unsent', 'there is no such folder'))
  })

  test('a server that fails alike at each try does not repeat itself in the log', async () => {
    const { upstream, logs } = connect(nodeServer(['-e', 'console.error("No key."); process.exit(1)']))
    await expect(upstream.listTools()).rejects.toMatchObject({ code: 'unavailable' })
    // The first try starts it once for each era.
    expect(logs.filter((line) => line === 'No key.').length).toBeOneOf([1, 2])
  })

  test('a missing command is named, and tried again ever more slowly', async () => {
    const { upstream, call, logs } = connect({ ...unruly(), command: 'interlock-no-such-command' })
    await expect(upstream.listTools()).rejects.toMatchObject({ code: 'unavailable' })
    expect(await call('ok')).toEqual(failure('unsent', '"interlock-no-such-command" could not be started'))
    await eventually(() =>
      expect(logs.slice(0, 3).map((line) => line.split(' ').at(-1))).toEqual(['50ms.', '100ms.', '200ms.']),
    )
  })
})

describe('a process that goes wrong', () => {
  const pidOf = async (call) => (await call('ok')).result.pid

  test('is replaced when it stops answering, and kept when only one call does', async () => {
    const { upstream, call, logs } = connect({ ...unruly(), timeoutMs: 2500 })
    await upstream.listTools()
    const first = await pidOf(call)
    expect((await call('hang')).status).toBe('unknown')
    expect(await pidOf(call)).toBe(first)

    expect((await call('freeze')).status).toBe('unknown')
    await eventually(async () => expect(await pidOf(call)).not.toBe(first))
    expect(logs).toContainEqual(expect.stringContaining('stopped answering'))
    await eventually(() => expect(() => process.kill(first, 0)).toThrow())
  })

  test('cannot flood the log', async () => {
    const { call, logs } = connect(unruly())
    await call('flood')
    await eventually(() => expect(logs).toContainEqual(expect.stringContaining('logs too fast')))
    expect(logs.join().length).toBeLessThan(400_000)
  })
})
