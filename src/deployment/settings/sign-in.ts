import { z } from 'zod'
import { duration, listOf, name, text } from '../../policy/format/common.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'

const tenant = name.default(DEFAULT_TENANT)

const addressOrDomain = z
  .string()
  .regex(/^(?:[^\s@*]+@)?[^\s@*]+$/, 'write an address or a whole domain, with no wildcard')

const signIn = z
  .strictObject({
    issuer: text.describe("The address of the organisation's OpenID provider."),
    clientId: text.describe("Interlock's client id there. Its redirect address is URL/oauth/callback."),
    clientSecret: text.optional().describe("Interlock's client secret there."),
    groupsClaim: text
      .default('groups')
      .describe("The claim that lists a person's groups, for approvers with a `group`."),
    agent: name.optional().describe('The agent that MCP clients act as. Without it, they cannot sign in.'),
    allow: listOf(addressOrDomain)
      .default([])
      .describe('The addresses and domains of the people whose MCP clients may sign in.'),
    tenant: tenant.describe('The tenant of those people.'),
    lasts: duration
      .refine((ms) => ms > 0, 'must be longer than no time')
      .prefault('7d')
      .describe('How long an MCP client stays signed in.'),
    clientDocuments: z
      .boolean()
      .default(true)
      .describe('Whether a client may name itself by a public address, which Interlock then fetches.'),
  })
  .refine(({ agent, allow }) => agent === undefined || allow.length > 0, {
    error: 'say who may sign in: list addresses or domains under "allow"',
    path: ['agent'],
  })

const launcher = z.strictObject({
  secret: text.describe('Its credential: at least 32 characters.'),
  tenant: tenant.describe('The one tenant that it reaches.'),
  agents: listOf(name, 1).optional().describe('The agents that it may launch. Default: all.'),
  principals: listOf(text, 1).optional().describe('Whom it may launch them for. Default: anyone.'),
  key: z
    .string()
    .regex(/^[\w-]{43}$/, 'write the public key as "interlock key" prints it')
    .optional()
    .describe('The public key that its plans are signed with, from "interlock key".'),
})

export const upstreamOAuth = z
  .strictObject({
    issuer: text.describe("The address of the upstream's authorization server."),
    clientId: text.describe("Interlock's client id there."),
    clientSecret: text.optional().describe("Interlock's client secret there."),
    scope: listOf(text).default([]).describe('The scopes to ask for.'),
    per: z
      .enum(['gateway', 'principal'])
      .default('gateway')
      .describe('Whether all calls share one token, or each principal signs in for their own.'),
  })
  .refine(({ per, clientSecret }) => per === 'principal' || clientSecret !== undefined, {
    error: 'a shared token needs a "clientSecret"',
  })

export const signInSettings = {
  signIn: signIn.optional().describe('How people sign in.'),
  launchers: z.record(name, launcher).nullish().describe('Services that may open tasks.'),
}
