import Anthropic from '@anthropic-ai/sdk'
import OpenAI from 'openai'

const SCHEMA = { type: 'object', properties: {} }

/** How an application on the official SDK keeps its history, in each format. */
export const FORMATS = {
  chat: {
    user: (content) => [{ role: 'user', content }],
    results: (results) => results.map(({ id, text }) => ({ role: 'tool', tool_call_id: id, content: text })),
    async ask({ openai, history, system, stream, names }, more, options) {
      const messages = [...(system ? [{ role: 'system', content: system }] : []), ...history]
      const tools = names.map((name) => ({ type: 'function', function: { name, parameters: SCHEMA } }))
      const body = { model: 'scripted', messages, tools, ...more }
      const { completions } = openai.chat
      const reply = await (stream
        ? completions.stream(body, options).finalChatCompletion()
        : completions.create(body, options))
      const { message, finish_reason: end } = reply.choices[0]
      const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: args } }) => ({
        id,
        name,
        args: JSON.parse(args),
      }))
      return { reply, turn: [message], text: message.content ?? '', calls, end }
    },
  },
  responses: {
    user: (content) => [{ role: 'user', content }],
    results: (results) =>
      results.map(({ id, text }) => ({ type: 'function_call_output', call_id: id, output: text })),
    async ask({ openai, history, system, stream, names }, { tools: hosted = [], ...more }, options) {
      const tools = [...names.map((name) => ({ type: 'function', name, parameters: SCHEMA })), ...hosted]
      const body = { model: 'scripted', instructions: system, input: history, tools, ...more }
      const reply = await (stream
        ? openai.responses.stream(body, options).finalResponse()
        : openai.responses.create(body, options))
      const calls = reply.output
        .filter(({ type }) => type === 'function_call')
        .map(({ call_id: id, name, arguments: args }) => ({ id, name, args: JSON.parse(args) }))
      return { reply, turn: reply.output, text: reply.output_text ?? '', calls, end: reply.status }
    },
  },
  messages: {
    user: (content) => [{ role: 'user', content }],
    results: (results) => [
      {
        role: 'user',
        content: results.map(({ id, text, isError }) => ({
          type: 'tool_result',
          tool_use_id: id,
          content: text,
          is_error: isError,
        })),
      },
    ],
    async ask({ anthropic, history, system, stream, names }, { tools: hosted = [], ...more }, options) {
      const tools = [...names.map((name) => ({ name, input_schema: SCHEMA })), ...hosted]
      const body = { model: 'scripted', max_tokens: 100, system, messages: history, tools, ...more }
      const reply = await (stream
        ? anthropic.messages.stream(body, options).finalMessage()
        : anthropic.messages.create(body, options))
      const calls = reply.content
        .filter(({ type }) => type === 'tool_use')
        .map(({ id, name, input }) => ({ id, name, args: input }))
      const text = reply.content.map((block) => block.text ?? '').join('')
      return {
        reply,
        turn: [{ role: 'assistant', content: reply.content }],
        text,
        calls,
        end: reply.stop_reason,
      }
    },
  },
}

export const WIRES = Object.keys(FORMATS).flatMap((format) => [
  { format, stream: false },
  { format, stream: true },
])

/** An application that runs whatever calls it is given, and knows nothing of Interlock. */
export class App {
  history = []
  /** The calls that it ran. */
  ran = []
  names = []
  /** By function: its result, or what makes that from the arguments. */
  results = {}
  system
  stream = false
  /** The request that its last reply named. */
  request

  constructor(scene, { format = 'chat', token, headers = {}, model = '', ...rest }) {
    Object.assign(this, rest, { token, scene })
    this.format = FORMATS[format]
    const noting = async (...given) => {
      const response = await fetch(...given)
      this.request = response.headers.get('interlock-request')
      if (this.keepsBytes) this.bytes = response.clone().text()
      return response
    }
    const options = { apiKey: token, maxRetries: 0, defaultHeaders: headers, fetch: noting }
    this.openai = new OpenAI({ ...options, baseURL: `${scene.project.url}/models/${model || 'openai'}/v1` })
    this.anthropic = new Anthropic({
      ...options,
      baseURL: `${scene.project.url}/models/${model || 'anthropic'}`,
    })
  }

  /** One request, whose reply is not yet part of the history. */
  ask(more = {}, options = {}) {
    return this.format.ask(this, more, options)
  }

  /** The bytes of the reply to one request. */
  async post() {
    this.keepsBytes = true
    await this.ask()
    return this.bytes
  }

  /** Adds a reply to the history, and runs its calls. */
  async take({ turn, calls }) {
    this.history.push(...turn)
    this.ran.push(...calls.map(({ name, args }) => ({ name, args })))
    const results = []
    for (const { id, name, args } of calls) {
      const result = this.results[name] ?? 'Done.'
      results.push({ id, text: typeof result === 'function' ? await result(args) : result })
    }
    if (results.length > 0) this.history.push(...this.format.results(results))
  }

  /** Says something, and goes on until the model, which takes these turns, calls nothing. */
  async say(words, ...turns) {
    this.scene.provider.turns.push(...turns)
    if (words !== undefined) this.history.push(...this.format.user(words))
    for (;;) {
      const answer = await this.ask(this.more)
      await this.take(answer)
      if (answer.calls.length === 0) return answer
    }
  }

  get mailed() {
    return this.ran.filter(({ name }) => name === 'send_mail').map(({ args }) => args.to)
  }
}
