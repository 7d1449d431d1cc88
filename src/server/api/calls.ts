import { isAbsolute } from 'node:path'
import { z } from 'zod'
import type { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import { type Json, type JsonObject, writeJson } from '../../base/json.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import { isEdgeTool } from '../../policy/edge.js'
import { duration } from '../../policy/format/common.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import { jsonObject, type toolView } from '../calls/answers.js'
import { CALLS_PATH } from '../calls/paths.js'
import { operation } from './operation.js'

const MAX_WAIT_MS = 600_000

const wait = duration.refine((ms) => ms <= MAX_WAIT_MS, 'must be at most 10m').optional()
const manner = z.strictObject({
  wait: wait.describe('How long to wait for an approver, such as "30s". Default: holds.wait.'),
  key: z.string().min(1).max(200).optional().describe('Calls with the same key are one call.'),
})
const call = manner.extend({
  tool: z.string().min(1).max(500).describe('As the policy names it, such as "mail.send".'),
  args: jsonObject.default({}),
})
const cwd = z
  .string()
  .max(4096)
  .refine(isAbsolute, 'must be an absolute path')
  .optional()
  .describe("Where a local tool's relative paths start. Default: the folder of interlock.yaml.")

/** Without this signal a held call could start after its caller had left. */
function watched(gone: Cancellation | undefined): Cancellation {
  if (gone) return gone
  throw new InterlockError('not-found', `This operation is served under ${CALLS_PATH}, not under /api/.`)
}

function outcomeOf(status: 'ok' | 'error' | 'unknown', value: Json = ''): UpstreamOutcome {
  const text = typeof value === 'string' ? value : writeJson(value)
  if (status === 'unknown') return { status, reason: `The agent does not know how the call ended. ${text}` }
  const result: JsonObject = { content: [{ type: 'text', text }], isError: status === 'error' }
  if (typeof value !== 'string') result.structuredContent = value
  return { status: 'answered', result, text: writeJson(result) }
}

export const callOperations = {
  'calls/tools': operation({
    summary: "List the tools in the caller's scope.",
    roles: ['agent'],
    input: z.strictObject({}),
    run: (_, { identity, read: { catalogue } }) => ({
      tools: identity.scope.tools.flatMap((tool): z.output<typeof toolView>[] => {
        const named = { tool, name: clientNameOf(tool), local: catalogue.isLocal(tool) }
        if (named.local) return isEdgeTool(tool) ? [] : [named]
        const definition = catalogue.definition(tool)
        if (!definition) return []
        const description = typeof definition.description === 'string' ? definition.description : undefined
        return [{ ...named, description, inputSchema: definition.inputSchema }]
      }),
    }),
  }),

  'calls/run': operation({
    summary: "Call an upstream's tool.",
    roles: ['agent'],
    input: call,
    run: ({ wait: waitMs, ...asked }, { identity, agentCalls, gone }) =>
      agentCalls.run(identity.scope, { ...asked, waitMs }, watched(gone)),
  }),

  'calls/ask': operation({
    summary: 'Ask before running a local tool. Run it only if the status is "proceed".',
    roles: ['agent'],
    input: call.extend({ cwd }),
    run: ({ wait: waitMs, ...asked }, { identity, agentCalls, gone }) =>
      agentCalls.ask(identity.scope, { ...asked, waitMs }, watched(gone)),
  }),

  'calls/report': operation({
    summary: 'Say how a permitted local call ended.',
    roles: ['agent'],
    input: z.strictObject({
      receipt: z.int().positive(),
      status: z.enum(['ok', 'error', 'unknown']).default('ok'),
      result: z.custom<Json>().optional().describe('What it returned, or what went wrong.'),
    }),
    async run({ receipt, status, result }, { identity, agentCalls }) {
      await agentCalls.report(identity.scope, receipt, outcomeOf(status, result))
      return { receipt }
    },
  }),

  'calls/hold': operation({
    summary: 'Read one of the caller\'s own holds. With "wait", answer when it is decided or the time is up.',
    roles: ['agent'],
    input: z.strictObject({ hold: z.string().max(200), wait }),
    run: ({ hold, wait: waitMs = 0 }, { identity, agentCalls, gone }) =>
      agentCalls.hold(identity.scope, hold, waitMs, watched(gone)),
  }),

  'calls/resume': operation({
    summary: 'Ask for a held call again, with the arguments that were held.',
    roles: ['agent'],
    input: manner.extend({ hold: z.string().max(200), cwd }),
    run({ hold, wait: waitMs, ...rest }, { identity: { scope }, read, calls, agentCalls, gone }) {
      const held = { ...calls.heldCall(scope, hold), ...rest, waitMs }
      return agentCalls[read.catalogue.isLocal(held.tool) ? 'ask' : 'run'](scope, held, watched(gone))
    },
  }),
}
