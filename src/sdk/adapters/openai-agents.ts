import { randomUUID } from 'node:crypto'
import { type Tool, tool } from '@openai/agents'
import type { Task } from '../types.js'
import { type AdapterOptions, modelTools } from './model-tools.js'

export type { AdapterOptions, LocalFunction, Pause } from './model-tools.js'

/**
 * The task's tools for OpenAI Agents. A hold ends the run with an interruption. `state.approve` approves
 * nothing: the call is then put to Interlock again.
 *
 * @example
 * await run(new Agent({ name: 'ops', tools: await interlockTools(task) }), prompt)
 */
export async function interlockTools(task: Task, options: AdapterOptions = {}): Promise<Tool[]> {
  return (await modelTools(task, options)).map(({ name, description, inputSchema, isHeld, reply }) =>
    tool({
      name,
      description,
      // Strict mode would refuse most schemas that have optional arguments. Interlock checks them itself.
      strict: false,
      parameters: {
        type: 'object',
        properties: {},
        required: [],
        additionalProperties: true,
        ...inputSchema,
      },
      needsApproval: async (_, args, callId) => callId !== undefined && isHeld(args, callId),
      execute: async (args, _, details) =>
        (await reply(args, details?.toolCall?.callId ?? randomUUID(), details?.signal)).text,
    }),
  )
}
