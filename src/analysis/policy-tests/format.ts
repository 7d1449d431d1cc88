import { z } from 'zod'
import { duration, listOf, text } from '../../policy/format/common.js'

const jsonMap = z.record(text, z.json())

const who = {
  agent: text.optional().describe("The agent. Default: the test's, or the policy's only one."),
  principal: text.optional().describe('Whom the work is for.'),
  tenant: text.optional().describe("The principal's tenant."),
}
const request = text.optional().describe('A name for the request. Steps that give the same name share it.')
const words = {
  goal: text.optional().describe("The principal's words."),
  trigger: z.enum(['trusted', 'untrusted']).optional().describe('Whether what started the work is trusted.'),
}

const call = z.strictObject({
  tool: text.describe('The tool that is called.'),
  args: jsonMap.optional().describe('Its arguments.'),
  result: z.json().optional().describe('What it answers. Default: "done".'),
  error: text.optional().describe('The error that it answers with.'),
  outcome: z.enum(['unknown', 'running']).optional().describe('Its reply is lost, or has not come yet.'),
  facts: jsonMap.optional().describe("The answers to its contract's look-ups."),
  reportedBy: z
    .enum(['application', 'agent'])
    .optional()
    .describe(
      "Who reports a local function's result. Default: the application, if the deployment has `models`.",
    ),
  expect: z.enum(['permit', 'hold', 'deny']).default('permit').describe('The verdict that it must get.'),
  rule: listOf(text, 1).optional().describe('The rules that must be among those that fire.'),
  template: text.optional().describe('The template that must lift a match.'),
  task: text
    .optional()
    .describe("A task that an earlier step opened. Default: the agent's own in the request."),
  ...{ ...who, request },
})

const open = z.strictObject({
  open: text.describe('A name for the new task.'),
  ...{ ...who, request, ...words },
  parent: text.optional().describe('The task that delegates it.'),
  tools: listOf(text).optional().describe("Narrows the agent's tools."),
  isolated: z
    .union([z.literal(true), jsonMap])
    .optional()
    .describe('Keeps its context apart: `true`, or the closed schema of its answer.'),
})

const step = z.union([
  call,
  open,
  z.strictObject({
    answer: z.json().describe("An isolated task's answer."),
    task: text.describe('That task.'),
  }),
  z.strictObject({ wait: duration.describe('Moves the clock on.') }),
  z.strictObject({ approve: text.describe('The approver who approves the last hold.') }),
  z.strictObject({ reject: text.describe('The approver who rejects the last hold.') }),
  z.strictObject({ restart: z.literal(true).describe('Restarts the monitor.') }),
])

const test = z.strictObject({
  ...{ ...who, ...words },
  steps: z.array(step).min(1, 'a test needs a step').describe('What happens, in order.'),
})

export const testFileFormat = z.strictObject({
  shared: z.unknown().optional().describe('A place for YAML anchors.'),
  tests: z.record(text, test).nullish().describe('Each test by its name. It starts with no history.'),
})

export type WrittenTest = z.output<typeof test>
export type TestStep = z.output<typeof step>
export type CallStep = z.output<typeof call>
export type OpenStep = z.output<typeof open>
