import { InterlockError } from '../../../base/errors.js'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../../base/json.js'
import { parseJson } from '../../../base/parse-json.js'
import type { ToolDefinition } from '../../../contracts/contract.js'
import { saysError } from '../../../history/values/recent-texts.js'
import type { Item, Result } from '../../../monitor/door.js'
import { ProviderFault, unjudged } from '../errors.js'
import type { Asked } from '../format.js'

// What the three formats have in common.

const TEXT_PARTS = ['text', 'input_text', 'output_text']
const CREDENTIALS = ['authorization', 'authorization_token', 'headers']
const NONE: JsonObject[] = []

export const objectAt = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {})
export const textAt = (value: Json | undefined): string => (typeof value === 'string' ? value : '')
export const quoted = (value: Json | undefined): string => writeJson(value).slice(0, 80)

export const resultFieldOf = ({ type }: JsonObject) =>
  textAt(type).endsWith('_output') ? 'output' : 'content'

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

/** Gathers what a request asks, part by part. */
export class Reading implements Asked {
  readonly items: Item[] = []
  readonly functions: Asked['functions'] = []
  readonly hosted: Asked['hosted'] = []
  readonly holders: Asked['holders'] = new Map()
  previous?: string
  fetches?: string

  constructor(readonly endUser: Json | undefined) {}

  /** A message in any role but the model's or a tool's. */
  addMessage(role: Json | undefined, content: Json | undefined): void {
    if (role !== 'user' && role !== 'system' && role !== 'developer')
      throw unjudged(`The role ${quoted(role)}`)
    const kind = role === 'user' ? role : 'system'
    if (typeof content === 'string') this.items.push({ kind, text: content })
    else
      for (const part of partsOf(content)) {
        if (isText(part)) this.items.push({ kind, text: nameAt(part.text, 'text') })
        else {
          const { cache_control: _, prompt_cache_breakpoint: __, ...source } = part
          this.items.push({ kind: 'attachment', text: this.#attachedText(part), source: writeJson(source) })
        }
      }
  }

  addResult(id: Json | undefined, holder: JsonObject): void {
    const content: Result['content'] = partsOf(holder[resultFieldOf(holder)]).map((part): JsonObject => {
      if (isText(part)) return { type: 'text', text: nameAt(part.text, 'text') }
      return { type: 'attachment', text: this.#attachedText(part) }
    })
    const isError =
      holder.is_error === true || holder.status === 'failed' || saysError(textAt(content[0]?.text))
    const result: Result = { kind: 'result', id: textAt(id), content, isError }
    this.items.push(result)
    this.holders.set(result, holder)
  }

  /** The text of a document or a search result. An image has none. */
  #attachedText(part: JsonObject): string {
    if (part.type === 'tool_addition')
      throw unjudged('The block "tool_addition"', 'Declare tools in "tools".')
    const source = objectAt(part.source ?? part.file)
    const address = objectAt(part.image_url).url ?? part.image_url ?? part.file_url ?? source.url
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
