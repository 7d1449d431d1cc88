import type { VerifiedScope } from '../../authority/scope.js'
import type { Answer, Ask, Begun, Calls, Read } from '../../monitor/door.js'
import type { Verdict } from '../../receipts/receipt.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import { around } from '../around.js'

export interface Answered {
  verdict: Verdict
  rule?: string
  receipt?: number
  /** Absent for a local call, which ends later. */
  outcome?: UpstreamOutcome
}

/** Told of each call as it starts, and returns what to tell of its answer. It can change neither. */
export type Watcher = (scope: VerifiedScope, tool: string, ask: Ask) => (answer: Answered) => void

const answeredBy = (answer: Answer | Begun): Answered => ({
  ...answer,
  verdict: answer.verdict === 'begun' ? 'permit' : answer.verdict === 'ask' ? 'hold' : answer.verdict,
})

/** The one path, with metrics, spans and logs taken from outside it. */
export function watched(calls: Calls, { ledger }: Read, watchers: readonly Watcher[]): Calls {
  if (watchers.length === 0) return calls
  return around(calls, async (scope, ask, onward) => {
    // An agent can make names up, and each would be a new series.
    const tool = ledger.policy.contracts.has(ask.tool) ? ask.tool : 'unknown'
    const endings = watchers.map((watch) => watch(scope, tool, ask))
    const answer = await onward()
    for (const end of endings) end(answeredBy(answer))
    return answer
  })
}
