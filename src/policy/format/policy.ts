import { z } from 'zod'
import { budgetFormat, limitsFormat } from './authority.js'
import { identifier, listOf, name, text } from './common.js'
import { contractFormat } from './contract.js'
import { databaseFormat } from './database.js'
import { ruleFormat, safeStateFormat, templateFormat } from './rule.js'

/** A map of named entries, which may be left out or left empty. */
function section<Entry extends z.ZodType>(key: z.ZodString, entry: Entry, description: string) {
  return z.record(key, entry).nullish().describe(description)
}

const label = z.strictObject({
  audience: listOf(text).describe(
    'Who may see it: `internal`, `endorsed`, `asked`, `anyone`, `none`, or places.',
  ),
  secret: z.boolean().optional().describe('Results that carry it are kept only as keyed digests.'),
})

const agent = z.strictObject({
  tools: listOf(text).default([]).describe('The tools that it may call, each named in full.'),
  calls: listOf(text).default([]).describe('The agents that it can reach, by delegation or by message.'),
  limits: limitsFormat.default({}).describe('Limits on arguments, by tool and then by argument.'),
  budget: budgetFormat.default([]).describe('Limits on its work. With a list, all of them hold.'),
})

const approver = z.strictObject({
  may: listOf(text).describe('The rules and families whose holds it may decide.'),
  tenant: name.optional().describe('The one tenant whose holds it may see and decide. Default: `default`.'),
  email: z
    .email()
    .optional()
    .describe('The verified address with which it signs in by OpenID Connect, or is found in Slack.'),
  group: text
    .optional()
    .describe('A group at the OpenID provider. Each of its members approves with this authority.'),
  key: z
    .string()
    .regex(/^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/, 'write the key that "interlock keys --own FILE" prints')
    .optional()
    .describe('Its public key, if it keeps the private one itself. It must then sign each vote.'),
})

const approverName = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.@-]{0,63}$/,
    'It also names a file: use up to 64 ASCII letters, digits, "-", "_", "." and "@", starting with a letter or digit.',
  )

const organisation = z.strictObject({
  domains: listOf(text).default([]).describe('Its domains. A target anywhere else is external.'),
  own: listOf(text)
    .default([])
    .describe('Further places inside it: folders, repositories, hosts and addresses.'),
  endorsed: listOf(text)
    .default([])
    .describe('Places that are external, but are values with a trusted origin.'),
})

export const packFormat = z.strictObject({
  tools: section(
    text,
    contractFormat,
    'A contract for each tool: `upstream.tool` in a policy, the bare name in a pack.',
  ),
  uses: listOf(text)
    .nullish()
    .describe('Packs whose labels and values it shares, without their tools and rules.'),
  labels: section(name, label, 'Kinds of sensitive data, and who may see each.'),
  effects: listOf(name).nullish().describe('Further verbs for `does`.'),
  values: section(identifier, z.json(), 'Constants, which expressions see as `values.NAME`.'),
  rules: section(
    name,
    listOf(ruleFormat, 1),
    'Combinations of calls that are forbidden or need approval. A list of forms fires when any of them does.',
  ),
  templates: section(name, templateFormat, 'Matches of `approve` rules that are approved in advance.'),
  shared: z.unknown().optional().describe('Ignored: a place for YAML anchors.'),
})

export const policyFormat = packFormat.extend({
  organisation: organisation.nullish().describe('What counts as inside.'),
  agents: section(name, agent, 'The agents, and what each may use.'),
  approvers: section(approverName, approver, 'Who may decide holds.'),
  databases: section(text, databaseFormat, 'The tables behind the tools that take SQL, by upstream.'),
  packs: section(
    text,
    text,
    "Ready-made contracts for an upstream: a pack's name, or a path such as ./pack.yaml.",
  ),
  builtins: section(text, z.enum(['off', 'forbid', 'approve', 'strict']), 'Changes to the built-in rules.'),
  onFault: safeStateFormat
    .optional()
    .describe('The safe state after a decision fails or misses its deadline.'),
  datalog: listOf(text).nullish().describe('Datalog files that define the relations of `match` rules.'),
  replay: z
    .strictObject({
      time: z.iso
        .datetime({ offset: true, error: 'write a time such as 2025-01-31T09:00:00Z' })
        .describe('The time that recorded runs are assumed to have.'),
    })
    .nullish()
    .describe('Settings for `interlock replay`.'),
})

export type WrittenPolicy = z.output<typeof policyFormat>
