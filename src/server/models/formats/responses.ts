import type { EventSourceMessage } from 'eventsource-parser'
import { type Json, type JsonObject, writeJson } from '../../../base/json.js'
import type { Refusal, Reply } from '../../../monitor/door.js'
import { PassedOn, ProviderFault, unjudged } from '../errors.js'
import type { Ending, Format, Proposed, Relay } from '../format.js'
import type { Outlet } from '../outlet.js'
import {
  definitionOf,
  eventOf,
  FREE_TEXT,
  isSummary,
  nameAt,
  objectAt,
  objectsAt,
  quoted,
  Reading,
  resent,
  settingsOf,
  textAt,
  textIn,
  without,
  workIdOf,
} from './reading.js'

const FIELDS = `access_programs client_metadata context_management image include input instructions metadata model moderation
  parallel_tool_calls previous_response_id prompt_cache_key prompt_cache_options prompt_cache_retention reasoning
  safety_identifier service_tier storage_routing store stream stream_options text tool_choice tools truncation user`
const CALLS = ['function_call', 'custom_tool_call']
const HOSTED_TOOL = /^(?:web_search|file_search|code_interpreter|image_generation|mcp)(?=_preview|_\d|$)/
const HOSTED_ITEM = /^(?:(?:web_search|file_search|code_interpreter|image_generation)_call$|mcp_)/
/** The model's own items, but for messages and calls. */
const THOUGHTS = ['reasoning', 'reasoning_deadline', 'current_time_reminder', 'compaction']
const ENDS = ['response.completed', 'response.incomplete', 'response.failed']

const isCall = ({ type }: JsonObject) => CALLS.includes(type as string)
const isHosted = ({ type }: JsonObject) => HOSTED_ITEM.test(textAt(type))
const outputOf = (reply: JsonObject) => objectsAt(reply.output, 'output')
const inputOf = ({ input }: JsonObject): JsonObject[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : objectsAt(input, 'input')
const inSpace = (space: Json | undefined, name: Json | undefined) =>
  `${space ? `${space}__` : ''}${nameAt(name, 'name')}`

function checkKnown(item: JsonObject): JsonObject {
  if (item.type === 'message' || isCall(item) || isHosted(item) || THOUGHTS.includes(textAt(item.type)))
    return item
  throw new ProviderFault(`It sent an item of the type ${quoted(item.type)}, which Interlock cannot judge.`)
}

function proposedOf(written: JsonObject): Proposed {
  const isCustom = written.type === 'custom_tool_call'
  return {
    id: textAt(written.call_id),
    name: inSpace(written.namespace, written.name),
    args: isCustom ? { input: nameAt(written.input, 'input') } : nameAt(written.arguments ?? '', 'arguments'),
    written,
  }
}

function readItem(reading: Reading, item: JsonObject): void {
  // A summary is sealed, and may be another conversation's, whatever stands beside it.
  if (isSummary(item)) reading.items.push({ kind: 'attachment', text: '', source: writeJson(item) })
  const type = item.type ?? (item.role ? 'message' : 'item_reference')
  if (type === 'message' && item.role !== 'assistant') reading.addMessage(item.role, item.content)
  else if (type === 'function_call_output' || type === 'custom_tool_call_output')
    reading.addResult(item.call_id, item)
  else if (
    type === 'message' ||
    type === 'item_reference' ||
    isCall(item) ||
    isHosted(item) ||
    isSummary(item)
  ) {
    // One turn of the model is several items in a row.
    const last = reading.items.at(-1)
    const reply: Reply = last?.kind === 'reply' ? last : { kind: 'reply', text: '', calls: [] }
    if (reply !== last) reading.items.push(reply)
    reading.noteFetches(item.content)
    if (type === 'message') reply.text += textIn(item.content)
    else if (isHosted(item)) {
      reply.work ??= workIdOf(item)
      reply.hosted ??= []
      reply.hosted.push(
        item.server_label ? `mcp_${textAt(item.server_label)}` : textAt(type).replace(/_call$/, ''),
      )
    } else if (isSummary(item)) reply.work = workIdOf(item)
    else if (isCall(item)) reply.calls.push(proposedOf(item))
    else reply.references = [...(reply.references ?? []), nameAt(item.id, 'id')]
  } else if (!THOUGHTS.includes(textAt(type))) throw unjudged(`The item ${quoted(type)}`)
}

function readTool(reading: Reading, tool: JsonObject, space?: Json): void {
  const { type } = tool
  const [hosted] = HOSTED_TOOL.exec(textAt(type)) ?? []
  if (type === 'function' || type === 'custom')
    reading.functions.push(
      definitionOf(inSpace(space, tool.name), tool, type === 'function' ? tool.parameters : FREE_TEXT),
    )
  else if (type === 'namespace' && !space)
    for (const member of objectsAt(tool.tools, 'tools')) readTool(reading, member, nameAt(tool.name, 'name'))
  else if (hosted && !space)
    reading.hosted.push({
      name: hosted === 'mcp' ? `mcp_${nameAt(tool.server_label, 'server_label')}` : hosted,
      args: settingsOf(tool),
      remove: (body) =>
        without(body, 'tools', (each) => each.type === type && each.server_label === tool.server_label),
    })
  else throw unjudged(`The tool type ${quoted(type)}`, 'Declare it as a function.')
}

const resultsOf = (refusals: readonly Refusal[]) =>
  refusals.map(({ id, text, kind = 'function_call' }) => ({
    type: `${kind}_output`,
    call_id: id,
    output: text,
  }))

const messageOf = ({ id, text }: { id: string; text: string }) => ({
  id,
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [] }],
})

/** The kinds of part that applications show, by the names that their events have. */
const SHOWN: Record<string, string> = {
  output_text: 'output_text',
  reasoning_text: 'reasoning_text',
  summary_text: 'reasoning_summary_text',
}
const TEXT_EVENT = /^response\.(output_text|reasoning_text|reasoning_summary_text)\.(delta|done)$/

const shownOf = (outlet: Outlet, kind: string, text: string, isLast: boolean) =>
  kind === 'output_text' ? outlet.piece(text, isLast) : outlet.thought(kind, text, isLast)

type Replace = (text: string, kind: string, at: number) => string

function withText(part: JsonObject, at: number, replace: Replace): JsonObject {
  const type = textAt(part.type)
  return Object.hasOwn(SHOWN, type) && part.text
    ? { ...part, text: replace(textAt(part.text), SHOWN[type] as string, at) }
    : part
}

/** The item, with each of its texts replaced. */
function withTexts(item: JsonObject, replace: Replace): JsonObject {
  if (item.type !== 'message' && item.type !== 'reasoning') return item
  const shown = { ...item }
  // LiteLLM writes reasoning as output text, which must not count as what the model said.
  const own: Replace = (text, kind, at) =>
    replace(text, item.type === 'reasoning' && kind === 'output_text' ? 'reasoning_text' : kind, at)
  for (const field of ['summary', 'content'])
    if (item[field]) shown[field] = objectsAt(item[field], field).map((part, at) => withText(part, at, own))
  return shown
}

function finished({ output_text: _, ...reply }: JsonObject, output: JsonObject[], { usage }: Ending) {
  return { ...reply, output, ...(usage && { usage }) }
}

/** OpenAI's Responses. */
export const responses: Format = {
  list: 'input',
  fields: new Set(FIELDS.split(/\s+/)),

  read(body, history) {
    const reading = new Reading(body.safety_identifier ?? body.user, body.model)
    if (body.previous_response_id)
      reading.previous = nameAt(body.previous_response_id, 'previous_response_id')
    reading.addMessage('system', body.instructions)
    reading.addEach(inputOf(body), history, (item) => readItem(reading, item))
    for (const tool of objectsAt(body.tools, 'tools')) readTool(reading, tool)
    return reading
  },

  withNote: (body, note) => ({ ...body, instructions: `${textIn(body.instructions)}\n\n${note}`.trim() }),

  withRefusals(body, reply, refusals) {
    const output = outputOf(reply).map((item) => (isCall(item) ? resent(proposedOf(item), responses) : item))
    // Where nothing is stored, reasoning can be sent back only if it came encrypted.
    const isLost = (item: JsonObject) =>
      body.store === false && item.type === 'reasoning' && !item.encrypted_content
    const turn = output.some(isLost)
      ? output.filter((item) => !isLost(item)).map(({ id: _, ...item }) => item)
      : output
    return { ...body, input: [...inputOf(body), ...turn, ...resultsOf(refusals)] }
  },

  without(body, dropped) {
    let isOrphan = false
    const input = inputOf(body).flatMap((item) => {
      const { id, ...unnamed } = item
      const isDropped = dropped.includes(textAt(id))
      isOrphan = isDropped || (isOrphan && (isCall(item) || item.role === 'assistant'))
      // The provider asks for the reasoning of any item that it knows by its id.
      return isDropped ? [] : [isOrphan ? unnamed : item]
    })
    return { ...body, input }
  },

  following: (body, response, refusals) => ({
    ...body,
    previous_response_id: response,
    ...(refusals[0] && { input: [...resultsOf(refusals), ...inputOf(body)] }),
  }),

  roundOf(reply) {
    if (!Array.isArray(reply.output)) throw new ProviderFault('Its reply has no "output".')
    const output = outputOf(reply).map(checkKnown)
    return {
      calls: output.filter(isCall).map(proposedOf),
      hosted: output.filter(isHosted),
      summary: output.find(isSummary),
      isCutShort: (reply.status ?? 'completed') !== 'completed',
      usage: reply.usage,
      ids: [reply, ...output].map(({ id }) => textAt(id)).filter(Boolean),
      reasoning: output.filter(({ type }) => type === 'reasoning').map(({ id }) => textAt(id)),
    }
  },

  withArgs: (written, args) =>
    written.type === 'custom_tool_call'
      ? { ...written, ...args }
      : { ...written, arguments: writeJson(args) },

  present(reply, ending, outlet) {
    const own = outputOf(reply).filter((item) => !isCall(item))
    if (ending.notice) own.push(messageOf(ending.notice))
    const shown = own.map((item) => withTexts(item, (text, kind) => shownOf(outlet, kind, text, true)))
    return finished(reply, [...shown, ...ending.released], ending)
  },

  relay: (outlet) => new ResponsesRelay(outlet),

  errorEvent: (body) => ({
    event: 'error',
    // The specification puts the error's fields in the event, and the SDKs look for them under "error".
    data: { ...objectAt(body.error), ...body, type: 'error', sequence_number: 0 },
  }),
}

/** Names an event's item within its round. llama.cpp sends no index. */
const placeOf = (event: JsonObject) => event.output_index ?? event.item_id ?? objectAt(event.item).id

interface Shown {
  index: number
  /** By kind and index, as far as they have been shown. */
  texts: Map<string, string>
  isDone?: boolean
}

class ResponsesRelay implements Relay {
  #sequence: number | undefined
  #isLaterRound = false
  /** A stream keeps its first round's id. A request that follows that id is sent after the last round's. */
  #id: Json | undefined
  readonly #output: JsonObject[] = []
  /** By their places in the round. A call has no entry, as it is kept back. */
  #shown = new Map<Json | undefined, Shown>()
  #done: JsonObject[] = []
  #end: JsonObject | undefined
  #endType = ''

  constructor(private readonly outlet: Outlet) {}

  take({ data }: EventSourceMessage): void {
    if (data === '[DONE]') return
    const event = eventOf(data)
    const type = textAt(event.type)
    this.#sequence ??= Number(event.sequence_number ?? 0)
    this.#id ??= objectAt(event.response).id
    if (type === 'error' || (!type && event.error)) {
      this.#send(event, data)
      throw new PassedOn()
    }
    if (ENDS.includes(type)) this.#takeEnd(type, objectAt(event.response))
    else if (event.item || placeOf(event) !== undefined) this.#takePart(type, event, data)
    else if (/_(?:arguments|input|text)\./.test(type))
      throw new ProviderFault('An event of its stream names no item.')
    else if (!event.response) this.#send(event, data)
    else if (!this.#isLaterRound)
      this.#send({ ...event, response: { ...objectAt(event.response), output: [] } })
  }

  #takeEnd(type: string, response: JsonObject): void {
    this.#end = response
    this.#endType = type
    // LiteLLM ends under another id than it began with, and only that one can be followed.
    if (!this.#isLaterRound) this.#id = response.id ?? this.#id
    // Ollama never ends a message that a call follows. The reply is recognised by its text, so the message must have it.
    for (const [key = null, { index, texts, isDone }] of this.#shown) {
      const text = texts.get('output_text0')
      if (isDone || text === undefined) continue
      const item = messageOf({ id: textAt(this.#output[index]?.id), text })
      this.#takeOwn('output_text.done', { output_index: key, item_id: item.id, content_index: 0, text })
      this.#takeOwn('output_item.done', { output_index: key, item })
    }
  }

  /** Takes an event that the provider has left out. */
  #takeOwn(name: string, rest: JsonObject): void {
    const type = `response.${name}`
    this.#takePart(type, { type, ...rest })
  }

  #takePart(type: string, event: JsonObject, data?: string): void {
    const item = event.item === undefined ? undefined : checkKnown(objectAt(event.item))
    if (item && type === 'response.output_item.done') this.#done.push(item)
    if (item && isCall(item)) return
    const key = placeOf(event)
    const isNew = (kind: Json | undefined) => this.#output[this.#shown.get(key)?.index ?? -1]?.type !== kind
    // LiteLLM announces only its first item, and gives a message the index of the reasoning before it.
    if (type === 'response.output_text.delta' && isNew('message')) {
      const begun = {
        ...messageOf({ id: textAt(event.item_id), text: '' }),
        status: 'in_progress',
        content: [],
      }
      this.#takeOwn('output_item.added', { output_index: key ?? null, item: begun })
    }
    if (item && isNew(item.type))
      this.#shown.set(key, { index: this.#output.push(item) - 1, texts: new Map() })
    const shown = this.#shown.get(key)
    if (!shown || /function_call|custom_tool_call/.test(type)) return

    shown.isDone ||= type === 'response.output_item.done'
    const { index, texts } = shown
    const at = Number(event.content_index ?? event.summary_index ?? 0)
    const changes: JsonObject = index === event.output_index ? {} : { output_index: index }
    const show = (piece: string, kind: string, position: number, isLast: boolean) => {
      const delta = shownOf(this.outlet, kind, piece, isLast)
      texts.set(kind + position, (texts.get(kind + position) ?? '') + delta)
      return delta
    }
    // An event that repeats a text gets what was shown of it, and whatever is still to be shown.
    const whole: Replace = (text, kind, position) => {
      const before = texts.get(kind + position)
      return (before ?? '') + show(before === undefined ? text : '', kind, position, true)
    }
    const [, kind = '', step] = TEXT_EVENT.exec(type) ?? []
    if (step === 'delta') {
      const delta = show(textAt(event.delta), kind, at, false)
      if (delta !== event.delta) changes.delta = delta
    } else if (step === 'done') {
      const { text, logprobs, ...place } = event
      const delta = texts.has(kind + at) ? show('', kind, at, true) : ''
      if (delta)
        this.#send({
          ...place,
          ...changes,
          type: `response.${kind}.delta`,
          delta,
          ...(logprobs && { logprobs: [] }),
        })
      changes.text = whole(textAt(text), kind, at)
    } else if (objectAt(event.part).text) changes.part = withText(objectAt(event.part), at, whole)
    else if (item) changes.item = this.#output[index] = withTexts(item, whole)
    if (Object.keys(changes).length > 0) this.#send({ ...event, ...changes })
    else this.#send(event, data)
  }

  /** `data` is the event as it came, which serves while its number is still right. */
  #send(event: JsonObject, data?: string): void {
    const number = this.#sequence ?? 0
    this.#sequence = number + 1
    const isRight = data !== undefined && (event.sequence_number ?? number) === number
    this.outlet.send(textAt(event.type), isRight ? data : { ...event, sequence_number: number })
  }

  endRound(): JsonObject | undefined {
    const [end, done] = [this.#end, this.#done]
    this.#isLaterRound = true
    this.#shown = new Map()
    this.#done = []
    this.#end = undefined
    // Some providers leave the output out of their last event.
    return end && (outputOf(end).length > 0 ? end : { ...end, output: done })
  }

  finish(reply: JsonObject, ending: Ending): void {
    if (ending.notice) this.#sendNotice(ending.notice.id, this.outlet.piece(ending.notice.text, true))
    for (const call of ending.released) {
      const [field, type] =
        call.type === 'function_call'
          ? ['arguments', 'response.function_call_arguments']
          : ['input', 'response.custom_tool_call_input']
      const text = textAt(call[field])
      this.#sendItem(call, { [field]: '' }, [
        { type: `${type}.delta`, delta: text },
        { type: `${type}.done`, name: textAt(call.name), [field]: text },
      ])
    }
    this.#send({
      type: this.#endType,
      response: finished({ ...reply, id: this.#id ?? null }, this.#output, ending),
    })
  }

  #sendNotice(id: string, text: string): void {
    const part = { type: 'output_text', text, annotations: [] }
    const events: JsonObject[] = [
      { type: 'response.content_part.added', part: { ...part, text: '' } },
      { type: 'response.output_text.delta', delta: text, logprobs: [] },
      { type: 'response.output_text.done', text, logprobs: [] },
      { type: 'response.content_part.done', part },
    ]
    this.#sendItem(
      messageOf({ id, text }),
      { content: [] },
      events.map((event) => ({ ...event, content_index: 0 })),
    )
  }

  #sendItem(item: JsonObject, emptied: JsonObject, events: JsonObject[]): void {
    const place = { output_index: this.#output.push(item) - 1 }
    this.#send({
      type: 'response.output_item.added',
      ...place,
      item: { ...item, ...emptied, status: 'in_progress' },
    })
    for (const event of events) this.#send({ ...event, ...place, item_id: item.id ?? item.call_id ?? null })
    this.#send({ type: 'response.output_item.done', ...place, item })
  }
}
