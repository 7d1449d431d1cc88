import { z } from 'zod'
import { isJsonObject, type JsonObject } from '../../base/json.js'
import { type Answer, withoutResumeTool } from '../../monitor/door.js'

/** Passes the parsed value itself, so that exact numbers survive. */
export const jsonObject = z.custom<JsonObject>(isJsonObject, 'must be an object').meta({ type: 'object' })

const receipt = z.int().describe("The decision's receipt.")
const text = z.string().describe('What happened and what can be done, in words for a model.')
const rule = z.string()

export const callAnswer = z.discriminatedUnion('status', [
  z
    .object({
      status: z.literal('answered'),
      receipt,
      result: jsonObject.describe('An MCP tool result.'),
      repeats: z.int().optional().describe('The earlier call whose result this is. Nothing ran this time.'),
    })
    .describe('The tool ran.'),
  z
    .object({ status: z.literal('proceed'), receipt, args: jsonObject, reportWithinMs: z.int() })
    .describe('Run the local tool once, with these arguments, and report how it ended.'),
  z
    .object({ status: z.literal('held'), receipt, rule, text, hold: z.string() })
    .describe('It did not run, and waits for a person.'),
  z
    .object({ status: z.literal('denied'), receipt: receipt.optional(), rule, text })
    .describe('It did not run.'),
  z
    .object({ status: z.enum(['rejected', 'unsent', 'unknown']), receipt, text })
    .describe('It was permitted. The upstream rejected it, did not receive it, or may have run it.'),
])

export type CallAnswer = z.output<typeof callAnswer>

const LEAD = {
  rejected: 'The tool rejected the call.',
  unsent: 'The call was permitted, but did not reach its tool.',
  unknown: 'The call may or may not have taken effect. Do not assume either.',
}

/** The monitor's answer as the HTTP API says it. */
export function callAnswerOf(answer: Answer): CallAnswer {
  if (answer.verdict === 'deny')
    return { status: 'denied', receipt: answer.receipt, rule: answer.rule, text: answer.text }
  if (answer.verdict === 'hold') {
    const { receipt, rule, hold } = answer
    return { status: 'held', receipt, rule, hold, text: withoutResumeTool(answer) }
  }
  const { receipt, outcome, repeats } = answer
  if (outcome.status === 'answered') return { status: 'answered', receipt, result: outcome.result, repeats }
  const reason = outcome.status === 'rejected' ? outcome.error.message : outcome.reason
  return { status: outcome.status, receipt, text: `${LEAD[outcome.status]} ${reason}` }
}

export const holdView = z.object({
  hold: z.string(),
  state: z.enum(['pending', 'approved', 'rejected', 'expired', 'used', 'void', 'cancelled']),
  tool: z.string(),
  rules: z.array(z.string()),
  expiresAt: z.string(),
  link: z.string().optional().describe('Where an approver decides it.'),
})

export const toolView = z.object({
  tool: z.string().describe('As the policy names it, and as calls name it.'),
  name: z.string().describe('A name that every model accepts.'),
  local: z.boolean().describe('Whether the agent runs it itself, after asking.'),
  description: z.string().optional(),
  inputSchema: jsonObject.optional().describe('Absent for a local tool.'),
})
