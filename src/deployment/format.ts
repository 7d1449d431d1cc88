import { z } from 'zod'
import { duration, listOf, name, text } from '../policy/format/common.js'
import { approvalSettings } from './settings/approvals.js'
import { commandsFormat } from './settings/commands.js'
import { fleetSettings } from './settings/fleet.js'
import { mcpUpstreamSettings } from './settings/mcp.js'
import { modelSettings } from './settings/models.js'
import { recordSettings } from './settings/records.js'
import { sandboxSettings } from './settings/sandbox.js'
import { signInSettings, upstreamOAuth } from './settings/sign-in.js'
import { snapshotSettings } from './settings/snapshots.js'
import { storeSettings } from './settings/store.js'
import { scalar, secrets, timeout } from './settings/values.js'

const upstreamName = z
  .string()
  .regex(
    /^(?!interlock$)(?!.*__)[A-Za-z0-9][\w-]{0,39}$/,
    'Use up to 40 letters, digits, "-" and single "_". The name "interlock" is taken.',
  )

const upstream = z
  .strictObject({
    command: text.optional().describe('The program of a stdio MCP server.'),
    args: listOf(scalar).default([]).describe('Its arguments.'),
    env: secrets.describe('Its whole environment, apart from PATH.'),
    cwd: text.optional().describe("Its working folder. Default: this file's."),
    url: text.optional().describe('The address of a Streamable HTTP MCP server, or of an HTTP API.'),
    openapi: text.optional().describe('The OpenAPI 3 file that describes the API at that address.'),
    slashes: z
      .boolean()
      .optional()
      .describe('`true` lets a value in its paths hold `/`, which is sent as `%2F`.'),
    headers: secrets.describe('Headers for that address, such as its credential.'),
    oauth: upstreamOAuth.optional().describe('How Interlock gets tokens for that address.'),
    ...mcpUpstreamSettings,
    commands: commandsFormat.optional().describe('Local commands, each of which is a tool.'),
    local: z
      .literal(true)
      .optional()
      .describe("Tools that the agent's own client runs, after asking Interlock."),
    timeout: timeout.prefault('5m').describe('How long a call may take.'),
  })
  .refine(
    ({ command, commands, url, local }) => [command, commands, url, local].filter(Boolean).length === 1,
    {
      error: 'give exactly one of "command", "commands", "url" and "local"',
    },
  )
  .refine(({ oauth, url }) => !oauth || url, { error: '"oauth" needs a "url"', path: ['oauth'] })
  .refine(({ openapi, url }) => !openapi || url, { error: '"openapi" needs a "url"', path: ['openapi'] })
  .refine(({ openapi, slashes }) => !slashes || openapi, {
    error: '"slashes" needs "openapi"',
    path: ['slashes'],
  })
  .refine(({ openapi, oauth }) => !openapi || !oauth, {
    error: 'an HTTP API takes its credential from "headers"',
    path: ['oauth'],
  })

const provider = z.strictObject({
  url: text.describe("Receives a fact's arguments as a JSON POST, and answers with JSON."),
  headers: secrets.describe('Headers for that address, such as its credential.'),
  timeout: timeout.prefault('2s').describe('A later answer denies the call.'),
})

export const deploymentFormat = z.strictObject({
  policy: text.default('policy.yaml').describe('The policy file.'),
  data: text.default('.interlock').describe('The data folder: history, receipts, keys and credentials.'),
  url: z
    .url({ protocol: /^https?$/, error: 'write an address such as https://interlock.example.com' })
    .optional()
    .describe('The address that tokens are bound to. Default: where it listens.'),
  port: z.int().min(0).max(65_535).optional().describe('The port to listen on. Default: 7411.'),
  mode: z
    .enum(['enforce', 'observe'])
    .default('enforce')
    .describe("`observe` records the rules' verdicts and lets calls through."),
  deadline: timeout.prefault('10s').describe('A decision that takes longer, look-ups included, is a denial.'),
  holds: z
    .strictObject({
      wait: duration
        .prefault('45s')
        .describe('How long a call stays open before the agent is told to repeat it.'),
      expires: duration.prefault('1h').describe('No decision by then is a denial.'),
    })
    .prefault({})
    .describe('How calls wait for people.'),
  ...approvalSettings,
  ...fleetSettings,
  ...recordSettings,
  ...storeSettings,
  ...signInSettings,
  ...sandboxSettings,
  ...modelSettings,
  ...snapshotSettings,
  upstreams: z.record(upstreamName, upstream).nullish().describe('Where the tools are.'),
  providers: z.record(name, provider).nullish().describe("HTTP services that contracts' facts may consult."),
})

export type WrittenDeployment = z.output<typeof deploymentFormat>
