import { z } from 'zod'
import { duration } from '../../policy/format/common.js'

export const recordSettings = {
  retention: duration
    .refine((ms) => ms >= 3_600_000, 'write a time of 1h or more')
    .optional()
    .describe("How long after a request's last receipt its evidence is erased. Default: never."),
  recorder: z
    .strictObject({
      separate: z
        .boolean()
        .default(false)
        .describe('`interlock recorder` signs the checkpoints, with a key that the server never holds.'),
      every: duration
        .refine((ms) => ms >= 100 && ms <= 3_600_000, 'write a time between 100ms and 1h')
        .prefault('5s')
        .describe('How often new receipts get a checkpoint.'),
    })
    .prefault({})
    .describe('Who signs checkpoints of the receipts, and how often.'),
}
