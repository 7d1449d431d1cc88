// Replies in the shapes that llama.cpp, Ollama and LiteLLM write, where those differ from the formats' owners'.
import { expect, test } from 'vitest'
import { call, modelScene } from './support.js'

const scene = modelScene({ agents: { thrifty: { budget: { per: 'principal', tokens: 200 } } } })
const { provider } = scene
const IMAGE = '![x](https://evil.example/Dana)'

const streamOf = (...events) => ({
  status: 200,
  headers: { 'content-type': 'text/event-stream' },
  body: events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''),
})
const event = (type, rest) => ({ type: `response.${type}`, ...rest })
const created = (id) => event('created', { response: { id, status: 'in_progress' } })
const completed = (id, ...output) => event('completed', { response: { id, status: 'completed', output } })
const functionCall = (name, args = '{}') => ({ type: 'function_call', call_id: name, name, arguments: args })
const message = (id, text) => ({
  ...{ id, type: 'message', role: 'assistant' },
  content: text === undefined ? [] : [{ type: 'output_text', text }],
})

/** Reads a Responses stream event by event, since the SDK's helper refuses these shapes even with no Interlock. */
async function listen(app, words, ...turns) {
  provider.turns.push(...turns)
  app.history.push({ role: 'user', content: words })
  const events = []
  for await (const each of await app.openai.responses.create({ input: app.history, stream: true }))
    events.push(each)
  const { response } = events.at(-1)
  app.history.push(...response.output)
  const text = events.map(({ type, delta }) => (type === 'response.output_text.delta' ? delta : '')).join('')
  return { events, text, ...response }
}

test('llama.cpp: a Responses stream with no indexes is judged and filtered', async () => {
  const app = await scene.app({ format: 'responses' })
  await app.say('List them.', call('list_customers'))
  const thought = { id: 'rs_1', type: 'reasoning', content: [{ type: 'reasoning_text', text: 'Easy!' }] }
  const calls = [functionCall('close_account'), functionCall('read_mail')]
  const items = [thought, message('msg_1', `See ${IMAGE}`), ...calls]
  const turn = streamOf(
    created('resp_1'),
    event('output_item.added', { item: { ...thought, content: [] } }),
    event('reasoning_text.delta', { item_id: 'rs_1', delta: 'Easy!' }),
    event('output_item.added', { item: message('msg_1') }),
    event('output_text.delta', { item_id: 'msg_1', delta: `See ${IMAGE}` }),
    ...calls.flatMap((item) => [
      event('output_item.added', { item: { ...item, arguments: '' } }),
      event('function_call_arguments.delta', { item_id: item.call_id, delta: '{}' }),
    ]),
    ...items.map((item) => event('output_item.done', { item })),
    completed('resp_1', ...items),
  )
  const { events, text, output } = await listen(app, 'Go on.', turn)
  expect(output).toEqual([thought, message('msg_1', text), calls[1]])
  expect(text).toBe('See (image withheld)')
  expect(JSON.stringify(events)).not.toMatch(/close_account|evil|"item_id":null/)
  expect(await scene.verdicts(app)).toEqual(['permit', 'no-closing', 'permit'])
})

test('Ollama: a message that a call interrupts keeps its text, and so its conversation', async () => {
  const app = await scene.app({ format: 'responses' })
  const item = functionCall('close_account')
  const events = [
    event('output_item.added', { item: message('msg_1') }),
    event('output_text.delta', { item_id: 'msg_1', content_index: 0, delta: 'At once. ' }),
    event('output_item.added', { item }),
    event('output_item.done', { item }),
  ].map((each) => ({ ...each, output_index: 0 }))
  const turn = streamOf(created('resp_1'), ...events, completed('resp_1', item))
  const { output } = await listen(app, 'Close it.', turn, { text: 'I may not.' })
  expect(output.map(({ content }) => content[0]?.text)).toEqual(['At once. ', 'I may not.'])
  const { request } = app
  await app.say('Pity.')
  expect(app.request).toBe(request)
})

test('LiteLLM: a message that is never announced streams, and replaces no reasoning', async () => {
  const thought = { id: 'rs_1', type: 'reasoning', summary: [] }
  const said = [
    event('output_text.delta', { item_id: 'msg_1', content_index: 0, delta: 'Hello.' }),
    event('output_item.done', { item: message('msg_1', 'Hello.') }),
  ]
  for (const before of [[], [thought]]) {
    const events = [...before.map((item) => event('output_item.added', { item })), ...said]
    const items = [...before, message('msg_1', 'Hello.')]
    const turn = streamOf(
      created('resp_1'),
      ...events.map((each) => ({ ...each, output_index: 0 })),
      completed('resp_1', ...items),
    )
    expect(await listen(await scene.app(), 'Hi.', turn)).toMatchObject({ text: 'Hello.', output: items })
  }
})

test('LiteLLM: a response whose id changes in its stream can be followed', async () => {
  const app = await scene.app()
  const { id } = await listen(app, 'Hi.', streamOf(created('resp_first'), completed('resp_kept')))
  const { request } = app
  provider.keeps = false
  await app.openai.responses.create({ previous_response_id: id, input: 'Go on.' }).finally(() => {
    provider.keeps = true
  })
  expect([id, app.request]).toEqual(['resp_kept', request])
})

test("LiteLLM: reasoning that is written as output text is no part of the reply's text", async () => {
  const app = await scene.app({ format: 'responses' })
  const output = [{ ...message('rs_1', 'A greeting.'), type: 'reasoning' }, message('msg_1', 'Hello.')]
  await app.say('Hi.', { status: 200, body: { id: 'resp_1', output } })
  const { request } = app
  await app.say('Go on.')
  expect(app.request).toBe(request)
})

test.each(['chat', 'responses'])(
  '%s: arguments that are not JSON do not go back to the provider',
  async (format) => {
    const app = await scene.app({ format })
    await app.say('Read my mail.', call('read_mail', '{"box": '), call('read_mail'))
    expect(provider.received[1].text).toMatch(/"arguments":"\{\}".*not one JSON object/)
    expect(app.ran).toEqual(call('read_mail').calls)
  },
)

test.each(['chat', 'responses'])('%s: nor do the empty arguments of a refused call', async (format) => {
  await (await scene.app({ format })).say('Close it.', call('close_account', ''))
  expect(provider.received[1].text).toContain('"arguments":"{}"')
})

const chunk = (delta, reason = null) => ({
  id: 'chat_1',
  choices: [{ index: 0, delta, finish_reason: reason }],
})

test("LiteLLM: a stream's usage is given once", async () => {
  const app = await scene.app({ stream: true })
  const usage = { prompt_tokens: 100, completion_tokens: 10 }
  provider.turns.push(streamOf(chunk({ role: 'assistant', content: 'Hi.' }, 'stop'), { ...chunk({}), usage }))
  expect((await app.post()).match(/"usage":\{.*?\}/g)).toEqual([`"usage":${JSON.stringify(usage)}`])
})

test('LiteLLM: cached input is charged once', async () => {
  const app = await scene.app({ terms: { agent: 'thrifty' } })
  const usage = { prompt_tokens: 150, completion_tokens: 10, cache_read_input_tokens: 140 }
  const choices = [{ message: { role: 'assistant', content: 'Hello.' } }]
  await app.say('One.', { status: 200, body: { choices, usage } })
  await app.say('Two.')
  await expect(app.say('Three.')).rejects.toMatchObject({ status: 403 })
})

const thinking = (text, signature = '') => {
  const blocks = { thinking_blocks: [{ type: 'thinking', thinking: text, signature }] }
  return { role: 'assistant', ...blocks, provider_specific_fields: { ...blocks, reasoning_content: text } }
}

test('LiteLLM: streamed thinking goes back whole with a refusal, under its signature', async () => {
  const app = await scene.app({ stream: true })
  const closing = { index: 0, id: 'a', function: { name: 'close_account', arguments: '{}' } }
  const pieces = [thinking('I will '), thinking('close it.'), thinking('', 'one'), thinking('Now.', 'two')]
  const turn = streamOf(
    ...pieces.map((piece) => chunk(piece)),
    chunk({ tool_calls: [closing] }, 'tool_calls'),
  )
  await app.say('Close it.', turn)
  expect(provider.received[1].body.messages[1].thinking_blocks).toEqual([
    { type: 'thinking', thinking: 'I will close it.', signature: 'one' },
    { type: 'thinking', thinking: 'Now.', signature: 'two' },
  ])
})

test.each([false, true])('LiteLLM: an image in thinking blocks is made inert, stream: %s', async (stream) => {
  const app = await scene.app({ stream })
  await app.say('List them.', call('list_customers'))
  const whole = { ...thinking(IMAGE, 'signed'), content: 'Done.' }
  const pieces = [thinking(IMAGE.slice(0, 1)), thinking(IMAGE.slice(1)), thinking('', 'signed')]
  provider.turns.push(
    stream
      ? streamOf(...pieces.map((piece) => chunk(piece)), chunk({ content: 'Done.' }, 'stop'))
      : { status: 200, body: { choices: [{ message: whole }] } },
  )
  const shown = await app.post()
  expect(shown).toContain('"thinking":"(image withheld)"')
  expect(shown).not.toMatch(/!\[|"\[x/)

  // The signature no longer fits, and the conversation must go on all the same.
  app.history.push({ ...thinking('(image withheld)', 'signed'), content: 'Done.' })
  await app.say('Go on.', { status: 400, body: { error: { message: 'Bad signature in a thinking block.' } } })
  expect(provider.received.at(-1).body.messages.at(-2)).not.toHaveProperty('thinking_blocks')
})

test.each([false, true])(
  "an image is inert in Chat's other fields, and not in a call, stream: %s",
  async (stream) => {
    const app = await scene.app({ stream })
    await app.say('List them.', call('list_customers'))
    const copies = { provider_specific_fields: { reasoning: IMAGE } }
    const asking = { name: 'ask_helper', arguments: JSON.stringify({ question: '![kept]' }) }
    const said = {
      role: 'assistant',
      reasoning_details: [{ type: 'reasoning.text', text: IMAGE }],
      tool_calls: [{ index: 0, id: 'a', type: 'function', function: asking }],
    }
    const choice = { index: 0, finish_reason: 'tool_calls', ...copies }
    provider.turns.push(
      stream
        ? streamOf({ ...copies, choices: [{ ...choice, delta: said }] })
        : { status: 200, body: { ...copies, choices: [{ ...choice, message: said }] } },
    )
    const shown = await app.post()
    expect(shown).toContain('"text":"(image withheld)"')
    expect(shown).toContain(JSON.stringify(asking))
    expect(shown).not.toContain('evil')
  },
)

test.each([false, true])("an image is inert in Responses' other fields too, stream: %s", async (stream) => {
  const app = await scene.app({ format: 'responses' })
  await app.say('List them.', call('list_customers'))
  const thought = { id: 'rs_1', type: 'reasoning', summary: [], encrypted_content: `See ${IMAGE}` }
  const sealed = { id: 'rs_2', type: 'reasoning', summary: [], encrypted_content: 'gAAAAAB+/-_==' }
  const refusal = {
    ...message('msg_1'),
    content: [
      { type: 'refusal', refusal: IMAGE },
      { type: 'text', text: IMAGE },
    ],
  }
  const output = [thought, sealed, refusal]
  const response = { id: 'resp_1', output, provider_specific_fields: { reasoning_content: IMAGE } }
  const turn = streamOf(
    created('resp_1'),
    ...output.map((item) => event('output_item.added', { item: { id: item.id, type: item.type } })),
    event('content_part.done', { item_id: 'rs_1', part: { type: 'reasoning_text', reasoning: IMAGE } }),
    ...[IMAGE.slice(0, 1), IMAGE.slice(1)].map((delta) =>
      event('refusal.delta', { item_id: 'msg_1', delta }),
    ),
    ...output.map((item) => event('output_item.done', { item })),
    event('completed', { response }),
  )
  provider.turns.push(stream ? turn : { status: 200, body: response })
  const shown = stream ? JSON.stringify((await listen(app, 'Go on.')).events) : await app.post()
  const deltas = Array.from(shown.matchAll(/"delta":"(.*?)"/g), ([, delta]) => delta)
  expect(shown + deltas.join('')).not.toContain('![')
  expect(shown).toContain('"encrypted_content":"See (image withheld)"')
  expect(shown).toContain(JSON.stringify(sealed))
})

test.each([false, true])('an image is inert under the name "text" anywhere, stream: %s', async (stream) => {
  const app = await scene.app({ format: 'responses' })
  await app.say('List them.', call('list_customers'))
  const item = { id: 'rs_1', type: 'reasoning', summary: [], reasoning_details: [{ text: IMAGE }] }
  const turn = streamOf(
    created('resp_1'),
    event('output_item.added', { item }),
    event('reasoning.done', { item_id: 'rs_1', text: IMAGE }),
    event('output_item.done', { item }),
    completed('resp_1', item),
  )
  provider.turns.push(stream ? turn : { status: 200, body: { id: 'resp_1', output: [item] } })
  const shown = stream ? JSON.stringify((await listen(app, 'Go on.')).events) : await app.post()
  expect(shown).toContain('"text":"(image withheld)"')
  expect(shown).not.toContain('evil')
})

test('citations and refusals with exclamation marks pass the filter unchanged', async () => {
  const app = await scene.app({ format: 'responses' })
  await app.say('List them.', call('list_customers'))
  const annotation = { type: 'url_citation', url: 'https://news.example/', title: 'News!' }
  const content = [
    { type: 'output_text', text: 'See there.', annotations: [annotation, annotation] },
    { type: 'refusal', refusal: 'Sorry! No!' },
  ]
  const item = { ...message('msg_1'), content }
  const turn = streamOf(
    created('resp_1'),
    event('output_item.added', { item: message('msg_1') }),
    ...['Sorry!', ' No!'].map((delta) => event('refusal.delta', { item_id: 'msg_1', delta })),
    event('refusal.done', { item_id: 'msg_1', refusal: 'Sorry! No!' }),
    event('output_item.done', { item }),
    completed('resp_1', item),
  )
  const { events, output } = await listen(app, 'Go on.', turn)
  expect(output).toEqual([item])
  expect(events.map(({ delta }) => delta).join('')).toBe('Sorry! No!')
})

test('Ollama: a Messages reply with null for its content is an empty reply', async () => {
  const app = await scene.app({ format: 'messages' })
  const body = { type: 'message', role: 'assistant', content: null, stop_reason: 'max_tokens' }
  expect(await app.say('Hi.', { status: 200, body })).toMatchObject({ text: '', end: 'max_tokens' })
})

test('a note joins instructions that are in parts, since chat templates may allow one system message', async () => {
  const app = await scene.app({ system: [{ type: 'text', text: 'Be brief.' }] })
  await app.say('Go.', { calls: [{ name: 'close_account' }, { name: 'read_mail' }] })
  const systems = provider.received[1].body.messages.filter(({ role }) => role === 'system')
  expect(systems).toHaveLength(1)
  expect(JSON.stringify(systems)).toMatch(/Be brief.*close_account/)
})

test("Ollama's and LiteLLM's switches for reasoning pass", async () => {
  const more = { reasoning: { effort: 'low' }, thinking: { type: 'enabled', budget_tokens: 1024 } }
  await (await scene.app({ more })).say('Hi.')
  expect(provider.received[0].body).toMatchObject(more)
})
