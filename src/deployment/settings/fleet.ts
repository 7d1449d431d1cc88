import { z } from 'zod'
import { duration, listOf, name, text } from '../../policy/format/common.js'

const publisher = z.strictObject({
  key: z
    .string()
    .regex(/^[\w-]{43}$/, 'write the public key as "interlock key" prints it')
    .describe('Its public key, from "interlock key".'),
  may: listOf(z.enum(['policy', 'stops']), 1).describe(
    'What it may sign for this site: `policy`, `stops` or both.',
  ),
})

export const fleetSettings = {
  host: text
    .optional()
    .describe('The address to listen on. Default: 127.0.0.1. Any other needs `url`, and `tls`.'),
  tls: z
    .union([
      z.literal('elsewhere'),
      z.strictObject({
        cert: text.describe('The certificate chain, a PEM file.'),
        key: text.describe('Its private key, a PEM file.'),
      }),
    ])
    .optional()
    .describe('A certificate and key, or `elsewhere` when a proxy in front ends TLS.'),
  drain: duration
    .prefault('0s')
    .describe('How long to go on serving, while not ready, before shutting down.'),
  logs: z
    .enum(['text', 'json'])
    .default('text')
    .describe('The form of what the server writes to standard error.'),
  metrics: z.boolean().default(false).describe('Serve Prometheus metrics at /metrics.'),
  tracing: z
    .strictObject({
      url: text.describe("An OTLP collector's address for traces over HTTP."),
      headers: z.record(text, text).default({}).describe('Headers for that address.'),
    })
    .optional()
    .describe('Where to send OpenTelemetry spans.'),
  publishers: z.record(name, publisher).nullish().describe('Whose signed bundles this site accepts.'),
}
