import { z } from 'zod'
import { REVERSIBILITIES, TARGET_KINDS } from '../../contracts/contract.js'
import { duration, expression, identifier, listOf, name, text } from './common.js'
import { sqlFormat } from './database.js'

const reversibility = z.enum(REVERSIBILITIES)
const does = listOf(text, 1).describe(
  'What the tool does: read, write, send, grant, persist, delete, conceal, edit-payee, pay, execute, administer, or a verb from `effects`.',
)
const resources = z.record(text, name).optional()

const returns = z.strictObject({
  trusted: z
    .union([z.enum(['all', 'none']), listOf(text)])
    .optional()
    .describe(
      '`all`, `none`, or the fields whose whole values are trusted: JSONPaths, or the kinds identifiers, names, addresses, amounts and lines.',
    ),
  mentions: listOf(text).optional().describe('JSONPaths of prose in which each mentioned value is trusted.'),
  labels: listOf(
    z.union([
      text.transform((label) => ({ name: label, audience: undefined })),
      z.strictObject({
        name: text.describe('A declared label.'),
        audience: expression
          .optional()
          .describe(
            'CEL: one further place that may see this result. Or a JSONPath of its owner in the result.',
          ),
      }),
    ]),
  )
    .optional()
    .describe('The labels on the result.'),
})

const terms = z.strictObject({
  does: does.optional(),
  reversibility: z
    .union([
      reversibility.transform((is) => [{ is, when: undefined }]),
      listOf(
        z.strictObject({
          when: expression.optional().describe('CEL over `call` and `facts`.'),
          is: reversibility.describe('The reversibility when the condition holds.'),
        }),
      ),
    ])
    .optional()
    .describe(
      'Whether the effect can be taken back: a word, or a list whose first true entry applies. Default: irreversible.',
    ),
  target: z
    .record(text, z.enum(TARGET_KINDS))
    .optional()
    .describe('Whom or what it acts on: an argument or a CEL expression, and its kind.'),
  external: z
    .boolean()
    .optional()
    .describe('`true` makes every call public; `false` keeps every parsed target inside.'),
  sends: z
    .literal(false)
    .optional()
    .describe('`false`: it puts no data before its targets, so a url target does not make it a send.'),
  content: listOf(text).optional().describe('Arguments of free text, in which only links steer.'),
  inert: listOf(text).optional().describe('Arguments that steer nothing.'),
  steers: listOf(text).optional().describe('Arguments that steer, but add no recipient.'),
  original: listOf(text)
    .optional()
    .describe('Arguments whose text may not be lifted from untrusted content.'),
  reads: resources.describe(
    'The resources that it reads: an argument or a CEL expression, and the space of its key.',
  ),
  writes: resources.describe(
    'The resources that it writes: an argument or a CEL expression, and the space of its key.',
  ),
  returns: returns.optional().describe('What is trusted in the result, and its labels.'),
  sources: listOf(text)
    .optional()
    .describe(
      'The only tools that may name its external targets; none by default for a `grant`, `persist` or `edit-payee`.',
    ),
  mandate: listOf(text)
    .optional()
    .describe('After untrusted input, the principal must have used one of these words.'),
  asked: listOf(text)
    .optional()
    .describe('The acts or verbs of which the principal must have asked for one, such as `delete`.'),
  about: listOf(text).optional().describe('For `asked`: the things that it acts on, such as `mail`.'),
  verbatim: z
    .boolean()
    .optional()
    .describe(
      'Its names and plain values are commands, which only the policy or the principal, typing them whole, can give.',
    ),
  follows: z
    .int()
    .positive()
    .optional()
    .describe(
      'How many links, each given whole by a tool with this term, one request may read with no other origin.',
    ),
  leave: z
    .record(text, z.union([z.literal('request'), duration]))
    .optional()
    .describe(
      'Places that a yes to this call also endorses: an argument or a CEL expression, and for how long.',
    ),
  spend: text
    .optional()
    .describe('The amount that counts against a budget: an argument or a CEL expression.'),
  repeatable: z
    .boolean()
    .optional()
    .describe('Running it twice does no more than running it once, so an unknown outcome may be retried.'),
})

const invocation = z.strictObject({
  tool: text.describe('The tool to call.'),
  args: z.record(text, expression).default({}).describe('A CEL expression for each of its arguments.'),
})

const fact = invocation.extend({
  tool: text.optional().describe('The read-only tool to call.'),
  provider: name.optional().describe('In place of a tool: an evidence provider of the deployment.'),
  when: expression.optional().describe('CEL over `call`. When it is false, the fact is `null`.'),
  value: expression.describe("CEL over `call` and the look-up's `result`."),
  otherwise: z
    .json()
    .optional()
    .describe('Its value when the look-up fails, which must be the worst case. Default: the call is denied.'),
  cache: duration
    .optional()
    .describe('How long an answer is kept. Default: 10m for a tool, never for a provider.'),
})

const example = z.strictObject({
  args: z.record(text, z.json()).default({}).describe('Its arguments.'),
  result: z.json().optional().describe('What the tool answers.'),
  facts: z.record(text, z.json()).optional().describe("The answers to the contract's look-ups."),
})

export const contractFormat = terms.extend({
  does,
  cases: listOf(terms.extend({ when: expression.describe('CEL over `call` and `facts`.') }))
    .default([])
    .describe('Each term comes from the first case that applies and states it.'),
  facts: z
    .record(identifier, fact)
    .default({})
    .describe('Read-only look-ups, which expressions see as `facts.NAME`.'),
  sql: sqlFormat.optional().describe('The argument that is SQL. Its statements add to the terms.'),
  examples: listOf(example).optional().describe('Sample calls, for `interlock conform`.'),
  secret: listOf(text)
    .optional()
    .describe('Arguments that are kept only as keyed digests, besides those whose name or schema says so.'),
  undo: invocation
    .optional()
    .describe('The call that takes this one back, computed from `call` and `result`.'),
  idempotency: z
    .strictObject({ argument: text.describe('The argument that carries the key.') })
    .optional()
    .describe('Where the upstream takes an idempotency key.'),
  reconcile: invocation
    .extend({
      happened: expression.describe("CEL over `call`, `key` and the look-up's `result`."),
      settles: duration.prefault('1m').describe('How long the upstream may take to finish a call.'),
    })
    .optional()
    .describe('A read-only look-up that tells whether a call with an unknown outcome took effect.'),
})

export type WrittenTerms = z.output<typeof terms>
export type WrittenInvocation = z.output<typeof invocation>
export type WrittenContract = z.output<typeof contractFormat>
