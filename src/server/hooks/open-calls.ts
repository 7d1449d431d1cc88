import { canonicalJson } from '../../base/json.js'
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
  use: ToolUse
  settle: Settle
  cancelTimer(): void
}

/** The calls that a client may be running, oldest first. */
export class OpenCalls {
  readonly #calls = new Set<OpenCall>()

  constructor(private readonly clock: Clock) {}

  add(use: ToolUse, settle: Settle): void {
    const [oldest] = this.#calls
    if (oldest && this.#calls.size >= MAX_OPEN_CALLS) void this.#end(oldest)
    const call = { use, settle, cancelTimer: this.clock.after(PATIENCE_MS, () => this.#end(call)) }
    this.#calls.add(call)
  }

  /** Whether this very call is open already. */
  has(use: ToolUse): boolean {
    const open = this.#find(use)?.use
    return open?.cwd === use.cwd && canonicalJson(open.input) === canonicalJson(use.input)
  }

  /** False when no such call is open. */
  async report(use: ToolUse, report: Report): Promise<boolean> {
    const call = this.#find(use)
    if (call) await this.#end(call, report)
    return call !== undefined
  }

  /** Gives up on one session's calls, or on all. */
  async abandon(session?: string): Promise<void> {
    const calls = [...this.#calls].filter(({ use }) => (session ?? use.session) === use.session)
    await Promise.all(calls.map((call) => this.#end(call)))
  }

  #find({ session, id }: ToolUse): OpenCall | undefined {
    return [...this.#calls].findLast(({ use }) => use.session === session && use.id === id)
  }

  #end(call: OpenCall, report?: Report): Promise<unknown> {
    this.#calls.delete(call)
    call.cancelTimer()
    return call.settle(report)
  }
}
