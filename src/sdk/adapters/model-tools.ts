import { createHash } from 'node:crypto'
import { messageOf } from '../../base/errors.js'
import { canonicalJson, type JsonObject, writeJson } from '../../base/json.js'
import { HeldError, SdkError } from '../errors.js'
import { asJson } from '../task.js'
import type { Arguments, CallOptions, Task } from '../types.js'

const MAX_KEPT_REPLIES = 1000

/** The function of a `local: true` tool, and how a model is to call it. */
export interface LocalFunction {
  description: string
  /** A JSON Schema of type `object`. */
  inputSchema: JsonObject
  run(args: Arguments): unknown
}

/** Why a run paused. */
export interface Pause {
  hold: string
  rule: string
  tool: string
  /** The framework's id of the tool call. */
  callId: string
}

export interface AdapterOptions {
  /** By the tools' names in the policy. A local tool with no function here is not offered. */
  functions?: Record<string, LocalFunction>
  /** Told of a hold each time that its call is asked for, so perhaps more than once. */
  onHold?(pause: Pause): void
}

/** What the model is told. With `pause`, the call was held. */
interface Reply {
  text: string
  isError: boolean
  pause?: Pause
}

export interface ModelTool {
  name: string
  description: string
  inputSchema: JsonObject
  /**
   * For a framework that asks whether to pause before it executes. Interlock decides and acts in one step, so
   * a permitted call runs now, once, and `reply` hands over its result.
   */
  isHeld(args: unknown, callId: string): Promise<boolean>
  reply(args: unknown, callId: string, signal?: AbortSignal): Promise<Reply>
}

type Invoke = (args: Arguments, options: CallOptions) => Promise<Reply>

function invokerOf(task: Task, tool: string, local: LocalFunction | undefined): Invoke {
  if (!local) {
    return async (args, options) => {
      const { text, isError, result } = await task.call(tool, args, options)
      return { text: text || writeJson(result.structuredContent ?? ''), isError }
    }
  }
  const guarded = task.guard(tool, (args) => local.run(args))
  return async (args, options) => {
    const value = await guarded(args, options)
    return { text: typeof value === 'string' ? value : writeJson(asJson(value)), isError: false }
  }
}

/** The task's tools, in the form that every adapter starts from. */
export async function modelTools(
  task: Task,
  { functions = {}, onHold }: AdapterOptions,
): Promise<ModelTool[]> {
  const kept = new Map<string, Promise<Reply>>()

  return (await task.tools()).flatMap((listed): ModelTool[] => {
    const { tool, name } = listed
    const local = listed.local ? functions[tool] : undefined
    const { description = tool, inputSchema } = local ?? listed
    if (!inputSchema) return []
    const invoke = invokerOf(task, tool, local)
    // A framework runs a step again when it resumes, perhaps in another process. The key makes that one call.
    const keyOf = (args: unknown, callId: string) =>
      createHash('sha256')
        .update(canonicalJson([task.id, tool, callId, args]))
        .digest('base64url')

    async function ask(args: unknown, callId: string, signal?: AbortSignal): Promise<Reply> {
      try {
        return await invoke(args as Arguments, { key: keyOf(args, callId), wait: '0s', signal })
      } catch (error) {
        signal?.throwIfAborted()
        if (error instanceof SdkError && error.code === 'unauthenticated') throw error
        const pause =
          error instanceof HeldError ? { hold: error.hold, rule: error.rule, tool, callId } : undefined
        if (pause) onHold?.(pause)
        return { text: messageOf(error), isError: true, pause }
      }
    }

    return [
      {
        ...{ name, description, inputSchema },
        async isHeld(args, callId) {
          const key = keyOf(args, callId)
          const reply = kept.get(key) ?? ask(args, callId)
          kept.set(key, reply)
          const [oldest] = kept.keys()
          if (oldest && kept.size > MAX_KEPT_REPLIES) kept.delete(oldest)
          let isFinal = false
          try {
            isFinal = !(await reply).pause
            return !isFinal
          } finally {
            if (!isFinal) kept.delete(key)
          }
        },
        reply(args, callId, signal) {
          const key = keyOf(args, callId)
          const reply = kept.get(key) ?? ask(args, callId, signal)
          kept.delete(key)
          return reply
        },
      },
    ]
  })
}
