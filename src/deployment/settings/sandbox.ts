import { z } from 'zod'
import { listOf, text } from '../../policy/format/common.js'
import { scalar } from './values.js'

const host = z
  .string()
  .regex(
    /^(?:[a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::[1-9]\d{0,4})?$/i,
    'Write one host, such as api.example.com or example.com:8443.',
  )
  .transform((written) => (/:\d+$/.test(written) ? written : `${written}:443`).toLowerCase())

export const sandboxSettings = {
  sandbox: z
    .strictObject({
      hosts: listOf(host)
        .default([])
        .describe("Hosts that it may reach, such as its model's. Default port: 443."),
      env: z
        .record(z.string().regex(/^[A-Za-z_]\w*$/, 'Use letters, digits and "_".'), scalar)
        .default({})
        .describe('Its environment.'),
      readable: listOf(text).default([]).describe('Further files and folders that it may read.'),
      writable: listOf(text).default([]).describe('What it may write, beside the working folder.'),
      hidden: listOf(text).default([]).describe('What it may not see within those, such as .env.'),
    })
    .prefault({})
    .describe('What a program has under "interlock run".'),
}
