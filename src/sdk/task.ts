import { messageOf } from '../base/errors.js'
import { ExactNumber, type Json, type JsonObject } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { InputOf } from '../server/api/api.js'
import { accepted, type Connection, resultOf, withSdkErrors } from './answers.js'
import { SdkError, UnauthenticatedError, UnknownOutcomeError } from './errors.js'
import type { Requester } from './request.js'
import type { Arguments, CallOptions, CallResult, Duration, HoldStatus, Narrowing, Task } from './types.js'

/** Short enough for a proxy not to give up on it. */
const POLL = '25s'

/** Gets a new token for a task, from a launcher. */
export type Renew = (task: string, ttl: Duration | undefined) => Promise<string>

export const idOf = (task: Task | string) => (typeof task === 'string' ? task : task.id)

/** Unverified, and used only to name the task. */
function namesIn(token: string): { task: string; request: string } {
  try {
    const { task, request } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString())
    if (typeof task === 'string' && typeof request === 'string') return { task, request }
  } catch {
    // Whatever is wrong with it, the advice is the same.
  }
  throw new UnauthenticatedError(
    'This is not a task\'s token. Get one from a launcher, or from "interlock token".',
  )
}

/** What a function returned, as JSON. Dates and big integers become text. */
export function asJson(value: unknown): Json {
  const digits = (_: string, each: unknown) =>
    typeof each === 'bigint' || each instanceof ExactNumber ? String(each) : each
  return parseJson(JSON.stringify(value, digits) ?? 'null')
}

export class TaskClient implements Task {
  readonly id: string
  readonly request: string
  readonly #connection: Connection
  readonly #renew: Renew | undefined
  readonly #ttl: Duration | undefined
  #token: string
  #renewal: Promise<void> | undefined

  constructor(connection: Connection, token: string, renew?: Renew, ttl?: Duration) {
    const { task, request } = namesIn(token)
    this.id = task
    this.request = request
    this.#connection = connection
    this.#token = token
    this.#renew = renew
    this.#ttl = ttl
  }

  get token(): string {
    return this.#token
  }

  async tools() {
    return (await this.#send('calls/tools', {})).tools
  }

  call(tool: string, args: Arguments = {}, { signal, wait, key }: CallOptions = {}): Promise<CallResult> {
    return this.#run('calls/run', { tool, args: args as JsonObject, wait, key }, signal)
  }

  async resume(hold: string, { signal, wait, key }: CallOptions = {}): Promise<CallResult> {
    // Resuming a local call here would use up its approval with no function to run.
    const [{ tool }, tools] = await Promise.all([this.#send('calls/hold', { hold }, signal), this.tools()])
    if (tools.some((each) => each.tool === tool && each.local))
      throw new SdkError(
        'invalid',
        `${tool} is local. Call its guarded function again with the same arguments.`,
      )
    return this.#run('calls/resume', { hold, wait, key }, signal)
  }

  guard<Args extends Arguments, Result>(tool: string, run: (args: Args) => Result | Promise<Result>) {
    return async (args: Args, { signal, wait, key }: CallOptions = {}): Promise<Result> => {
      const input = { tool, args: args as JsonObject, wait, key, cwd: process.cwd() }
      const answer = await this.#withToken(async (send) => accepted(await send('calls/ask', input, signal)))
      if (answer.status === 'answered') {
        const { text, isError, result } = resultOf(answer)
        if (isError) throw new Error(text)
        return ('structuredContent' in result ? result.structuredContent : text) as Result
      }
      let value: Result
      try {
        value = await run(answer.args as Args)
      } catch (error) {
        await this.#report(answer.receipt, 'error', messageOf(error))
        throw error
      }
      await this.#report(answer.receipt, 'ok', value)
      return value
    }
  }

  async waitForHold(hold: string, { signal, wait }: Omit<CallOptions, 'key'> = {}): Promise<HoldStatus> {
    // Every hold has a deadline, which ends this loop.
    for (;;) {
      const status = await this.#send('calls/hold', { hold, wait: wait ?? POLL }, signal)
      if (status.state !== 'pending' || wait !== undefined) return status
    }
  }

  async delegate(narrowing: Narrowing & { message?: string }): Promise<Task> {
    const { token } = await this.#send('tasks/derive', narrowing)
    return new TaskClient(this.#connection, token, this.#renew, narrowing.ttl)
  }

  message(to: Task | string, text: string) {
    return this.#send('tasks/message', { to: idOf(to), text })
  }

  answer(answer: Json) {
    return this.#send('tasks/answer', { answer } as InputOf<'tasks/answer'>)
  }

  async #run<Name extends 'calls/run' | 'calls/resume'>(
    name: Name,
    input: InputOf<Name>,
    signal?: AbortSignal,
  ) {
    const answer = await this.#withToken(async (send) => accepted(await send(name, input, signal)))
    if (answer.status === 'answered') return resultOf(answer)
    throw new SdkError('invalid', 'A local tool runs only under a guard.')
  }

  /** A result that is not on record is kept back, as the gateway keeps back an upstream's. */
  async #report(receipt: number, status: 'ok' | 'error', value: unknown): Promise<void> {
    try {
      await this.#send('calls/report', { receipt, status, result: asJson(value) })
    } catch (cause) {
      const message = `The function ran, but its outcome could not be recorded. ${messageOf(cause)}`
      throw new UnknownOutcomeError(message, { cause, receipt })
    }
  }

  readonly #send: Requester = (name, input, signal) => this.#withToken((send) => send(name, input, signal))

  /** Nothing runs under an expired token, so it is safe to try once more with a new one. */
  async #withToken<Result>(work: (send: Requester) => Promise<Result>): Promise<Result> {
    const token = this.#token
    try {
      return await work(withSdkErrors(this.#connection(token)))
    } catch (error) {
      if (!(error instanceof UnauthenticatedError) || !this.#renew) throw error
      if (token === this.#token) {
        this.#renewal ??= this.#renew(this.id, this.#ttl)
          .then((renewed) => {
            this.#token = renewed
          })
          .finally(() => {
            this.#renewal = undefined
          })
        await this.#renewal
      }
      return work(withSdkErrors(this.#connection(this.#token)))
    }
  }
}
