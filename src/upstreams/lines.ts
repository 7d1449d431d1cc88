import { hash } from 'node:crypto'
import { InterlockError } from '../base/errors.js'
import { canonicalJson } from '../base/json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { FEATURES } from './mcp/features.js'
import type { Person, Upstream, UpstreamObserver } from './upstream.js'

const MAX_WAITING = 1024

export const keyOf = ({ tenant, principal }: Person) => hash('sha256', JSON.stringify([tenant, principal]))

export interface LineLimits {
  connections: number
  idleMs: number
}

/** One principal's connection to an upstream. */
export class Line {
  readonly upstream: Upstream
  users = 0
  idleTimer: NodeJS.Timeout | undefined
  /** Whose it is. A line that has only listed tools is nobody's yet. */
  key: string | undefined
  /** Set when it turns out to hold an older definition than the other lines. */
  isOutdated = false
  #own = new Map<string, ToolDefinition>()

  constructor(connect: (observer: UpstreamObserver) => Upstream, listing: Listing) {
    const { observer } = listing
    this.upstream = connect({
      log: observer.log,
      hide: observer.hide,
      onNotice: (notice) => observer.onNotice?.({ ...notice, owner: this.key }),
      onTools: (tools) => {
        listing.update(tools)
        this.#own = new Map(tools.map((tool) => [tool.name, tool]))
      },
      // A call goes out only if this line was shown the definition that was compared with the pinned one.
      offers: (tool) => {
        if (!observer.offers(tool)) return false
        const [shown, compared] = [this.#own.get(tool), listing.tools.get(tool)]
        if (FEATURES.has(tool) || (shown && shown === compared)) return true
        if (!shown || !compared || canonicalJson(shown) !== canonicalJson(compared)) {
          this.isOutdated = true
          return false
        }
        this.#own.set(tool, compared)
        return true
      },
    })
  }
}

/** The tools of all lines, each as it was last listed. */
export class Listing {
  tools = new Map<string, ToolDefinition>()

  constructor(
    readonly observer: UpstreamObserver,
    /** Whether principals may be shown different tools, so that one's list says nothing of another's. */
    private readonly variesByPrincipal: boolean,
  ) {}

  update(listed: ToolDefinition[]): void {
    const names = new Set(listed.map(({ name }) => name))
    const others = this.variesByPrincipal
      ? [...this.tools.values()].filter(({ name }) => !names.has(name))
      : []
    const all = [...others, ...listed]
    this.observer.onTools(all)
    this.tools = new Map(all.map((tool) => [tool.name, tool]))
  }
}

/** A bounded set of lines. Idle ones expire, and make room for new ones. */
export class Lines<Kept extends Line> {
  /** The least recently used comes first. */
  readonly #lines = new Map<string, Kept>()
  readonly #waiting: (() => void)[] = []
  readonly #closing = new Set<Promise<void>>()
  #isClosed = false

  constructor(
    private readonly limits: LineLimits,
    private readonly open: (key: string) => Kept,
  ) {}

  get(key: string): Kept | undefined {
    return this.#lines.get(key)
  }

  /** The key of the line that was used last. */
  get latest(): string | undefined {
    return [...this.#lines.keys()].at(-1)
  }

  async using<Result>(key: string, work: (upstream: Upstream) => Promise<Result>): Promise<Result> {
    while (!this.#lines.has(key) && !this.#makeRoom()) await this.#freed()
    const line = this.#lines.get(key) ?? this.open(key)
    line.key = key
    this.#lines.delete(key)
    this.#lines.set(key, line)
    line.users++
    try {
      return await work(line.upstream)
    } finally {
      if (--line.users === 0) this.#rest(key, line)
    }
  }

  drop(key: string): void {
    const line = this.#lines.get(key)
    if (!line) return
    this.#lines.delete(key)
    clearTimeout(line.idleTimer)
    const closing = line.upstream.close().finally(() => this.#closing.delete(closing))
    this.#closing.add(closing)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const key of this.#lines.keys()) this.drop(key)
    this.#wake()
    await Promise.all(this.#closing)
  }

  #makeRoom(): boolean {
    if (this.#isClosed) throw new InterlockError('unavailable', 'The upstream has been closed.')
    if (this.#lines.size < this.limits.connections) return true
    const idle = [...this.#lines].find(([, { users }]) => users === 0)
    if (idle) this.drop(idle[0])
    return idle !== undefined
  }

  /** Every call has a time limit, so the wait has one too. */
  #freed(): Promise<void> {
    if (this.#waiting.length >= MAX_WAITING)
      throw new InterlockError(
        'unavailable',
        `${MAX_WAITING} calls wait for a connection, which is the limit.`,
      )
    return new Promise((resolve) => this.#waiting.push(resolve))
  }

  #wake(): void {
    if (this.#waiting.length > 0) for (const wake of this.#waiting.splice(0)) wake()
  }

  #rest(key: string, line: Kept): void {
    if (this.#lines.get(key) !== line) return
    if (line.isOutdated) this.drop(key)
    else if (line.idleTimer) line.idleTimer.refresh()
    else line.idleTimer = setTimeout(() => line.users === 0 && this.drop(key), this.limits.idleMs).unref()
    this.#wake()
  }
}
