import { z } from 'zod'
import { argumentLimitsFormat } from '../policy/format/authority.js'
import { name, text } from '../policy/format/common.js'

const MAX_STEPS = 100

const step = z.strictObject({
  tool: text.describe('The tool that it calls, such as mail.send.'),
  limits: argumentLimitsFormat.optional().describe('Limits on its arguments, as in the policy.'),
  times: z.int().min(1, 'a step runs at least once').default(1).describe('How often it may run in a row.'),
  optional: z.boolean().default(false).describe('Whether it may be left out.'),
})

export const planFormat = z.strictObject({
  agent: name.describe('The one agent that may follow the plan.'),
  steps: z
    .array(step)
    .min(1, 'a plan needs a step')
    .max(MAX_STEPS, `a plan has ${MAX_STEPS} steps at most`)
    .describe('The calls that it may make, in order.'),
})

export type Plan = z.output<typeof planFormat>
