import type { VerifiedScope } from '../../authority/scope.js'
import type { Answer, Ask } from '../../monitor/ask.js'
import { Monitor } from '../../monitor/monitor.js'
import type { Parts } from '../../monitor/parts.js'

/** Told of each call as it starts, and returns what to tell of its answer. It can change neither. */
export type Watcher = (scope: VerifiedScope, tool: string, ask: Ask) => (answer: Answer) => void

/** The one path, with metrics, spans and logs taken from outside it. */
export class WatchedMonitor extends Monitor {
  constructor(
    parts: Parts,
    private readonly watchers: readonly Watcher[],
  ) {
    super(parts)
  }

  override async act(scope: VerifiedScope, ask: Ask): Promise<Answer> {
    // An agent can make names up, and each would be a new series.
    const tool = this.parts.ledger.policy.contracts.has(ask.tool) ? ask.tool : 'unknown'
    const endings = this.watchers.map((watch) => watch(scope, tool, ask))
    const answer = await super.act(scope, ask)
    for (const end of endings) end(answer)
    return answer
  }
}
