import { z } from 'zod'
import { duration, text } from '../../policy/format/common.js'

const DAY_MS = 86_400_000

export const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String)
export const secrets = z.record(text, scalar).default({})
export const timeout = duration.refine((ms) => ms > 0 && ms <= DAY_MS, 'write a time between 1ms and 1d')
