import { dynamicTool, jsonSchema, type ModelMessage, type ToolSet } from 'ai'
import type { Task } from '../types.js'
import { type AdapterOptions, modelTools } from './model-tools.js'

export type { AdapterOptions, LocalFunction, Pause } from './model-tools.js'

function wasPaused(messages: ModelMessage[], callId: string): boolean {
  const parts = messages.findLast(({ role }) => role === 'assistant')?.content
  return (
    Array.isArray(parts) &&
    parts.some((part) => part.type === 'tool-approval-request' && part.toolCallId === callId)
  )
}

/**
 * The task's tools for the Vercel AI SDK. A hold ends the run with a `tool-approval-request`. Answering that
 * approves nothing: the call is then put to Interlock again.
 *
 * @example
 * await generateText({ model, prompt, tools: await interlockTools(task), stopWhen: stepCountIs(10) })
 */
export async function interlockTools(task: Task, options: AdapterOptions = {}): Promise<ToolSet> {
  const tools = await modelTools(task, options)
  return Object.fromEntries(
    tools.map(({ name, description, inputSchema, isHeld, reply }) => [
      name,
      dynamicTool({
        description,
        inputSchema: jsonSchema(inputSchema),
        // On resuming, the framework asks again, and drops the call unless the answer is still yes.
        needsApproval: (args, { toolCallId, messages }) =>
          wasPaused(messages, toolCallId) || isHeld(args, toolCallId),
        async execute(args, { toolCallId, abortSignal }) {
          const { text, isError } = await reply(args, toolCallId, abortSignal)
          if (isError) throw new Error(text)
          return text
        },
      }),
    ]),
  )
}
