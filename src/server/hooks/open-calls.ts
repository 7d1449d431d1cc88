import type { Clock } from '../../monitor/clock.js'
import type { ToolUse } from './clients.js'

const MAX_OPEN_CALLS = 500
const PATIENCE_MS = 3_600_000

export interface Report {
  output: string
  isError: boolean
}

/** Records how a call ended. Without a report, the client never said. It never rejects. */
type Settle = (report?: Report) => Promise<unknown>

interface OpenCall {
  session: string
  id: string
  settle: Settle
  cancelTimer(): void
}

/** The calls that a client may be running, oldest first. */
export class OpenCalls {
  readonly #calls = new Set<OpenCall>()

  constructor(private readonly clock: Clock) {}

  add({ session, id }: ToolUse, settle: Settle): void {
    const [oldest] = this.#calls
    if (oldest && this.#calls.size >= MAX_OPEN_CALLS) void this.#end(oldest)
    const call = { session, id, settle, cancelTimer: this.clock.after(PATIENCE_MS, () => this.#end(call)) }
    this.#calls.add(call)
  }

  /** False when no such call is open. */
  async report({ session, id }: ToolUse, report: Report): Promise<boolean> {
    const call = [...this.#calls].findLast((each) => each.session === session && each.id === id)
    if (call) await this.#end(call, report)
    return call !== undefined
  }

  /** Gives up on one session's calls, or on all. */
  async abandon(session?: string): Promise<void> {
    const calls = [...this.#calls].filter((call) => (session ?? call.session) === call.session)
    await Promise.all(calls.map((call) => this.#end(call)))
  }

  #end(call: OpenCall, report?: Report): Promise<unknown> {
    this.#calls.delete(call)
    call.cancelTimer()
    return call.settle(report)
  }
}
