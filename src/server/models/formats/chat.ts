import type { EventSourceMessage } from 'eventsource-parser'
import { type Json, type JsonObject, writeJson } from '../../../base/json.js'
import { PassedOn, ProviderFault, unjudged } from '../errors.js'
import type { Ending, Format, Proposed, Relay } from '../format.js'
import type { Outlet } from '../outlet.js'
import {
  definitionOf,
  eventOf,
  FREE_TEXT,
  nameAt,
  objectAt,
  objectsAt,
  partsOf,
  quoted,
  Reading,
  resent,
  signatureOf,
  textAt,
  textIn,
} from './reading.js'

const FIELDS = `audio logit_bias logprobs messages metadata modalities model moderation n parallel_tool_calls prediction
  prompt_cache_key prompt_cache_options prompt_cache_retention reasoning reasoning_effort response_format
  safety_identifier service_tier stop store stream stream_options thinking tool_choice tools user verbosity web_search_options`

/** Where providers put what the model says beside its answer. */
const THOUGHTS = ['reasoning_content', 'reasoning', 'refusal']

/** The paths in a reply or a chunk that are judged, filtered as pieces of one text, or never shown. */
const FILTERED = ['content', ...THOUGHTS, 'thinking_blocks.thinking', 'tool_calls.*']
  .flatMap((path) => [`.choices.message.${path}`, `.choices.delta.${path}`])
  .concat('.choices.logprobs.*')

/** The members of a message, or of a piece of one, that must be shown otherwise. */
function changedThoughtsIn(message: JsonObject, outlet: Outlet, isLast: boolean): JsonObject | undefined {
  if (!outlet.isFiltering) return undefined
  const changed: JsonObject = {}
  for (const field of THOUGHTS) {
    const text = textAt(message[field])
    const shown = outlet.thought(field, text, isLast || (text === '' && Boolean(message.content)))
    if (shown !== text) changed[field] = shown
  }
  if (Array.isArray(message.thinking_blocks))
    changed.thinking_blocks = message.thinking_blocks.map(objectAt).map((block) => {
      const thinking = outlet.thought('blocks', textAt(block.thinking), isLast || Boolean(block.signature))
      return thinking === textAt(block.thinking) ? block : { ...block, thinking }
    })
  return Object.keys(changed).length > 0 ? changed : undefined
}

const signaturesIn = ({ thinking_blocks: blocks }: JsonObject) =>
  objectsAt(blocks, 'thinking_blocks').map(signatureOf).filter(Boolean)
const choicesOf = (reply: JsonObject) => objectsAt(reply.choices, 'choices')
const messageOf = (reply: JsonObject) => objectAt(choicesOf(reply)[0]?.message)
const callsOf = (message: Json | undefined) => objectsAt(objectAt(message).tool_calls, 'tool_calls')

function proposedOf(written: JsonObject): Proposed {
  const { name, input, arguments: args } = objectAt(written.custom ?? written.function)
  if (written.custom && written.function) throw new ProviderFault('A call is of two kinds at once.')
  return {
    id: textAt(written.id),
    name: nameAt(name, 'name'),
    args: written.custom ? { input: nameAt(input, 'input') } : nameAt(args ?? '', 'arguments'),
    written,
  }
}

/** Only the first choice's `tool_calls` are judged, so a call anywhere else must not pass. */
function checkCallsAreFirst(choice: JsonObject, position: number, field: 'message' | 'delta'): void {
  const stray = [choice.message, choice.delta].some(
    (part) =>
      objectAt(part).function_call || (callsOf(part).length > 0 && (position > 0 || part !== choice[field])),
  )
  if (stray) throw new ProviderFault('It proposed a call outside the "tool_calls" of its first choice.')
}

function finishReasonOf({ finish_reason: reason = null }: JsonObject, { released }: Ending): Json {
  return reason === 'tool_calls' && released.length === 0 ? 'stop' : reason
}

/** OpenAI's Chat Completions. */
export const chat: Format = {
  list: 'messages',
  fields: new Set(FIELDS.split(/\s+/)),

  read(body, history) {
    const reading = new Reading(body.safety_identifier ?? body.user, body.model)
    reading.addEach(objectsAt(body.messages ?? '', 'messages'), history, (message) => {
      if (message.role === 'tool') reading.addResult(message.tool_call_id, message)
      else if (message.role !== 'assistant') reading.addMessage(message.role, message.content)
      else {
        reading.noteFetches(message.content)
        reading.items.push({
          kind: 'reply',
          text: textIn(message.content),
          calls: callsOf(message).map(proposedOf),
          hosted: Array.isArray(message.annotations) && message.annotations[0] ? ['web_search'] : undefined,
        })
      }
    })
    const tools = objectsAt(body.tools, 'tools')
    for (const { type, function: given, custom } of tools) {
      if (type !== 'function' && type !== 'custom') throw unjudged(`The tool type ${quoted(type)}`)
      const tool = objectAt(given ?? custom)
      reading.functions.push(definitionOf(tool.name, tool, given ? tool.parameters : FREE_TEXT))
    }
    if (tools.length > 0 && Number(body.n ?? 1) !== 1) throw unjudged('The field "n", beside tools,')
    const search = { name: 'web_search', args: objectAt(body.web_search_options), isUnseen: true }
    if (reading.hosted.length > 0) reading.hosted[0] = search
    else if (body.web_search_options)
      reading.hosted.push({ ...search, remove: ({ web_search_options: _, ...rest }) => rest })
    return reading
  },

  withNote(body, note) {
    const [first, ...rest] = objectsAt(body.messages, 'messages')
    if (first?.role !== 'system' && first?.role !== 'developer')
      return {
        ...body,
        messages: [{ role: 'system', content: note }, ...objectsAt(body.messages, 'messages')],
      }
    // Some models' chat templates refuse a second system message.
    const content =
      typeof first.content === 'string'
        ? `${first.content}\n\n${note}`
        : [...partsOf(first.content), { type: 'text', text: note }]
    return { ...body, messages: [{ ...first, content }, ...rest] }
  },

  withRefusals(body, reply, refusals) {
    const { annotations: _, ...message } = messageOf(reply)
    message.tool_calls = callsOf(message).map((call) => resent(proposedOf(call), chat))
    const results = refusals.map(({ id, text }) => ({ role: 'tool', tool_call_id: id, content: text }))
    return { ...body, messages: [...objectsAt(body.messages, 'messages'), message, ...results] }
  },

  refusedIn: (body, error) =>
    error.includes('thinking') ? objectsAt(body.messages, 'messages').flatMap(signaturesIn) : [],

  without: (body, dropped) => ({
    ...body,
    messages: objectsAt(body.messages, 'messages').map((message) => {
      const { thinking_blocks: _, ...rest } = message
      return signaturesIn(message).some((signature) => dropped.includes(signature)) ? rest : message
    }),
  }),

  withUsage: (body) => ({
    ...body,
    stream_options: { ...objectAt(body.stream_options), include_usage: true },
  }),

  roundOf(reply) {
    const choices = choicesOf(reply)
    if (choices.length === 0) throw new ProviderFault('Its reply has no "choices".')
    for (const [position, choice] of choices.entries()) checkCallsAreFirst(choice, position, 'message')
    return {
      calls: callsOf(messageOf(reply)).map(proposedOf),
      hosted: choices.flatMap(({ message }) => objectsAt(objectAt(message).annotations, 'annotations')),
      isCutShort: ['length', 'content_filter'].includes(textAt(choices[0]?.finish_reason)),
      usage: reply.usage,
    }
  },

  withArgs: (written, args) =>
    written.custom
      ? { ...written, custom: { ...objectAt(written.custom), ...args } }
      : { ...written, function: { ...objectAt(written.function), arguments: writeJson(args) } },

  present(reply, ending, outlet) {
    const choices = choicesOf(reply).map((choice, position) => {
      const message = { ...objectAt(choice.message) }
      const text = textIn(message.content)
      const own = position === 0 ? outlet : outlet.sibling()
      const shown = own.piece(text, true)
      Object.assign(message, changedThoughtsIn(message, own, true))
      if (shown !== text) message.content = shown
      if (position > 0) return { ...choice, message }
      if (ending.notice) message.content = shown + outlet.piece(ending.notice.text, true)
      if (ending.released.length > 0) message.tool_calls = ending.released
      else if (ending.hasWithheld) delete message.tool_calls
      return { ...choice, message, finish_reason: finishReasonOf(choice, ending) }
    })
    return outlet.others({ ...reply, choices, ...(ending.usage && { usage: ending.usage }) }, FILTERED)
  },

  relay: (outlet, body) => new ChatRelay(outlet, objectAt(body.stream_options).include_usage === true),

  errorEvent: (data) => ({ data }),
}

/** LiteLLM streams a block of thinking in pieces. The last has the signature, which fits only the whole. */
function joinedThinking(blocks: JsonObject[], pieces: JsonObject[]): JsonObject[] {
  const joined = [...blocks]
  for (const piece of pieces) {
    const last = joined.at(-1)
    if (last?.type !== 'thinking' || piece.type !== 'thinking' || last.signature) joined.push(piece)
    else joined[joined.length - 1] = { ...piece, thinking: textAt(last.thinking) + textAt(piece.thinking) }
  }
  return joined
}

/** Joins a piece of a message or of a call to what came before it. */
function merge(whole: JsonObject, piece: JsonObject): void {
  for (const [key, value] of Object.entries(piece)) {
    if (value === null || value === '' || key === '__proto__') continue
    const before = whole[key]
    if (key === 'function' || key === 'custom') {
      whole[key] ??= {}
      merge(whole[key] as JsonObject, objectAt(value))
    } else if (key === 'thinking_blocks')
      whole[key] = joinedThinking(objectsAt(before, key), objectsAt(value, key))
    else if (Array.isArray(before) && Array.isArray(value)) before.push(...value)
    else if (typeof value === 'string' && !['id', 'type', 'name', 'role'].includes(key))
      whole[key] = textAt(before) + value
    else whole[key] = Array.isArray(value) ? [...value] : value
  }
}

class ChatRelay implements Relay {
  /** The first chunk's id and model, under which later rounds go too. */
  #head: JsonObject | undefined
  #message: JsonObject = {}
  #calls: JsonObject[] = []
  #ended: JsonObject | undefined
  #counted: JsonObject | undefined
  readonly #others = new Map<number, Outlet>()

  constructor(
    private readonly outlet: Outlet,
    private readonly wantsUsage: boolean,
  ) {}

  take({ event, data }: EventSourceMessage): void {
    if (data === '[DONE]') return
    const chunk = eventOf(data)
    if (chunk.error) {
      this.outlet.send(event, data)
      throw new PassedOn()
    }
    const choices = choicesOf(chunk)
    if (chunk.usage) this.#counted = chunk
    if (choices.length === 0 && !chunk.usage) this.#send(event, chunk, data)
    if (choices.length === 0) return
    const { choices: _, usage: __, ...head } = chunk
    this.#head ??= head
    const shown = choices.flatMap((choice) => this.#shownOf(choice))
    const isSame = shown.length === choices.length && shown.every((each, at) => each === choices[at])
    // The usage goes out once, at the end, since clients add up that of all chunks.
    if (isSame && !chunk.usage && chunk.id === this.#head.id) this.#send(event, chunk, data)
    else if (shown.length > 0) this.#send(event, { ...head, id: this.#head.id ?? null, choices: shown })
  }

  /** `data` is the chunk as it came. */
  #send(event: string | undefined, chunk: JsonObject, data?: string): void {
    const { outlet } = this
    outlet.send(event, outlet.isFiltering ? outlet.others(chunk, FILTERED) : (data ?? chunk))
  }

  /** The choice itself when all of it may be shown now. */
  #shownOf(choice: JsonObject): JsonObject[] {
    const position = Number(choice.index ?? 0)
    checkCallsAreFirst(choice, position, 'delta')
    const { tool_calls: pieces, ...delta } = objectAt(choice.delta)
    const text = textIn(delta.content)
    const outlet = position === 0 ? this.outlet : (this.#others.get(position) ?? this.outlet.sibling())
    const content = outlet.piece(text, Boolean(choice.finish_reason))
    const isEnding = position === 0 && Boolean(choice.finish_reason)
    if (position === 0) merge(this.#message, delta)
    else {
      this.#others.set(position, outlet)
      if (delta.annotations) merge(this.#message, { annotations: delta.annotations })
    }
    const thoughts = changedThoughtsIn(delta, outlet, Boolean(choice.finish_reason))
    for (const piece of objectsAt(pieces, 'tool_calls')) this.#addPiece(piece)
    if (isEnding) this.#ended = choice
    if (!pieces && !isEnding && content === text && !thoughts) return [choice]
    Object.assign(delta, thoughts)
    if (content !== text) delta.content = content
    const isEmpty = !Object.values(delta).some(Boolean) && (position === 0 || !choice.finish_reason)
    return isEmpty ? [] : [{ ...choice, delta, ...(isEnding && { finish_reason: null }) }]
  }

  /** Some providers give every call one index, or none, so a new id starts a new call too. */
  #addPiece(piece: JsonObject): void {
    let call = this.#calls.findLast(({ index }) => index === piece.index)
    if (!call || (piece.id && call.id && piece.id !== call.id)) {
      call = {}
      this.#calls.push(call)
    }
    merge(call, piece)
  }

  endRound(): JsonObject | undefined {
    const calls = this.#calls.map(({ index: _, ...call }) => ({ type: 'function', ...call }))
    const message = {
      role: 'assistant',
      content: null,
      ...this.#message,
      ...(calls[0] && { tool_calls: calls }),
    }
    const reply = this.#ended && {
      choices: [{ ...this.#ended, delta: {}, message }],
      usage: this.#counted?.usage ?? null,
    }
    this.#message = {}
    this.#calls = []
    this.#ended = undefined
    return reply
  }

  finish(reply: JsonObject, ending: Ending): void {
    const { outlet } = this
    const { message: _, ...ended } = choicesOf(reply)[0] as JsonObject
    const send = (choice: JsonObject) => this.#send(undefined, { ...this.#head, choices: [choice] })
    const sendDelta = (delta: JsonObject) => send({ index: 0, delta, finish_reason: null })
    if (ending.notice) sendDelta({ content: outlet.piece(ending.notice.text, true) })
    for (const [index, call] of ending.released.entries()) sendDelta({ tool_calls: [{ index, ...call }] })
    const last = { ...ended, finish_reason: finishReasonOf(ended, ending) }
    const usage = ending.usage ?? null
    // Some providers count in their last choice's chunk, whether or not they were asked to.
    const isInChoice = this.#counted !== undefined && choicesOf(this.#counted).length > 0
    this.#send(undefined, { ...this.#head, choices: [last], ...(isInChoice && { usage }) })
    if (this.#counted && !isInChoice && this.wantsUsage)
      this.#send(undefined, { ...this.#counted, id: this.#head?.id ?? null, usage })
    outlet.send(undefined, '[DONE]')
  }
}
