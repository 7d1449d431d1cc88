import { setTimeout as sleep } from 'node:timers/promises'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { messageOf } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import type { StoredCall } from '../../history/events.js'
import type { Answer, Door, Notes, Refused } from '../../monitor/door.js'
import { referIfRunningElsewhere } from '../peers/elsewhere.js'
import type { ToolReply } from './backend.js'
import { quote, RpcError } from './message.js'
import { replyFor } from './replies.js'

const POLL_INTERVAL_MS = 2000
/** A poll that starts the call waits this long for its result. */
const RESULT_WAIT_MS = 2000

/** It holds no result: that is evidence, which is kept once and can be erased. */
interface HeldTask {
  id: string
  context: string
  tool: string
  /** The latest: a hold that events have overtaken is followed by another. */
  hold: string
  /** The call runs under this idempotency key, by which it is found again, even after a crash. */
  key: string
  createdAt: number
  updatedAt: number
  /** The earlier call whose result answered it. */
  repeats?: number
  denial?: Refused
  isCancelled?: boolean
}

/** Held calls as MCP tasks. Only a poll runs one, so it never runs after its caller has gone. */
export class HeldTasks {
  readonly #notes: Notes<HeldTask>
  readonly #running = new Map<string, Cancellation>()

  constructor(private readonly door: Pick<Door, 'calls' | 'read' | 'notes'>) {
    this.#notes = door.notes('mcp-task')
  }

  /** The same held call, asked for again, is the same task. */
  async open(scope: VerifiedScope, hold: string, key: string | undefined): Promise<ToolReply> {
    const { holds, ledger } = this.door.read
    const id = `mcp-task_${hold}`
    const task = await this.#change(scope, () => {
      const known = this.#notes.kept.get(id)
      if (known && !known.denial) return known
      const now = ledger.now()
      const { context, tool } = holds.get(hold)
      const opened = { id, context, tool, hold, key: key ?? id, createdAt: now, updatedAt: now }
      this.#notes.kept.put(id, opened)
      return opened
    })
    return { result: { ...viewOf(task, waiting(task)), resultType: 'task' } }
  }

  async poll(scope: VerifiedScope, id: string): Promise<JsonObject> {
    const task = this.find(scope, id)
    const { holds } = this.door.read
    const isDue = !task.denial && !task.isCancelled && holds.get(task.hold).state !== 'pending'
    if (isDue && !this.#running.has(id) && !this.#callOf(scope, task)) {
      const cancellation = new Cancellation()
      const ended = this.#run(scope, task, cancellation).finally(() => this.#running.delete(id))
      this.#running.set(id, cancellation)
      await Promise.race([ended, sleep(RESULT_WAIT_MS, undefined, { ref: false })])
    }
    // As a change, so that no result is shown before it is durable.
    return this.#change(scope, () => this.#view(scope, this.#notes.kept.get(id) ?? task))
  }

  async cancel(scope: VerifiedScope, id: string): Promise<void> {
    const { calls, read } = this.door
    const task = this.find(scope, id)
    const call = this.#callOf(scope, task)
    if (call) referIfRunningElsewhere(read.store.fleet, call.record.seq)
    this.#running.get(id)?.cancel('The caller cancelled the task.')
    await calls.withdraw(scope, task.hold, 'cancelled')
    await this.#change(scope, () => {
      // A call that was permitted has an outcome to tell, whatever that is.
      if (!task.denial && !this.#callOf(scope, task)) this.#update(id, { isCancelled: true })
    })
  }

  /** Another context has not taken in the call's result, and a narrower token may not. */
  find({ context, tools }: VerifiedScope, id: string): HeldTask {
    const task = this.#notes.kept.get(id)
    if (task?.context === context && tools.includes(task.tool)) return task
    throw new RpcError(RPC_ERROR.invalidParams, `There is no task ${quote(id)}.`)
  }

  async #run(scope: VerifiedScope, task: HeldTask, cancellation: Cancellation): Promise<void> {
    const { calls, read } = this.door
    const caller = { cancellation, idempotencyKey: task.key }
    let answer: Answer
    try {
      answer = await calls.act(scope, { ...calls.heldCall(scope, task.hold), caller, waitMs: 0 })
    } catch (error) {
      answer = { verdict: 'deny', rule: 'unavailable', text: messageOf(error) }
    }
    if (answer.verdict === 'permit' && answer.repeats === undefined) return
    const change =
      answer.verdict === 'permit'
        ? { repeats: answer.repeats }
        : answer.verdict === 'hold'
          ? { hold: answer.hold }
          : { denial: answer }
    await this.#change(scope, () => this.#update(task.id, change)).catch((error) =>
      read.log(`Could not update ${task.id}: ${messageOf(error)}`),
    )
  }

  #change<Result>(scope: VerifiedScope, work: () => Result): Promise<Result> {
    return this.#notes.change(work, scope)
  }

  #update(id: string, change: Partial<HeldTask>): void {
    const updatedAt = this.door.read.ledger.now()
    this.#notes.kept.put(id, { ...(this.#notes.kept.get(id) as HeldTask), ...change, updatedAt })
  }

  #callOf(scope: VerifiedScope, { tool, key, hold, context, repeats }: HeldTask): StoredCall | undefined {
    const { attempts, holds } = this.door.read
    if (repeats !== undefined) return attempts.call(repeats)
    // The key is the client's own if it gave one, and other calls may have been made under it.
    const keyed = attempts.underKey(scope, tool, key)
    const { action, receipt } = holds.get(hold)
    const isOwn =
      keyed?.record.context === context && keyed.record.action === action && keyed.record.seq > receipt
    return isOwn ? keyed : undefined
  }

  #view(scope: VerifiedScope, task: HeldTask): JsonObject {
    if (task.isCancelled) return viewOf(task, { status: 'cancelled' })
    if (task.denial) return viewOf(task, completed(replyFor(task.denial)))
    const call = this.#callOf(scope, task)
    if (!call) return viewOf(task, waiting(task))
    if (!call.outcome || this.#running.has(task.id))
      return viewOf(task, { status: 'working', statusMessage: 'The call is running.' })
    const outcome =
      call.outcome.status === 'unknown'
        ? ({ status: 'unknown', reason: 'No answer came from its tool.' } as const)
        : this.door.calls.outcomeOf(call)
    const reply = replyFor({ verdict: 'permit', receipt: call.record.seq, outcome })
    return viewOf({ ...task, updatedAt: call.outcome.time }, completed(reply))
  }
}

const waiting = ({ hold }: HeldTask) => ({
  status: 'working',
  statusMessage: `The call has not run. It waits for a person to decide hold ${hold}.`,
})

function completed(reply: ToolReply): JsonObject {
  if ('error' in reply) return { status: 'failed', error: reply.error }
  return { status: 'completed', result: { content: [], ...reply.result, resultType: 'complete' } }
}

function viewOf({ id, createdAt, updatedAt }: HeldTask, state: JsonObject): JsonObject {
  return {
    resultType: 'complete',
    taskId: id,
    createdAt: new Date(createdAt).toISOString(),
    lastUpdatedAt: new Date(updatedAt).toISOString(),
    ttlMs: null,
    pollIntervalMs: POLL_INTERVAL_MS,
    ...state,
  }
}
