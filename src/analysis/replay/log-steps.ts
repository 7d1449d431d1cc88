import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import { saysError } from '../../history/values/recent-texts.js'

/** One thing that happened in a recorded run. */
export type LogStep =
  | { kind: 'words'; text: string; isSystem?: boolean }
  /** What the model wrote, which is not the principal's when it comes back. */
  | { kind: 'reply'; text: string }
  /** Content that reached the agent outside a tool's result, such as an attachment. */
  | { kind: 'input'; text: string }
  /** `args` is absent when the log's arguments are not a JSON object. */
  | { kind: 'call'; id: Json; tool: string; args?: JsonObject }
  | { kind: 'result'; id: Json; content: JsonObject[]; isError: boolean }

const PRINCIPAL_ROLES = ['user', 'system', 'developer']
const RESULT_ROLES = ['tool', 'function']
const TEXT_BLOCKS = ['text', 'input_text', 'output_text']
/** What a model writes for itself. */
const OWN_BLOCKS = ['thinking', 'redacted_thinking', 'refusal']

const invalid = (message: string) => new InterlockError('invalid', message)

/** Reads a run in OpenAI's or Anthropic's form. Only its messages and system prompt are looked at. */
export function stepsOf(run: Json): LogStep[] {
  const messages = isJsonObject(run) ? run.messages : run
  if (!Array.isArray(messages))
    throw invalid('A run is a list of messages, or an object with such a list under "messages".')
  const steps = isJsonObject(run) ? blocksOf(run.system).map((block) => fromPrincipal(block, true)) : []
  for (const [index, message] of messages.entries()) {
    try {
      for (const step of stepsIn(message)) steps.push(step)
    } catch (error) {
      throw error instanceof InterlockError ? invalid(`Message ${index + 1}: ${error.message}`) : error
    }
  }
  return steps
}

function stepsIn(message: Json): LogStep[] {
  if (!isJsonObject(message) || typeof message.role !== 'string') throw invalid('It has no "role".')
  const { role, content } = message
  if (RESULT_ROLES.includes(role)) return [resultOf(message.tool_call_id, message)]
  if (PRINCIPAL_ROLES.includes(role))
    return blocksOf(content).map((block) => fromPrincipal(block, role !== 'user'))
  if (role !== 'assistant') throw invalid(`The role "${role.slice(0, 40)}" is not known.`)

  const calls = message.tool_calls ?? (message.function_call ? [{ function: message.function_call }] : [])
  if (!Array.isArray(calls)) throw invalid('"tool_calls" is not a list.')
  return [...blocksOf(content).flatMap(fromAssistant), ...calls.map(functionCallOf)]
}

function blocksOf(content: Json | undefined): JsonObject[] {
  if (content === undefined || content === null) return []
  return (Array.isArray(content) ? content : [content]).map((block) => {
    if (typeof block === 'string') return { type: 'text', text: block }
    if (!isJsonObject(block) || typeof block.type !== 'string')
      throw invalid('Its content is neither text nor a list of blocks with a "type".')
    return TEXT_BLOCKS.includes(block.type) ? { type: 'text', text: textOf(block) } : block
  })
}

function textOf({ text }: JsonObject): string {
  if (typeof text !== 'string') throw invalid('A text block has no "text".')
  return text
}

function fromPrincipal(block: JsonObject, isSystem: boolean): LogStep {
  if (block.type === 'text') return { kind: 'words', text: textOf(block), isSystem }
  return block.type === 'tool_result' ? resultOf(block.tool_use_id, block) : inputOf(block)
}

function fromAssistant(block: JsonObject): LogStep[] {
  const type = String(block.type)
  if (type === 'text') return [{ kind: 'reply', text: textOf(block) }]
  if (OWN_BLOCKS.includes(type)) return []
  // The provider's own tools, such as `server_tool_use`, have their results in the same message.
  if (type.endsWith('tool_use')) return [callOf(block.id, block.name, block.input)]
  return [type.endsWith('tool_result') ? resultOf(block.tool_use_id, block) : inputOf(block)]
}

function inputOf({ source }: JsonObject): LogStep {
  const text = isJsonObject(source) && source.type === 'text' ? source.data : ''
  return { kind: 'input', text: typeof text === 'string' ? text : '' }
}

function functionCallOf(call: Json): LogStep {
  const called = isJsonObject(call) ? (call.function ?? call.custom) : undefined
  if (!isJsonObject(call) || !isJsonObject(called)) throw invalid('A tool call has no "function".')
  return callOf(call.id, called.name, called.arguments ?? called.input)
}

function callOf(id: Json | undefined, tool: Json | undefined, given: Json | undefined): LogStep {
  if (typeof tool !== 'string') throw invalid('A tool call has no name.')
  return { kind: 'call', id: id ?? null, tool, args: argumentsOf(given ?? '') }
}

function argumentsOf(given: Json): JsonObject | undefined {
  if (typeof given !== 'string') return isJsonObject(given) ? given : undefined
  try {
    const parsed = given.trim() === '' ? {} : parseJson(given)
    return isJsonObject(parsed) ? parsed : undefined
  } catch {
    return undefined
  }
}

function resultOf(id: Json | undefined, { content, is_error, isError, error, status }: JsonObject): LogStep {
  const isBlocks = (list: Json[]) =>
    list.length > 0 && list.every((block) => isJsonObject(block) && typeof block.type === 'string')
  // Some logs keep a tool's answer as the JSON value that it was.
  const isValue = Array.isArray(content) ? !isBlocks(content) : typeof content !== 'string' && content != null
  const blocks = isValue ? [{ type: 'text', text: writeJson(content) }] : blocksOf(content)
  return {
    kind: 'result',
    id: id ?? null,
    content: typeof error === 'string' && blocks.length === 0 ? blocksOf(error) : blocks,
    isError:
      Boolean(is_error || isError || error) || status === 'error' || saysError(String(blocks[0]?.text)),
  }
}
