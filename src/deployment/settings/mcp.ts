import { z } from 'zod'
import { duration, listOf } from '../../policy/format/common.js'

const MAX_IDLE_MS = 7 * 86_400_000

export const mcpUpstreamSettings = {
  prefix: z.boolean().default(true).describe("`false` shows clients its tools without the upstream's name."),
  shared: z
    .boolean()
    .default(false)
    .describe('`true` lets all principals use one process or session, and so share its state.'),
  connections: z
    .int()
    .min(1)
    .max(10_000)
    .optional()
    .describe('How many principals may have a process or session at once. Default: 32 or 200.'),
  idle: duration
    .refine((ms) => ms > 0 && ms <= MAX_IDLE_MS, 'write a time between 1ms and 7d')
    .prefault('30m')
    .describe("How long a principal's unused process or session is kept."),
  pin: listOf(z.enum(['prompts', 'resources']))
    .default([])
    .describe('The lists that are pinned in the lock file, and shown to clients from there.'),
  mayAsk: listOf(z.enum(['choices', 'elicitation', 'sampling', 'roots']))
    .default([])
    .describe('What the server may ask of the client during a call. No rule sees the answers.'),
}
