// A provider on loopback that answers from a script, in all three formats, whole and streamed. Like the real ones,
// it refuses a history in which a call has no result, and an id that it does not keep.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'

export const PROVIDER_KEY = 'provider-key-7Hq2xV9mK4tB'
const id = (prefix) => `${prefix}_${randomBytes(12).toString('hex')}`
const argumentsOf = ({ args = {} }) => (typeof args === 'string' ? args : JSON.stringify(args))
/** Short pieces, so that whatever matters lies across several. */
const piecesOf = (text) => text.match(/[\s\S]{1,7}/g) ?? []
const parts = (content) => (Array.isArray(content) ? content : [])

const summaryOf = (text) => (typeof text === 'string' ? [{ type: 'summary_text', text }] : [])

const chat = {
  callsIn: ({ messages }) => messages.flatMap((message) => message.tool_calls ?? []).map((call) => call.id),
  resultsIn: ({ messages }) => messages.map((message) => message.tool_call_id),
  whole: ({ text, calls = [], thinks, isCutShort }) => ({
    ...{ id: id('chatcmpl'), object: 'chat.completion', created: 1, model: 'scripted' },
    choices: [
      {
        index: 0,
        finish_reason: isCutShort ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop',
        message: {
          ...{ role: 'assistant', content: text ?? null, refusal: null },
          ...(typeof thinks === 'string' && { reasoning_content: thinks }),
          ...(calls.length > 0 && {
            tool_calls: calls.map((call) => ({
              ...{ id: call.id ?? id('call'), type: 'function' },
              function: { name: call.name, arguments: argumentsOf(call) },
            })),
          }),
        },
      },
    ],
    usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
  }),
  events({ choices: [{ message, finish_reason }], usage, ...head }, body) {
    const chunk = (rest) => ({ ...head, object: 'chat.completion.chunk', ...rest })
    const delta = (given, end = null) => chunk({ choices: [{ index: 0, delta: given, finish_reason: end }] })
    return [
      delta({ role: 'assistant', content: '' }),
      ...piecesOf(message.reasoning_content ?? '').map((piece) => delta({ reasoning_content: piece })),
      ...piecesOf(message.content ?? '').map((content) => delta({ content })),
      ...(message.tool_calls ?? []).flatMap((call, index) => [
        delta({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] }),
        ...piecesOf(call.function.arguments).map((piece) =>
          delta({ tool_calls: [{ index, function: { arguments: piece } }] }),
        ),
      ]),
      delta({}, finish_reason),
      ...(body.stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
      '[DONE]',
    ]
  },
}

const responses = {
  callsIn: ({ input }) => parts(input).flatMap((item) => (item.type === 'function_call' ? item.call_id : [])),
  resultsIn: ({ input }) => parts(input).map((item) => item.type === 'function_call_output' && item.call_id),
  whole: ({ text, calls = [], thinks, hosted = [], isCutShort }) => ({
    ...{
      id: id('resp'),
      object: 'response',
      created_at: 1,
      model: 'scripted',
      error: null,
      incomplete_details: null,
    },
    ...{
      status: isCutShort ? 'incomplete' : 'completed',
      parallel_tool_calls: true,
      tool_choice: 'auto',
      tools: [],
    },
    output: [
      ...(thinks
        ? [{ id: id('rs'), type: 'reasoning', summary: summaryOf(thinks), encrypted_content: id('sealed') }]
        : []),
      ...hosted.map((query) => ({
        id: id('ws'),
        type: 'web_search_call',
        status: 'completed',
        action: { type: 'search', query },
      })),
      ...(text
        ? [
            {
              id: id('msg'),
              type: 'message',
              role: 'assistant',
              status: 'completed',
              content: [{ type: 'output_text', text, annotations: [] }],
            },
          ]
        : []),
      ...calls.map((call) => ({
        ...{ id: id('fc'), type: 'function_call', status: 'completed', call_id: call.id ?? id('call') },
        ...{ name: call.name, arguments: argumentsOf(call) },
      })),
    ],
    usage: {
      ...{ input_tokens: 100, output_tokens: 10, total_tokens: 110 },
      ...{ input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 } },
    },
  }),
  events(response) {
    const inner = (item) => {
      if (item.type === 'function_call')
        return [
          ...piecesOf(item.arguments).map((delta) => ({
            type: 'response.function_call_arguments.delta',
            delta,
          })),
          { type: 'response.function_call_arguments.done', arguments: item.arguments },
        ]
      if (item.summary)
        return item.summary.flatMap((part) =>
          [
            { type: 'response.reasoning_summary_part.added', part: { ...part, text: '' } },
            ...piecesOf(part.text).map((delta) => ({ type: 'response.reasoning_summary_text.delta', delta })),
            { type: 'response.reasoning_summary_text.done', text: part.text },
            { type: 'response.reasoning_summary_part.done', part },
          ].map((event) => ({ ...event, summary_index: 0 })),
        )
      return (item.content ?? []).flatMap((part) =>
        [
          { type: 'response.content_part.added', part: { ...part, text: '' } },
          ...piecesOf(part.text).map((delta) => ({
            type: 'response.output_text.delta',
            delta,
            logprobs: [],
          })),
          { type: 'response.output_text.done', text: part.text, logprobs: [] },
          { type: 'response.content_part.done', part },
        ].map((event) => ({ ...event, content_index: 0 })),
      )
    }
    const begun = (item) => ({
      ...item,
      ...(item.content && { content: [] }),
      ...(item.summary && { summary: [] }),
      ...(item.arguments && { arguments: '' }),
    })
    return [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...response.output.flatMap((item, output_index) => [
        { type: 'response.output_item.added', output_index, item: begun(item) },
        ...inner(item).map((event) => ({ ...event, output_index, item_id: item.id })),
        { type: 'response.output_item.done', output_index, item },
      ]),
      { type: `response.${response.status}`, response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }))
  },
}

const messages = {
  callsIn: (body) =>
    body.messages
      .flatMap(({ content }) => parts(content))
      .flatMap((block) => (block.type === 'tool_use' ? block.id : [])),
  resultsIn: (body) =>
    body.messages.flatMap(({ content }) => parts(content)).map((block) => block.tool_use_id),
  whole: ({ text, calls = [], thinks, hosted = [], isCutShort }) => ({
    ...{ id: id('msg'), type: 'message', role: 'assistant', model: 'scripted', stop_sequence: null },
    content: [
      ...(thinks
        ? [{ type: 'thinking', thinking: thinks === true ? 'Let me see.' : thinks, signature: id('signed') }]
        : []),
      ...hosted.flatMap((query) => [
        { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query } },
        { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] },
      ]),
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map((call) => ({
        type: 'tool_use',
        id: call.id ?? id('toolu'),
        name: call.name,
        input: call.args ?? {},
      })),
    ],
    stop_reason: isCutShort ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn',
    usage: { input_tokens: 100, output_tokens: 10 },
  }),
  events({ content, stop_reason, usage, ...head }) {
    const split = (block) => {
      if (block.type === 'text')
        return [{ text: '' }, piecesOf(block.text).map((text) => ({ type: 'text_delta', text }))]
      if (block.type === 'thinking')
        return [
          { thinking: '', signature: '' },
          [
            ...piecesOf(block.thinking).map((thinking) => ({ type: 'thinking_delta', thinking })),
            { type: 'signature_delta', signature: block.signature },
          ],
        ]
      if (!block.input) return [{}, []]
      return [
        { input: {} },
        piecesOf(argumentsOf({ args: block.input })).map((json) => ({
          type: 'input_json_delta',
          partial_json: json,
        })),
      ]
    }
    return [
      {
        type: 'message_start',
        message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      { type: 'ping' },
      ...content.flatMap((block, index) => {
        const [emptied, deltas] = split(block)
        return [
          { type: 'content_block_start', index, content_block: { ...block, ...emptied } },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ]
      }),
      {
        type: 'message_delta',
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: usage.output_tokens },
      },
      { type: 'message_stop' },
    ]
  },
}

const FORMATS = { completions: chat, responses, messages }
const written = (event) =>
  `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`

/**
 * A turn is `{ text, calls: [{ name, args, id }], thinks, hosted: [query], isCutShort }`, with these to misbehave:
 * `status`, `headers` and `body`; `cutBefore`, a number of events from the end; and `pause`, a promise that is
 * awaited before the last two events.
 */
export class ScriptedProvider {
  /** Every request that it got, unless `keeps` is off. */
  received = []
  turns = []
  /** Asked when no turn is waiting. */
  script = () => ({ text: 'Done.' })
  keeps = true
  /** By id: each item that it has made, and each response's whole history. */
  #stored = new Map()
  #server = createServer((request, response) => this.#answer(request, response))

  async start(port = 0) {
    await once(this.#server.listen(port, '127.0.0.1'), 'listening')
    this.url = `http://127.0.0.1:${this.#server.address().port}`
    return this
  }

  close() {
    this.#server.close()
    this.#server.closeAllConnections()
  }

  #problemWith(format, body) {
    const results = format.resultsIn(body)
    const unanswered = format.callsIn(body).find((call) => !results.includes(call))
    if (format === responses && body.input.some(({ isLost }) => isLost)) return 'An item was not found.'
    return unanswered === undefined ? undefined : `The call ${unanswered} has no result.`
  }

  #withStored({ input, previous_response_id: previous, ...rest }) {
    const given = typeof input === 'string' ? [{ role: 'user', content: input }] : input
    const items = given.map((item) => (item.type === 'item_reference' ? this.#stored.get(item.id) : item))
    return {
      ...rest,
      input: [
        ...(previous ? this.#stored.get(previous) : []),
        ...items.map((item) => item ?? { isLost: true }),
      ],
    }
  }

  async #answer(request, response) {
    const chunks = []
    for await (const chunk of request) chunks.push(chunk)
    const text = Buffer.concat(chunks).toString()
    const format = FORMATS[request.url.split('?')[0].split('/').at(-1)]
    const body = text ? JSON.parse(text) : undefined
    const whole = format === responses && this.keeps ? this.#withStored(body) : body
    const seen = {
      path: request.url,
      headers: request.headers,
      text,
      body,
      whole,
      closed: once(response, 'close'),
    }
    if (this.keeps) this.received.push(seen)
    const send = (status, value, headers) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(typeof value === 'string' ? value : JSON.stringify(value))
    if (!format) return send(200, { data: [] })
    const problem = this.keeps && this.#problemWith(format, whole)
    if (problem) return send(400, { error: { type: 'invalid_request_error', message: problem } })

    const turn = this.turns.shift() ?? this.script(seen)
    if (turn.status) return send(turn.status, turn.body, turn.headers)
    seen.reply = format.whole(turn)
    if (format === responses && this.keeps) {
      this.#stored.set(seen.reply.id, [...whole.input, ...seen.reply.output])
      for (const item of seen.reply.output) this.#stored.set(item.id, item)
    }
    if (!body.stream) {
      await turn.pause
      return send(200, seen.reply, turn.headers)
    }
    seen.events = format.events(seen.reply, body).map(written)
    response.writeHead(200, { 'content-type': 'text/event-stream', ...turn.headers })
    if (turn.cutBefore)
      return response.write(seen.events.slice(0, -turn.cutBefore).join(''), () => response.destroy())
    response.write(seen.events.slice(0, -2).join(''))
    await turn.pause
    response.end(seen.events.slice(-2).join(''))
  }
}
