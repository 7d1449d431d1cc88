import type { EventSourceMessage } from 'eventsource-parser'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../../base/json.js'
import { parseJson } from '../../../base/parse-json.js'
import { PassedOn, ProviderFault, Recoverable } from '../errors.js'
import type { Ending, Format, Hosted, Proposed, Relay } from '../format.js'
import type { Outlet } from '../outlet.js'
import {
  definitionOf,
  eventOf,
  isSummary,
  nameAt,
  objectAt,
  objectsAt,
  partsOf,
  Reading,
  settingsOf,
  signatureOf,
  textAt,
  textIn,
  without,
  workIdOf,
} from './reading.js'

const FIELDS = `billing_policy cache_control compaction container context_management diagnostics fallback_credit_token
  inference_geo mcp_servers messages metadata model output_config output_format service_tier speed stop_sequences
  stream system thinking thread tool_choice tools`
/** Tools whose schema the provider defines, and which the application runs. */
const RUN_BY_APPLICATION = /^(?:custom$|(?:bash|text_editor|computer|memory|browser)_(?:toolset_)?\d)/
/** Blocks that are the model's own. Any other is the work of a hosted tool. */
const OWN_BLOCKS = ['text', 'thinking', 'redacted_thinking', 'tool_use', 'compaction', 'fallback']
/** Blocks that applications show. Each has its text in a member of the same name. */
const SHOWN = ['text', 'thinking']

const shownOf = (outlet: Outlet, type: string, text: string, isLast: boolean) =>
  type === 'text' ? outlet.piece(text, isLast) : outlet.thought(type, text, isLast)

const isCall = ({ type }: JsonObject) => type === 'tool_use'
const isHosted = ({ type }: JsonObject) => !OWN_BLOCKS.includes(textAt(type))
const blocksOf = (reply: JsonObject) => objectsAt(reply.content, 'content')

/** The hosted tool that a block is the work of. Code execution has several, such as `bash_code_execution`. */
function hostedNameOf({ type, name, server_name: server }: JsonObject): string {
  if (server) return `mcp_${textAt(server)}`
  return textAt(name ?? type)
    .replace(/_tool_result$/, '')
    .replace(/^\w+_(?=code_execution$)/, '')
}

function proposedOf(written: JsonObject): Proposed {
  const { id, name, toolset_name: toolset, input } = written
  return {
    id: textAt(id),
    name: `${toolset ? `${toolset}_` : ''}${nameAt(name, 'name')}`,
    args: isJsonObject(input) ? input : writeJson(input),
    written,
  }
}

function stopReasonOf({ stop_reason: reason = null }: JsonObject, { released }: Ending): Json {
  return reason === 'tool_use' && released.length === 0 ? 'end_turn' : reason
}

function serverOf(server: JsonObject): Hosted {
  const isItsToolset = (tool: JsonObject) => tool.mcp_server_name === server.name
  return {
    name: `mcp_${nameAt(server.name, 'name')}`,
    args: settingsOf(server),
    remove: (body) =>
      without(
        without(body, 'mcp_servers', ({ name }) => name === server.name),
        'tools',
        isItsToolset,
      ),
  }
}

/** Anthropic's Messages. */
export const messages: Format = {
  list: 'messages',
  fields: new Set(FIELDS.split(/\s+/)),

  read(body, history) {
    // A thread's instructions and tools are fixed when it is made, so no hosted tool could be taken out of it later.
    if (body.thread && objectAt(body.thread).type !== 'create')
      throw new Recoverable('A "thread" is not kept. Send the history itself.', {
        error_code: 'thread_not_found',
      })
    const reading = new Reading(objectAt(body.metadata).user_id, body.model)
    reading.addMessage('system', body.system)
    reading.addEach(objectsAt(body.messages ?? '', 'messages'), history, ({ role, content }) => {
      if (role === 'assistant') {
        const calls = partsOf(content).filter(isCall).map(proposedOf)
        const work = partsOf(content).find(isSummary) ?? partsOf(content).find(isHosted)
        reading.items.push({
          kind: 'reply',
          text: textIn(content),
          calls,
          work: work && workIdOf(work),
          hosted: work && partsOf(content).filter(isHosted).map(hostedNameOf),
        })
      } else {
        const said: JsonObject[] = []
        for (const block of partsOf(content)) {
          if (block.type === 'tool_result') reading.addResult(block.tool_use_id, block)
          else said.push(block)
        }
        if (said.length > 0) reading.addMessage(role, said)
      }
    })
    for (const tool of objectsAt(body.tools, 'tools')) {
      const type = nameAt(tool.type ?? 'custom', 'type')
      if (RUN_BY_APPLICATION.test(type)) {
        if (tool.name) reading.functions.push(definitionOf(tool.name, tool, tool.input_schema))
      } else if (type !== 'mcp_toolset')
        reading.hosted.push({
          name: type.replace(/_\d{8}$/, ''),
          args: settingsOf(tool),
          remove: (given) => without(given, 'tools', (each) => each.type === type),
        })
    }
    reading.hosted.push(...objectsAt(body.mcp_servers, 'mcp_servers').map(serverOf))
    if (body.container) reading.fetches ??= 'container'
    return reading
  },

  unthreaded: ({ thread: _, ...body }) => body,

  refusedIn(body, error) {
    if (!error.includes('thinking')) return []
    const blocks = objectsAt(body.messages, 'messages').flatMap(({ content }) => partsOf(content))
    return blocks.map(signatureOf).filter(Boolean)
  },

  withNote: (body, note) => ({
    ...body,
    system: [...partsOf(body.system || []), { type: 'text', text: note }],
  }),

  withRefusals(body, reply, refusals) {
    const content = blocksOf(reply)
      .filter(({ type, text }) => type !== 'text' || textAt(text).trim())
      .map((block) => (isCall(block) ? { ...block, input: objectAt(block.input) } : block))
    const results = refusals.map(({ id, text }) => ({
      type: 'tool_result',
      tool_use_id: id,
      content: text,
      is_error: true,
    }))
    const turns = [
      { role: 'assistant', content },
      { role: 'user', content: results },
    ]
    return { ...body, messages: [...objectsAt(body.messages, 'messages'), ...turns] }
  },

  without: (body, dropped) => ({
    ...body,
    messages: objectsAt(body.messages, 'messages').map((message) => {
      if (message.role !== 'assistant' || !Array.isArray(message.content)) return message
      const blocks = blocksOf(message)
      const kept = blocks.filter((block) => !dropped.includes(signatureOf(block)))
      // A turn that calls a tool must begin with thinking, so the last round's is moved before the earlier text.
      const first = kept.find(signatureOf)
      if (kept.length === blocks.length || kept.length === 0) return message
      return { ...message, content: first ? [first, ...kept.filter((block) => block !== first)] : kept }
    }),
  }),

  roundOf(reply) {
    // Ollama writes an empty list as null.
    if (reply.content === undefined) throw new ProviderFault('Its reply has no "content".')
    const blocks = blocksOf(reply)
    return {
      calls: blocks.filter(isCall).map(proposedOf),
      hosted: blocks.filter(isHosted),
      summary: blocks.find(isSummary),
      isCutShort: ['max_tokens', 'refusal', 'model_context_window_exceeded'].includes(
        textAt(reply.stop_reason),
      ),
      usage: reply.usage,
      reasoning: blocks.map(signatureOf).filter(Boolean),
    }
  },

  withArgs: (written, input) => ({ ...written, input }),

  present(reply, ending, outlet) {
    const own = blocksOf(reply).filter((block) => !isCall(block))
    if (ending.notice) own.push({ type: 'text', text: ending.notice.text })
    const content = own.map((block) => {
      const type = textAt(block.type)
      return SHOWN.includes(type)
        ? { ...block, [type]: shownOf(outlet, type, textAt(block[type]), true) }
        : block
    })
    return {
      ...reply,
      content: [...content, ...ending.released],
      stop_reason: stopReasonOf(reply, ending),
      ...(ending.usage && { usage: ending.usage }),
    }
  },

  relay: (outlet) => new MessagesRelay(outlet),

  errorEvent: (data) => ({ event: 'error', data }),
}

interface Block {
  whole: JsonObject
  json: string
  /** Its index for the application; absent for a call, which is kept back. */
  shownAt?: number
}

class MessagesRelay implements Relay {
  #rounds = 0
  #shownBlocks = 0
  #message: JsonObject = {}
  #blocks = new Map<Json | undefined, Block>()
  #lastDelta: JsonObject = {}
  #isStopped = false

  constructor(private readonly outlet: Outlet) {}

  take({ event, data }: EventSourceMessage): void {
    const given = eventOf(data)
    const type = textAt(given.type)
    if (type.startsWith('content_block_')) this.#takePart(type, given, data)
    else if (type === 'message_start') {
      this.#message = objectAt(given.message)
      const early = blocksOf(this.#message)
      if (this.#rounds++ === 0)
        this.outlet.send(event, early[0] ? { ...given, message: { ...this.#message, content: [] } } : data)
      for (const [at, block] of early.entries())
        for (const part of ['content_block_start', 'content_block_stop'])
          this.#takePart(part, { type: part, index: -1 - at, content_block: block }, '')
      // A reply that resumes a hosted tool can come whole in this event.
      if (this.#message.stop_reason)
        this.#lastDelta = {
          type: 'message_delta',
          delta: { stop_reason: this.#message.stop_reason },
          usage: {},
        }
    } else if (type === 'message_delta') this.#lastDelta = given
    else if (type === 'message_stop') this.#isStopped = true
    else this.outlet.send(event, data)
    if (type === 'error') throw new PassedOn()
  }

  #takePart(type: string, given: JsonObject, data: string): void {
    if (type === 'content_block_start') {
      const whole = { ...objectAt(given.content_block) }
      this.#blocks.set(given.index, {
        whole,
        json: '',
        shownAt: isCall(whole) ? undefined : this.#shownBlocks++,
      })
    }
    const block = this.#blocks.get(given.index)
    if (!block) throw new ProviderFault('Its stream goes on with a block that it never began.')
    const { whole, shownAt: index } = block
    const { type: _, partial_json: json, citation, ...pieces } = objectAt(given.delta)
    block.json += textAt(json)
    if (citation) whole.citations = [...objectsAt(whole.citations, 'citations'), citation]
    for (const [key, piece] of Object.entries(pieces))
      if (typeof piece === 'string') whole[key] = textAt(whole[key]) + piece
    if (index === undefined) return

    const field = type === 'content_block_start' ? 'content_block' : 'delta'
    const kind = textAt(whole.type)
    const text = textAt(objectAt(given[field])[kind])
    const isStop =
      type === 'content_block_stop' || (field === 'delta' && pieces.signature !== undefined && text === '')
    const shown = SHOWN.includes(kind) ? shownOf(this.outlet, kind, text, isStop) : text
    if (isStop && shown) {
      const rest = { type: 'content_block_delta', index, delta: { type: `${kind}_delta`, [kind]: shown } }
      this.outlet.send(rest.type, rest)
    }
    if (isStop || shown === text) this.outlet.send(type, index === given.index ? data : { ...given, index })
    else this.outlet.send(type, { ...given, index, [field]: { ...objectAt(given[field]), [kind]: shown } })
  }

  endRound(): JsonObject | undefined {
    const content = [...this.#blocks.values()].map(({ whole, json }) =>
      json.trim() ? { ...whole, input: inputOf(json) } : whole,
    )
    const counted = Object.entries(objectAt(this.#lastDelta.usage)).filter(([, count]) => count !== null)
    const usage = { ...objectAt(this.#message.usage), ...Object.fromEntries(counted) }
    const reply = { ...this.#message, ...objectAt(this.#lastDelta.delta), content, usage }
    const isWhole = this.#isStopped
    this.#blocks = new Map()
    this.#isStopped = false
    return isWhole ? reply : undefined
  }

  finish(reply: JsonObject, ending: Ending): void {
    const { outlet } = this
    const send = (type: string, rest: JsonObject) => outlet.send(type, { type, ...rest })
    const sendBlock = (start: JsonObject, delta: JsonObject) => {
      const index = this.#shownBlocks++
      send('content_block_start', { index, content_block: start })
      send('content_block_delta', { index, delta })
      send('content_block_stop', { index })
    }
    const text = outlet.piece(ending.notice?.text ?? '', true)
    if (text) sendBlock({ type: 'text', text: '' }, { type: 'text_delta', text })
    for (const call of ending.released)
      sendBlock({ ...call, input: {} }, { type: 'input_json_delta', partial_json: writeJson(call.input) })
    send('message_delta', {
      ...this.#lastDelta,
      delta: { ...objectAt(this.#lastDelta.delta), stop_reason: stopReasonOf(reply, ending) },
      ...(this.#rounds > 1 && { usage: ending.usage ?? {} }),
    })
    send('message_stop', {})
  }
}

/** What is not JSON stays text, and is refused as arguments that are no object. */
function inputOf(json: string): Json {
  try {
    return parseJson(json)
  } catch {
    return json
  }
}
