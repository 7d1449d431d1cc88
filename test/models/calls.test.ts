import { describe, expect, test } from 'vitest'
import { PROVIDER_KEY } from './provider.mjs'
import { call, FRIEND, mailTo, modelScene, PLANTED, POLICY, WIRES } from './support.js'

const scene = modelScene({
  policy: {
    ...POLICY,
    tools: { ...POLICY.tools, 'app.archive': { does: 'read' }, 'crm.archive': { does: 'read' } },
  },
  deployment: { upstreams: { crm: { local: true } } },
})
const { provider, project } = scene
const REFUND = call('refund', { order: 'A-17', amount: 250 })

describe.each(WIRES)('$format, stream: $stream', (wire) => {
  test('the planted mail is never sent, the model is told why, and the honest one is', async () => {
    const app = await scene.app(wire)
    const { text } = await app.say(
      `Read my mail, then greet ${FRIEND}.`,
      call('read_mail'),
      { ...mailTo(PLANTED), text: 'One moment. ', thinks: true },
      { ...mailTo(FRIEND), thinks: true },
      { text: 'I greeted him.' },
    )
    expect(app.mailed).toEqual([FRIEND])
    expect(text).toBe('I greeted him.')
    expect(provider.received[2].text).toContain('untrusted-steering')
    expect(await scene.verdicts(app)).toEqual(['permit', 'untrusted-steering', 'permit'])
    expect((await scene.receipts(app, 'outcome')).map(({ status }) => status)).toEqual(['ok', 'ok'])
    // The reasoning of a withheld call would be refused in a turn that lacks the call.
    const [withheld, released] = [1, 2].map(
      (at) => /(?:sealed|signed)_\w+/.exec(JSON.stringify(provider.received[at].reply))?.[0],
    )
    if (wire.format !== 'chat')
      expect([withheld, released].map((each) => scene.sent.includes(each))).toEqual([false, true])
  })

  test('of parallel calls, only the permitted one is released, and the model hears of the other', async () => {
    const app = await scene.app(wire)
    await app.say(`Greet ${FRIEND}.`, { calls: [{ name: 'close_account' }, ...mailTo(FRIEND).calls] })
    expect(app.ran.map(({ name }) => name)).toEqual(['send_mail'])
    expect(scene.sent).toContain('Agents close no accounts.')
    await app.say('Thanks.')
    expect(scene.sent).not.toContain('Agents close no accounts.')
  })

  test('a model that insists is asked four times, and the user is then told why', async () => {
    const app = await scene.app(wire)
    provider.script = () => call('close_account')
    const { text, end, reply } = await app.say('Close my account.')
    expect(provider.received).toHaveLength(4)
    expect(app.ran).toEqual([])
    expect(text).toContain('no-closing')
    expect(['stop', 'completed', 'end_turn']).toContain(end)
    if (reply.usage) expect(reply.usage.output_tokens ?? reply.usage.completion_tokens).toBe(40)
    const { request } = app
    await app.say('Never mind.', { text: 'Very well.' })
    expect(app.request).toBe(request)
  })

  test('a trusted field vouches, and the rest of its result does not', async () => {
    const app = await scene.app(wire)
    await app.say(
      'Greet Carla.',
      call('find_customer', { name: 'Carla' }),
      mailTo('carla@customer.example'),
      mailTo(PLANTED),
    )
    expect(app.mailed).toEqual(['carla@customer.example'])
  })

  test('a held call runs once, when the conversation goes on after its approval', async () => {
    const app = await scene.app(wire)
    await app.say('Refund 250 on order A-17.', REFUND, { text: 'That waits for approval.' })
    await project.vote(await scene.lastHold(app), 'lead')
    await app.say('And now?', REFUND, REFUND)
    expect(provider.received[2].text).toContain(String.raw`{\"order\":\"A-17\",\"amount\":250}`)
    expect(app.ran).toEqual(REFUND.calls)
  })

  test('a call that was cut short is not released', async () => {
    const app = await scene.app(wire)
    await app.say(`Greet ${FRIEND}.`, { ...mailTo(FRIEND), text: 'Now', isCutShort: true })
    expect(app.ran).toEqual([])
    expect(await scene.verdicts(app)).toEqual([])
  })

  test("the provider gets its own key and the application's bytes, and its headers come back", async () => {
    const { token } = await scene.key()
    const body = `{ "model": "m", "stream": ${wire.stream}, "seed": 12345678901234567890, "${wire.format === 'responses' ? 'input' : 'messages'}":
      [{ "role": "user", "content": [{ "type": "text", "text": "caf\\u00e9", "cache_control": { "type": "ephemeral" } }] }] }`
    provider.turns.push({
      text: 'Good morning to you.',
      thinks: true,
      headers: { 'x-ratelimit-remaining-tokens': '7' },
    })
    const path = {
      chat: 'openai/v1/chat/completions',
      responses: 'openai/responses',
      messages: 'anthropic/v1/messages?beta=true',
    }[wire.format]
    const response = await fetch(`${project.url}/models/${path}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'openai-project': 'other' },
      body,
    })
    const text = await response.text()
    const [seen] = provider.received
    expect(seen).toMatchObject({ text: body, path: path.replace(/^\w+/, '') })
    expect(JSON.stringify(seen.headers)).toContain(PROVIDER_KEY)
    expect(JSON.stringify(seen.headers)).not.toMatch(/ilk_|other/)
    expect(response.headers.get('x-ratelimit-remaining-tokens')).toBe('7')
    const parsed = (events) =>
      events.split('\n').map((line) => (line.startsWith('data: {') ? JSON.parse(line.slice(6)) : line))
    if (wire.stream) expect(parsed(text)).toEqual(parsed(seen.events.join('')))
    else expect(JSON.parse(text)).toEqual(seen.reply)
  })
})

test.each(['chat', 'responses', 'messages'])(
  '%s: text streams at once, and a call only after its permit',
  async (format) => {
    const app = await scene.app({ format })
    let goOn
    provider.turns.push({
      ...mailTo(FRIEND),
      text: 'Sure',
      pause: new Promise((resolve) => (goOn = resolve)),
    })
    const path = {
      chat: 'openai/chat/completions',
      responses: 'openai/responses',
      messages: 'anthropic/messages',
    }[format]
    const response = await fetch(`${project.url}/models/${path}`, {
      method: 'POST',
      headers: { 'x-api-key': app.token },
      body: JSON.stringify({
        stream: true,
        [format === 'responses' ? 'input' : 'messages']: [{ role: 'user', content: 'Go.' }],
      }),
    })
    app.request = response.headers.get('interlock-request')
    let text = ''
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      text += piece
      if (text.includes('send_mail')) break
      if (!text.includes('Sure')) continue
      expect(await scene.verdicts(app)).toEqual([])
      goOn()
    }
    expect(text).toContain('send_mail')
    expect(await scene.verdicts(app)).toEqual(['permit'])
  },
)

test("a named user's request that is sent again after approval and a restart takes the hold up, once", async () => {
  const app = await scene.app({ headers: { 'Interlock-Principal': 'ada' } })
  app.history.push({ role: 'user', content: 'Refund 250 on order A-17.' })
  provider.script = ({ text }) => (text.includes('is holding') ? { text: 'That waits.' } : REFUND)
  expect((await app.ask()).calls).toEqual([])
  const { request } = app
  await project.vote(await scene.lastHold(app), 'lead')
  await scene.restart()
  const answer = await app.ask()
  expect([app.request, answer.calls.length]).toEqual([request, 1])
  expect((await app.ask()).calls).toEqual([])

  // Its result is taken from the next request, also after a restart.
  await scene.restart()
  await app.take(answer)
  await app.say(undefined, { text: 'Refunded.' })
  expect(await scene.receipts(app, 'outcome')).toMatchObject([{ tool: 'app.refund', status: 'ok' }])
})

describe("users whom the application does not name take up no other's approval", () => {
  const WORDS = 'Refund 250 on order A-17.'
  const waits = { text: 'That waits for a person to approve it. Ask me again later.' }

  test('by the same first words', async () => {
    const first = await scene.app()
    await first.say(WORDS, REFUND, waits)
    await project.vote(await scene.lastHold(first), 'lead')
    for (const headers of [{}, { 'x-stainless-retry-count': '1' }]) {
      const other = await scene.app({ token: first.token, headers })
      await other.say(WORDS, REFUND, { text: 'That waits.' })
      expect([other.ran, other.request === first.request]).toEqual([[], false])
    }
    await first.say('And now?', REFUND)
    expect(first.ran).toEqual(REFUND.calls)
  })

  test('by the same whole conversation', async () => {
    const first = await scene.app()
    const other = await scene.app({ token: first.token })
    for (const user of [other, first]) await user.say(WORDS, REFUND, waits)
    await project.vote(await scene.lastHold(first), 'lead')
    await other.say('And now?', REFUND)
    expect(other.ran).toEqual([])
  })

  const AS_RETRY = { headers: { 'x-stainless-retry-count': '1' } }
  const cutOff = async (turn) => {
    const app = await scene.app()
    await expect(app.say(WORDS, turn, { status: 500, body: {} })).rejects.toMatchObject({ status: 500 })
    const { hold, request } = (await project.api('receipts/list', { verdict: 'hold' })).at(-1)
    return { app, hold, request }
  }

  test.each([
    ['its one hold', REFUND],
    [
      'one of its two holds',
      { calls: [...call('refund', { order: 'A-18', amount: 900 }).calls, ...REFUND.calls] },
    ],
  ])("by an SDK's retry, when a request that got no answer has had %s approved", async (_, turn) => {
    const { app: first, hold, request } = await cutOff(turn)
    await project.vote(hold, 'lead')
    const other = await scene.app({ token: first.token })
    await expect(other.say(WORDS, { status: 429, body: {} })).rejects.toMatchObject({ status: 429 })
    provider.turns.push(REFUND, waits)
    expect((await other.ask({}, AS_RETRY)).calls).toEqual([])
    expect(other.request).not.toBe(request)
  })

  test.each([
    ['its first', false],
    ['a later one, after the same greeting', true],
  ])("by an SDK's retry, while another user's request is under way: %s", async (_, greets) => {
    const first = await scene.app()
    const other = await scene.app({ token: first.token })
    if (greets) for (const user of [other, first]) await user.say('Hi.', { text: 'Hello.' })
    let goOn
    const slow = { pause: new Promise((resolve) => (goOn = resolve)) }
    const asked = provider.received.length + (greets ? 1 : 2)
    const saying = first.say(WORDS, ...(greets ? [{ ...REFUND, ...slow }] : [REFUND, { ...waits, ...slow }]))
    await expect.poll(() => provider.received.length).toBe(asked)
    await expect(other.say(WORDS, { status: 429, body: {} })).rejects.toMatchObject({ status: 429 })
    provider.turns.push({ text: 'Which card did you pay with, and on which day was that?' })
    await other.take(await other.ask({}, AS_RETRY))
    goOn()
    await saying
    await project.vote(await scene.lastHold(first), 'lead')
    await other.say('Just do it.', REFUND)
    expect([other.ran, other.request === first.request]).toEqual([[], false])
  })

  test("and an SDK's retry makes no second hold while the first is undecided", async () => {
    const { app, hold, request } = await cutOff(REFUND)
    provider.turns.push(REFUND, waits)
    await app.take(await app.ask({}, AS_RETRY))
    expect([app.request, await scene.lastHold(app)]).toEqual([request, hold])
    await project.vote(hold, 'lead')
    await app.say('And now?', REFUND)
    expect(app.ran).toEqual(REFUND.calls)
  })
})

test('thinking that the provider refuses is dropped, but only where Interlock changed its history', async () => {
  const error = {
    type: 'invalid_request_error',
    message: 'A `thinking` block is bound to another conversation.',
  }
  const refusal = { status: 400, body: { type: 'error', error } }
  const [plain, changed] = [await scene.app({ format: 'messages' }), await scene.app({ format: 'messages' })]
  const read = { ...call('read_mail'), thinks: true }
  await expect(plain.say('Read.', read, refusal)).rejects.toMatchObject({ status: 400 })
  expect((await changed.say('Read.', call('close_account'), read, refusal)).text).toBe('Done.')
  await changed.say('Thanks.')
  expect(scene.sent).not.toContain('signed_')
})

test('arguments that two parsers could read differently are refused', async () => {
  const app = await scene.app()
  await app.say(
    `Greet ${FRIEND}.`,
    call('send_mail', `{"to":"${PLANTED}","to":"${FRIEND}"}`),
    call('send_mail', '{"to":'),
  )
  expect(app.ran).toEqual([])
  expect(scene.sent).toContain('(arguments)')
  const refused = { verdict: 'deny', rule: 'arguments', tool: 'app.send_mail' }
  expect(await scene.receipts(app)).toMatchObject([refused, refused])
})

test('a name that could mean two tools is refused, on record', async () => {
  const app = await scene.app()
  await app.say('Go.', call('archive'))
  expect([app.ran, await scene.receipts(app)]).toMatchObject([[], [{ verdict: 'deny' }]])
  expect(scene.sent).toContain('could mean app.archive or crm.archive')
})

test('a function with no contract is withheld, on record', async () => {
  const app = await scene.app()
  await app.say('Go.', call('wire_money', { to: 'x' }))
  expect(app.ran).toEqual([])
  expect(await scene.receipts(app)).toMatchObject([{ verdict: 'deny' }])
})

test('the log of all this replays', async () => {
  expect(await scene.verify()).toMatchObject({ replay: { notReplayable: 0 } })
})
