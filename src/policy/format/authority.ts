import { z } from 'zod'
import { formatDecimal, parseDecimal } from '../../base/decimal.js'
import { parseDuration } from '../../base/duration.js'
import type { Allowance } from '../policy.js'
import { duration, listOf, text } from './common.js'

const count = z.int().min(0, 'the number cannot be negative')

const amount = z.union([z.string(), z.number()]).transform((written, context) => {
  const units = parseDecimal(String(written))
  if (units === undefined) context.addIssue(`"${written}" is not an amount such as 1500 or "99.95"`)
  return formatDecimal(units ?? 0n)
})

const rate = z.string().transform((written, context) => {
  const [, calls, period = ''] = /^(\d{1,9}) ?\/ ?(.+)$/.exec(written) ?? []
  const withinMs = parseDuration(/^\d/.test(period) ? period : `1${period}`)
  if (!withinMs) context.addIssue(`"${written}" is not a rate such as 10/m or 500/8h`)
  return { calls: Number(calls), withinMs }
})

const allowance = z
  .strictObject({
    per: z.enum(['task', 'request', 'principal']).default('task').describe('Whose use is counted together.'),
    within: duration.optional().describe('Count only this much of the recent past, such as 1d.'),
    calls: count.optional().describe('The most calls that it may make.'),
    retries: count.optional().describe('The most repeats of calls that failed.'),
    spend: amount.optional().describe('The most that it may spend, by the `spend` of contracts.'),
    tokens: count
      .optional()
      .describe('The most tokens that its models may take and give, on the model route.'),
    runtime: duration
      .optional()
      .describe('The longest that it may run, such as 30m. Time spent held is free.'),
    rate: rate.optional().describe('The most calls in a period, such as 10/m.'),
  })
  .refine(({ within }) => within !== 0, { error: 'nothing happens within no time', path: ['within'] })
  .refine(
    ({ runtime, within, per }) => runtime === undefined || (within === undefined && per !== 'principal'),
    {
      error: 'runtime is counted per task or request, with no "within"',
      path: ['runtime'],
    },
  )

export const budgetFormat = listOf(allowance).transform((written) =>
  written.flatMap(({ per, within, runtime, rate, ...amounts }): Allowance[] => {
    const counted = { ...amounts, ...(runtime !== undefined && { runtimeMs: runtime }) }
    return [
      ...(Object.keys(counted).length > 0 ? [{ per, ...(within && { withinMs: within }), ...counted }] : []),
      ...(rate ? [{ per, ...rate }] : []),
    ]
  }),
)

export const argumentLimitsFormat = z.record(
  text,
  z.strictObject({
    values: listOf(z.union([z.string(), z.number(), z.boolean()]))
      .optional()
      .describe('The only values that it may have.'),
    max: amount.optional().describe('The most that it may be.'),
    under: listOf(text).optional().describe('The folders that it must lie in.'),
  }),
)

export const limitsFormat = z.record(text, argumentLimitsFormat)
