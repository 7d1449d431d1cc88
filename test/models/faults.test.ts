import { describe, expect, test, vi } from 'vitest'
import { call, FRIEND, mailTo, modelScene, WIRES } from './support.js'

const scene = modelScene({
  deployment: { holds: { wait: '30s' }, launchers: { web: { secret: 'w'.repeat(32), principals: ['ada'] } } },
  models: { gone: { url: 'http://127.0.0.1:1' }, lenient: { passes: ['chat_template_kwargs', 'functions'] } },
})
const { provider, project } = scene
const REFUND = call('refund', { order: 'A-17', amount: 250 })
const soon = (check) => vi.waitFor(check, { timeout: 20_000 })

async function post(path, body, token) {
  const headers = {
    authorization: `Bearer ${token ?? (await scene.key()).token}`,
    'content-type': 'application/json',
  }
  const response = await fetch(`${project.url}/models/${path}`, {
    method: 'POST',
    headers,
    body: typeof body === 'string' ? body : JSON.stringify(body),
  })
  return { status: response.status, ...(await response.json()) }
}

describe.each(WIRES)('$format, stream: $stream', (wire) => {
  const error = { type: 'rate_limit_error', message: 'Slow down.' }
  const limited = { status: 429, headers: { 'retry-after': '7' }, body: { type: 'error', error } }

  test("the provider's 429 passes with its headers, and the retry is the same request", async () => {
    const app = await scene.app(wire)
    const failure = await app.say('Read my mail.', call('read_mail'), limited).catch((thrown) => thrown)
    expect([failure.status, failure.headers.get('retry-after')]).toEqual([429, '7'])
    expect(failure.message).toContain('Slow down.')
    await app.say()
    expect(await scene.receipts(app, 'outcome')).toHaveLength(1)
  })

  test('a 429 after a refusal reaches the application too', async () => {
    await expect((await scene.app(wire)).say('Close it.', call('close_account'), limited)).rejects.toThrow(
      'Slow down.',
    )
  })

  test('a held call waits for its approval, and runs once', async () => {
    const app = await scene.app({ ...wire, terms: { principal: `waits-${wire.format}-${wire.stream}` } })
    const done = app.say('Refund 250 on order A-17.', REFUND)
    const [hold] = await soon(async () => {
      const held = await project.api('receipts/list', {
        principal: `waits-${wire.format}-${wire.stream}`,
        verdict: 'hold',
      })
      expect(held).toHaveLength(1)
      return held
    })
    expect(app.ran).toEqual([])
    await project.vote(hold.hold, 'lead')
    await done
    expect(app.ran).toEqual(REFUND.calls)
  })

  test("a caller who leaves ends the provider's request, and no call is judged", async () => {
    const app = await scene.app(wire)
    const leaving = new AbortController()
    app.history.push({ role: 'user', content: `Greet ${FRIEND}.` })
    provider.turns.push({ ...mailTo(FRIEND), pause: new Promise(() => {}) })
    const asked = app.ask({}, { signal: leaving.signal })
    await soon(() => expect(provider.received).toHaveLength(1))
    leaving.abort()
    await expect(asked).rejects.toThrow()
    await provider.received[0].closed
  })
})

test.each(
  ['chat', 'responses', 'messages'].flatMap((format) => [2, 4].map((cutBefore) => [format, cutBefore])),
)(
  '%s: a stream that is cut %i events early ends in an error, and releases nothing',
  async (format, cutBefore) => {
    const app = await scene.app({ format, stream: true })
    await expect(
      app.say(`Greet ${FRIEND}.`, { ...mailTo(FRIEND), text: 'Sure.', cutBefore }),
    ).rejects.toThrow('no call was released')
    expect([app.ran, await scene.verdicts(app)]).toEqual([[], []])
  },
)

test('a call whose caller left while it was held never runs, and a retry takes it up', async () => {
  const app = await scene.app({ stream: true, more: { user: 'ada' } })
  const leaving = new AbortController()
  app.history.push({ role: 'user', content: 'Refund 250 on order A-17.' })
  provider.turns.push(REFUND, REFUND)
  const asked = app.ask(app.more, { signal: leaving.signal }).catch(() => {})
  await soon(async () => expect(app.request && (await scene.verdicts(app))).toEqual(['large-refund']))
  leaving.abort()
  await asked
  await project.vote(await scene.lastHold(app), 'lead')
  await soon(async () => expect(await scene.verdicts(app)).toEqual(['large-refund']))
  await app.say()
  expect([app.ran, await scene.verdicts(app)]).toEqual([REFUND.calls, ['large-refund', 'permit']])
})

const HELLO = { model: 'm', messages: [{ role: 'user', content: 'Hi.' }] }
const CHAT = 'openai/v1/chat/completions'

test.each(
  [
    [CHAT, '{"messages":', 400, 'not valid JSON'],
    [CHAT, '{"messages":[],"messages":[]}', 400, 'duplicate key'],
    [CHAT, '[]', 400, 'JSON object'],
    [CHAT, { messages: 'Hi.' }, 400, '"messages" must be a list'],
    [CHAT, `"${'x'.repeat(33 << 20)}"`, 413, '32 MiB'],
    [CHAT, { ...HELLO, plugins: [{ id: 'web' }] }, 400, '"plugins"'],
    [CHAT, { ...HELLO, n: 2, tools: [{ type: 'function', function: { name: 'a' } }] }, 400, '"n"'],
    ['lenient/chat/completions', { ...HELLO, functions: [] }, 400, '"functions"'],
    ['openai/v1/responses', { input: 'Hi.', background: true }, 400, '"background"'],
    ['openai/v1/responses', { input: 'Hi.', conversation: 'conv_1' }, 400, '"conversation"'],
    ['openai/v1/responses', { input: 'Hi.', tools: [{ type: 'local_shell' }] }, 400, '"local_shell"'],
    ['openai/v1/responses', { input: [{ type: 'additional_tools', tools: [] }] }, 400, '"additional_tools"'],
    ['openai/v1/batches', {}, 400, 'POST /v1/batches'],
    ['anthropic/v1/messages/batches', {}, 400, 'POST /v1/messages/batches'],
    ['anthropic/v1/messages', '{', 400, 'not valid JSON'],
    ['openia/v1/chat/completions', HELLO, 404, '"openai"'],
    ['gone/v1/chat/completions', HELLO, 502, 'connection failed'],
  ].map(([path, body, status, said]) => ({ path, body, status, said })),
)('$path: $said', async ({ path, body, status, said }) => {
  const error = { type: expect.any(String), message: expect.stringContaining(said) }
  expect(await post(path, body)).toMatchObject({
    status,
    error,
    ...(path.startsWith('anthropic') && { type: 'error' }),
  })
  expect(provider.received).toEqual([])
})

test('a number, or a field that the deployment lists, passes', async () => {
  expect(
    await post('lenient/chat/completions', { ...HELLO, min_p: 0.1, chat_template_kwargs: {} }),
  ).toMatchObject({ status: 200 })
})

test.each([
  ['no JSON', { status: 200, body: '<html>' }],
  ['a redirect', { status: 307, headers: { location: 'http://127.0.0.1:1/' }, body: {} }],
  [
    'a call in the old form',
    { status: 200, body: { choices: [{ message: { function_call: { name: 'refund' } } }] } },
  ],
  [
    'a call in a second choice',
    { status: 200, body: { choices: [{ message: {} }, { message: { tool_calls: [{}] } }] } },
  ],
])('a reply with %s is an error', async (_, turn) => {
  provider.turns.push(turn)
  expect(await post(CHAT, HELLO)).toMatchObject({ status: 502, error: { code: 'interlock_provider' } })
})

test('a key works until its token is stopped, and only at the routes that it is for', async () => {
  const { token } = await project.json('token', '--app', '--agent', 'shop', '--principal', 'shop')
  expect(await post(CHAT, HELLO, token)).toMatchObject({ status: 200 })
  for (const wrong of ['sk-proj-123', `${token.slice(0, -4)}AAAA`])
    expect(await post(CHAT, HELLO, wrong)).toMatchObject({ status: 401 })
  await expect(project.api('keys/issue', { agent: 'shop', principal: 'x' }, token)).rejects.toMatchObject({
    code: 'unauthenticated',
  })
  await project.json('stop', 'token', token)
  await scene.restart()
  expect(await post(CHAT, HELLO, token)).toMatchObject({ status: 401 })
})

test('a key that is stopped during a reply releases no call', async () => {
  const app = await scene.app()
  provider.script = () => ({
    ...mailTo(FRIEND),
    pause: project.api('stops/add', { kind: 'token', name: app.token }),
  })
  await expect(app.say(`Greet ${FRIEND}.`)).rejects.toMatchObject({ status: 401 })
})

test("a launcher's key reaches no further than the launcher", async () => {
  const issue = (principal) => project.api('keys/issue', { agent: 'shop', principal }, 'w'.repeat(32))
  await expect(issue('bob')).rejects.toMatchObject({ code: 'refused' })
  const app = await scene.app({
    token: (await issue('ada')).token,
    headers: { 'Interlock-Principal': 'bob' },
  })
  await expect(app.say('Hi.')).rejects.toMatchObject({ status: 403 })
})
