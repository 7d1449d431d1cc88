import { randomUUID } from 'node:crypto'
import { ToolMessage } from '@langchain/core/messages'
import { type StructuredToolInterface, type ToolRunnableConfig, tool } from '@langchain/core/tools'
import { interrupt } from '@langchain/langgraph'
import type { Task } from '../types.js'
import { type AdapterOptions, modelTools } from './model-tools.js'

export type { AdapterOptions, LocalFunction, Pause } from './model-tools.js'

/**
 * The task's tools for LangChain. A hold is an interrupt whose value is a `Pause`, so the agent needs a
 * checkpointer. The value that it is resumed with approves nothing: the call is put to Interlock again.
 *
 * @example
 * createAgent({ model, tools: await interlockTools(task), checkpointer: new MemorySaver() })
 */
export async function interlockTools(
  task: Task,
  options: AdapterOptions = {},
): Promise<StructuredToolInterface[]> {
  return (await modelTools(task, options)).map(({ name, description, inputSchema, reply }) =>
    tool(
      async (args: unknown, { toolCall, signal }: ToolRunnableConfig) => {
        const callId = toolCall?.id ?? randomUUID()
        const { text, isError, pause } = await reply(args, callId, signal)
        // `interrupt` returns once for each earlier resume, and then throws. So a run stays paused while it is held.
        while (pause) interrupt(pause)
        return new ToolMessage({
          name,
          content: text,
          tool_call_id: callId,
          status: isError ? 'error' : 'success',
        })
      },
      { name, description, schema: inputSchema },
    ),
  )
}
