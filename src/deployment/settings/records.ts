import { z } from 'zod'
import { duration, name } from '../../policy/format/common.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'

export const recordSettings = {
  auditors: z
    .record(
      z
        .string()
        .regex(
          /^[a-z0-9][a-z0-9_.@-]{0,63}$/,
          'It also names a file: use up to 64 small letters, digits, "-", "_", "." and "@".',
        ),
      z.strictObject({
        tenant: name.default(DEFAULT_TENANT).describe('The one tenant whose history it may read.'),
      }),
    )
    .nullish()
    .describe('Who may read history through the API, and do nothing else.'),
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
