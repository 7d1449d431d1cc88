import { z } from 'zod'
import { listOf, text } from '../../policy/format/common.js'
import { secrets, timeout } from './values.js'

const modelName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'It is part of an address: use letters, digits, "-", "_" and ".".')

const model = z.strictObject({
  api: z.enum(['openai', 'anthropic']).describe('The API that the provider speaks.'),
  url: text.describe('Its address. What follows `/models/NAME` in a request is added to it.'),
  key: text.optional().describe("The provider's key."),
  headers: secrets.describe('Further headers for that address.'),
  trigger: z
    .enum(['trusted', 'untrusted'])
    .default('trusted')
    .describe("`untrusted` if the applications' users are strangers, whose words vouch for nothing."),
  withhold: listOf(text).default([]).describe('Labels that this provider may not see.'),
  passes: listOf(text).default([]).describe("Request fields of the provider's own that cannot act."),
  timeout: timeout.prefault('10m').describe('How long the provider may be silent.'),
})

export const modelSettings = {
  models: z.record(modelName, model).nullish().describe('Providers of models, served at `/models/NAME`.'),
}

/** A provider of models, with its secrets filled in. */
export type ModelSpec = Omit<z.output<typeof model>, 'timeout'> & { timeoutMs: number }
