import { InterlockError } from '../../../base/errors.js'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../../base/json.js'
import { parseJson } from '../../../base/parse-json.js'
import type { ToolDefinition } from '../../../contracts/contract.js'
import { isMarked, saysError } from '../../../history/values/recent-texts.js'
import { argumentsOf, type Item, type Result } from '../../../monitor/door.js'
import { ProviderFault, unjudged } from '../errors.js'
import type { Asked, Format, Proposed } from '../format.js'
import type { History } from '../histories.js'

// What the three formats have in common.

const TEXT_PARTS = ['text', 'input_text', 'output_text']
const CREDENTIALS = ['authorization', 'authorization_token', 'headers']
/** Models that search the web on every request. */
const SEARCHES = /-search\b|:online\b|(?:^|\/)(?:sonar|compound)/i
const SIGNATURE_CHARS = 48
const NONE: JsonObject[] = []

export const objectAt = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {})
export const textAt = (value: Json | undefined): string => (typeof value === 'string' ? value : '')
export const quoted = (value: Json | undefined): string => writeJson(value).slice(0, 80)

export const resultFieldOf = ({ type }: JsonObject) =>
  textAt(type).endsWith('_output') ? 'output' : 'content'

export const isSummary = ({ type }: JsonObject) => type === 'compaction'

/** Names a block of thinking. Any other block has no name. */
export const signatureOf = ({ type, signature, data }: JsonObject) =>
  textAt(type === 'thinking' ? signature : type === 'redacted_thinking' && data).slice(-SIGNATURE_CHARS)

/** Names a provider's summary, or a piece of a hosted tool's work. */
export const workIdOf = ({ type, id, tool_use_id: call, content, encrypted_content: sealed }: JsonObject) =>
  `${type} ${textAt(id ?? call ?? content ?? sealed)}`

export function objectsAt(value: Json | undefined, field: string): JsonObject[] {
  if (value === undefined || value === null) return NONE
  if (Array.isArray(value) && value.every(isJsonObject)) return value
  throw new InterlockError('invalid', `"${field}" must be a list of objects.`)
}

export function nameAt(value: Json | undefined, field: string): string {
  if (typeof value === 'string') return value
  throw new InterlockError('invalid', `"${field}" must be a string.`)
}

export const partsOf = (content: Json | undefined): JsonObject[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : objectsAt(content, 'content')

export const isText = ({ type }: JsonObject): boolean => TEXT_PARTS.includes(type as string)

export function textIn(content: Json | undefined): string {
  if (typeof content === 'string') return content
  return partsOf(content).reduce((text, part) => (isText(part) ? text + textAt(part.text) : text), '')
}

export function definitionOf(name: Json | undefined, { description }: JsonObject, schema: Json | undefined) {
  const inputSchema = isJsonObject(schema) ? schema : { type: 'object' }
  return { name: nameAt(name, 'name'), description: textAt(description), inputSchema } as ToolDefinition
}

/** A custom tool takes free text, which contracts know as the argument `input`. */
export const FREE_TEXT = { type: 'object', properties: { input: { type: 'string' } } }

export const settingsOf = (tool: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(tool).filter(([key]) => key !== 'type' && !CREDENTIALS.includes(key)))

/** The body without the entries of one list. A list that is left empty goes, with the choice among its tools. */
export function without(body: JsonObject, field: string, isGone: (entry: JsonObject) => boolean): JsonObject {
  const { [field]: entries, ...rest } = body
  const kept = objectsAt(entries, field).filter((entry) => !isGone(entry))
  if (kept.length > 0) return { ...body, [field]: kept }
  if (field === 'tools') delete rest.tool_choice
  return rest
}

/** A refused call, for the next round. llama.cpp, Ollama and LiteLLM refuse a history with arguments that are not JSON. */
export const resent = ({ args, written }: Proposed, format: Format): JsonObject =>
  args && argumentsOf(args) ? written : format.withArgs(written, {})

/** Gathers what a request asks, part by part. */
export class Reading implements Asked {
  items: Item[] = []
  readonly functions: Asked['functions'] = []
  readonly hosted: Asked['hosted'] = []
  memo?: Asked['memo']
  previous?: string
  fetches?: string

  constructor(
    readonly endUser?: Json,
    model?: Json,
  ) {
    if (SEARCHES.test(textAt(model))) this.hosted.push({ name: 'web_search', args: {}, isUnseen: true })
  }

  /** Reads each message that the conversation's last request did not have too. */
  addEach(
    messages: readonly JsonObject[],
    history: History | undefined,
    add: (message: JsonObject) => void,
  ): void {
    const start = this.items.length
    const read = history?.read
    if (read) this.items = this.items.concat(read.items)
    this.fetches ??= read?.fetches
    let settled = { count: read?.count ?? 0, end: this.items.length, fetches: this.fetches }
    for (let count = settled.count; count < messages.length; ) {
      add(messages[count++] as JsonObject)
      // The next message may still add to a reply.
      if (history && count <= history.settled && this.items.at(-1)?.kind !== 'reply')
        settled = { count, end: this.items.length, fetches: this.fetches }
    }
    if (!history) return
    history.read = {
      count: settled.count,
      items: this.items.slice(start, settled.end),
      fetches: settled.fetches,
    }
    history.memo.settled = settled.end
    this.memo = history.memo
  }

  /** A message in any role but the model's or a tool's. */
  addMessage(role: Json | undefined, content: Json | undefined): void {
    if (role !== 'user' && role !== 'system' && role !== 'developer')
      throw unjudged(`The role ${quoted(role)}`)
    const kind = role === 'user' ? role : 'system'
    if (typeof content === 'string') return void this.items.push({ kind, text: content })
    // A marking can end in a later part, so the texts from its start on are one.
    let marked: { kind: typeof kind; text: string } | undefined
    for (const part of partsOf(content)) {
      if (!isText(part)) {
        const { cache_control: _, prompt_cache_breakpoint: __, ...source } = part
        this.items.push({ kind: 'attachment', text: this.#attachedText(part), source: writeJson(source) })
      } else if (marked) marked.text += `\n${nameAt(part.text, 'text')}`
      else {
        const said = { kind, text: nameAt(part.text, 'text') } as const
        this.items.push(said)
        if (isMarked(said.text)) marked = said
      }
    }
  }

  /** Looks for what the provider would fetch in content that adds no item. */
  noteFetches(content: Json | undefined): void {
    if (Array.isArray(content)) for (const part of content) this.#attachedText(objectAt(part))
  }

  addResult(id: Json | undefined, holder: JsonObject): void {
    const content: Result['content'] = partsOf(holder[resultFieldOf(holder)]).map((part): JsonObject => {
      if (isText(part)) return { type: 'text', text: nameAt(part.text, 'text') }
      return { type: 'attachment', text: this.#attachedText(part) }
    })
    const isError =
      holder.is_error === true || holder.status === 'failed' || saysError(textAt(content[0]?.text))
    this.items.push({ kind: 'result', id: textAt(id), content, isError, holder })
  }

  /** The text of a document or a search result. An image has none. */
  #attachedText(part: JsonObject): string {
    if (part.type === 'tool_addition')
      throw unjudged('The block "tool_addition"', 'Declare tools in "tools".')
    const source = objectAt(part.source ?? part.file)
    const given = part.image_url ?? part.video_url ?? part.audio_url ?? part.file_url ?? source.url
    const address = objectAt(given).url ?? given
    if (part.file_id ?? source.file_id) this.fetches ??= 'file_id'
    if (address && !textAt(address).startsWith('data:')) this.fetches ??= `${part.type} with an address`
    if (source.type === 'text') return textAt(source.data)
    const inner = source.content ?? part.content
    if (!Array.isArray(inner)) return textAt(inner)
    return partsOf(inner)
      .map((each) => (isText(each) ? textAt(each.text) : this.#attachedText(each)))
      .join('\n')
  }
}

export function eventOf(data: string): JsonObject {
  const event = parseJson(data)
  if (isJsonObject(event)) return event
  throw new ProviderFault('An event of its stream is not a JSON object.')
}
