import { z } from 'zod'
import { SCOPES } from '../policy.js'
import { duration, expression, identifier, listOf, name, text } from './common.js'

const step = z.strictObject({
  tool: listOf(text, 1).optional().describe('The call is to one of these tools.'),
  does: listOf(text, 1)
    .optional()
    .describe('The call does one of these verbs; `effect` is anything but a read.'),
  label: listOf(text, 1).optional().describe('The call returns one of these labels.'),
  when: expression.optional().describe('CEL over this step, by its name or as `call`.'),
  latest: z.boolean().default(false).describe('Keep only the most recent match.'),
})

const requiredStep = step.extend({
  where: expression.optional().describe('CEL over any steps, applied after `latest`.'),
})

function pairsOf(item: z.ZodType<string>) {
  const message = 'a pair has exactly two items'
  const pair = z.array(item).length(2, message) as unknown as z.ZodType<[string, string]>
  return z.union([z.array(pair), pair.transform((one) => [one])]).default([])
}

export const safeStateFormat = z.union([
  z.enum(['end-request', 'quarantine-agent']),
  z.strictObject({
    tool: text.describe('The tool to call.'),
    args: z.record(text, z.json()).default({}).describe('Its arguments.'),
  }),
])

const approval = z.strictObject({
  quorum: z.int().min(1).default(1).describe('How many different approvers must agree.'),
  independent: z.boolean().default(false).describe('Nobody may approve their own request.'),
  deadline: duration.optional().describe('No decision by then is a denial. Default: `holds.expires`.'),
  escalate: z
    .strictObject({
      after: duration.describe('How long the hold may wait first.'),
      to: listOf(text, 1).describe('The approvers who are then called on, and may decide this rule.'),
    })
    .optional()
    .describe('Who is called on before the deadline.'),
})

export const ruleFormat = z.strictObject({
  says: text.describe('The rule in plain words, shown to agents and approvers.'),
  family: name.optional().describe("The group by which approvers know it. Default: the rule's name."),
  scope: z.enum(SCOPES).default('request').describe('Whose history the steps are matched in.'),
  within: duration.optional().describe('How far back a step may lie, such as 30d.'),
  steps: z.record(identifier, step).default({}).describe('The calls that together make the rule fire.'),
  requires: z
    .record(identifier, requiredStep)
    .default({})
    .describe('Calls that must have happened; the rule fires in their absence.'),
  order: pairsOf(text).describe('Pairs of steps that must come in that order.'),
  flow: pairsOf(text).describe('Pairs of steps in which the first may have influenced the second.'),
  same: pairsOf(expression).describe('Pairs of CEL values, each over one step, that must share a member.'),
  where: expression.optional().describe('CEL across the steps.'),
  match: text
    .optional()
    .describe('In place of steps: a Datalog relation whose first column is the call being decided.'),
  verdict: z
    .enum(['forbid', 'approve'])
    .describe('`forbid` denies the call; `approve` holds it for an approver.'),
  approval: approval.optional().describe('How a hold under this rule is decided.'),
  onDeny: safeStateFormat.optional().describe('The safe state to enter when it denies a call.'),
  observe: z.boolean().default(false).describe('Record what it would do, and let the call through.'),
})

export const templateFormat = z.strictObject({
  says: text.describe('What is allowed, in plain words.'),
  lifts: text.describe('The `approve` rule whose matches it lifts.'),
  where: expression.describe("CEL over that rule's steps, or over `call` for a rule written in Datalog."),
})

export type WrittenStep = z.output<typeof requiredStep>
export type WrittenRule = z.output<typeof ruleFormat>
