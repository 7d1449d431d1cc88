// Each maker's streaming format, as far as a scripted model needs it. `read` takes a request apart, and `events`
// answers with one tool call, or with the text that ends a turn.

const DONE = 'Done.'
const blocksOf = (content) => (typeof content === 'string' ? [{ text: content }] : (content ?? []))
const textOf = (content) =>
  blocksOf(content)
    .map((block) => block.text ?? '')
    .join('\n')

const anthropic = {
  path: /\/v1\/messages(?:\?|$)/,
  read({ messages, tools = [] }) {
    const blocks = messages.filter(({ role }) => role === 'user').flatMap(({ content }) => blocksOf(content))
    const results = blocks.filter(({ type }) => type === 'tool_result')
    return {
      tools: tools.map(({ name }) => name),
      said: textOf(blocks),
      results: new Map(results.map((result) => [result.tool_use_id, textOf(result.content)])),
    }
  },
  events(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 }
    const [content_block, delta] = call
      ? [
          { type: 'tool_use', id, name: call.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text: DONE },
        ]
    return [
      { type: 'message_start', message: { id: `msg_${id}`, role: 'assistant', content: [], usage } },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ]
  },
}

const namesOf = (tools = []) =>
  tools.flatMap(({ name, type, tools }) => tools?.map((tool) => `${name}.${tool.name}`) ?? name ?? type)

const openai = {
  path: /\/responses$/,
  read({ input, tools }) {
    const results = input.filter(({ type }) => type?.endsWith('_output'))
    const heard = input.filter(({ role, type }) => role === 'user' || type === 'agent_message')
    return {
      tools: [tools, ...input.map((item) => item.tools)].flatMap(namesOf),
      said: heard.map(({ content }) => JSON.stringify(content)).join('\n'),
      results: new Map(results.map((result) => [result.call_id, textOf(result.output)])),
    }
  },
  events(id, call) {
    const [name, namespace] = call?.name.split('.').reverse() ?? []
    const item = !call
      ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: DONE }] }
      : typeof call.input === 'string'
        ? { type: 'custom_tool_call', call_id: id, name, namespace, input: call.input }
        : { type: 'function_call', call_id: id, name, namespace, arguments: JSON.stringify(call.input) }
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id } },
    ]
  },
}

const google = {
  path: /:streamGenerateContent/,
  read({ contents, tools = [] }) {
    const parts = contents.filter(({ role }) => role === 'user').flatMap(({ parts }) => parts)
    const results = parts.flatMap(({ functionResponse }) => functionResponse ?? [])
    return {
      tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
      said: textOf(parts),
      results: new Map(results.map(({ id, response }) => [id, response.output ?? response.error])),
    }
  },
  events(id, call) {
    const part = call ? { functionCall: { id, name: call.name, args: call.input } } : { text: DONE }
    return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }]
  },
}

export const WIRES = [anthropic, openai, google]
