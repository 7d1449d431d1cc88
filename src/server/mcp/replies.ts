import { isJsonObject, type JsonObject } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import type { Answer } from '../../monitor/door.js'
import type { ToolReply } from './backend.js'

export function textReply(text: string, isError: boolean, meta?: JsonObject): ToolReply {
  return { result: { content: [{ type: 'text', text }], isError, ...(meta && { _meta: meta }) } }
}

/** The monitor's answer as MCP says it. What a tool returned is passed on untouched. */
export function replyFor(answer: Answer): ToolReply {
  const receipt = answer.receipt === undefined ? null : String(answer.receipt)
  if (answer.verdict !== 'permit') {
    const { verdict, rule, hold, text } = answer
    const flagged = answer.verdict === 'deny' ? answer.flagged?.map(({ call }) => String(call)) : undefined
    const decision = { verdict, rule, receipt, ...(hold && { hold }), ...(flagged?.length && { flagged }) }
    return textReply(text, true, { 'interlock/decision': decision })
  }
  const { outcome } = answer
  if (outcome.status === 'answered') return outcome
  if (outcome.status === 'rejected') return { error: outcome.error }
  const text =
    outcome.status === 'unsent'
      ? `The call was permitted, but did not reach its tool. ${outcome.reason}`
      : `The call may or may not have taken effect. ${outcome.reason} Do not assume either.`
  return textReply(text, true, { 'interlock/outcome': { status: outcome.status, receipt } })
}

/** Resources and prompts have no results that are errors, so a refusal is a protocol error with the same `_meta` as its data. */
export function featureReplyFor(answer: Answer): ToolReply {
  const reply = replyFor(answer)
  if ('error' in reply) return reply
  const { structuredContent, content, _meta } = reply.result
  if (isJsonObject(structuredContent)) return { result: structuredContent }
  const code = answer.verdict === 'permit' ? RPC_ERROR.internal : RPC_ERROR.invalidRequest
  return { error: { code, message: String((content as JsonObject[])[0]?.text), data: _meta } }
}
