import type { EventSourceMessage } from 'eventsource-parser'
import type { Json, JsonObject } from '../../../base/json.js'
import { PassedOn, ProviderFault } from '../errors.js'
import type { Ending, Relay } from '../format.js'
import type { Outlet } from '../outlet.js'
import { eventOf, objectAt, textAt } from './reading.js'
import {
  checkKnown,
  FILTERED,
  finished,
  isCall,
  isWords,
  messageOf,
  outputOf,
  type Replace,
  shownOf,
  withText,
  withTexts,
} from './responses-output.js'

const ENDS = ['response.completed', 'response.incomplete', 'response.failed']
const TEXT_EVENT = /^response\.(output_text|reasoning_text|reasoning_summary_text)\.(delta|done)$/
const FILTERED_IN_EVENT = ['.logprobs.*', '.part.logprobs.*', ...FILTERED.map((path) => `.item${path}`)]

/** Names an event's item within its round. llama.cpp sends no index. */
const placeOf = (event: JsonObject) => event.output_index ?? event.item_id ?? objectAt(event.item).id

interface Shown {
  index: number
  /** By kind and index, as far as they have been shown. */
  texts: Map<string, string>
  isDone?: boolean
}

export class ResponsesRelay implements Relay {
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
    else if (item) changes.item = withTexts(item, whole)
    if (this.outlet.isFiltering && isWords(this.#output[index] as JsonObject)) {
      const own = step === 'delta' ? '.delta' : step === 'done' ? '.text' : '.part.text'
      Object.assign(changes, this.outlet.others({ ...event, ...changes }, [own, ...FILTERED_IN_EVENT]))
    }
    if (changes.item) this.#output[index] = objectAt(changes.item)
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
      response: finished({ ...reply, id: this.#id ?? null }, this.#output, ending, this.outlet),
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
