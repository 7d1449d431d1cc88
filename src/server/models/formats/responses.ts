import { type Json, type JsonObject, writeJson } from '../../../base/json.js'
import type { Refusal, Reply } from '../../../monitor/door.js'
import { ProviderFault, unjudged } from '../errors.js'
import type { Format, Proposed } from '../format.js'
import {
  definitionOf,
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
import {
  checkKnown,
  FILTERED,
  finished,
  isCall,
  isHosted,
  isWords,
  messageOf,
  outputOf,
  shownOf,
  THOUGHTS,
  withTexts,
} from './responses-output.js'
import { ResponsesRelay } from './responses-relay.js'

const FIELDS = `access_programs client_metadata context_management image include input instructions metadata model moderation
  parallel_tool_calls previous_response_id prompt_cache_key prompt_cache_options prompt_cache_retention reasoning
  safety_identifier service_tier storage_routing store stream stream_options text tool_choice tools truncation user`
const HOSTED_TOOL = /^(?:web_search|file_search|code_interpreter|image_generation|mcp)(?=_preview|_\d|$)/

const inputOf = ({ input }: JsonObject): JsonObject[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : objectsAt(input, 'input')
const inSpace = (space: Json | undefined, name: Json | undefined) =>
  `${space ? `${space}__` : ''}${nameAt(name, 'name')}`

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
    const shown = own
      .map((item) => withTexts(item, (text, kind) => shownOf(outlet, kind, text, true)))
      .map((item) => (isWords(item) ? outlet.others(item, FILTERED) : item))
    return finished(reply, [...shown, ...ending.released], ending, outlet)
  },

  relay: (outlet) => new ResponsesRelay(outlet),

  errorEvent: (body) => ({
    event: 'error',
    // The specification puts the error's fields in the event, and the SDKs look for them under "error".
    data: { ...objectAt(body.error), ...body, type: 'error', sequence_number: 0 },
  }),
}
