import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client'
import { InterlockError } from '../../base/errors.js'
import { secretIn } from '../../deployment/keyring.js'
import type { Read } from '../../monitor/door.js'
import { sha256 } from '../../receipts/chain.js'
import { bearerToken } from '../http.js'
import type { Route } from '../route.js'
import type { Watcher } from './watchers.js'

const BUCKETS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60]

export function metricsOf({ deployment, runningCalls, holds, stops, ledger }: Read): {
  watcher: Watcher
  route: Route
} {
  const registry = new Registry()
  const named = (name: string, help: string) => ({ name: `interlock_${name}`, help, registers: [registry] })
  const gauge = (name: string, help: string, read: () => number) =>
    new Gauge({
      ...named(name, help),
      collect() {
        this.set(read())
      },
    })
  collectDefaultMetrics({ register: registry })
  gauge('running_calls', 'Permitted calls on this node that have no outcome yet.', () => runningCalls.count)
  gauge('open_holds', 'Holds that are pending, or approved and unused.', () => holds.open().length)
  gauge('stops', 'Stops in force.', () => stops.list().length)
  const policy = new Gauge({
    ...named('policy_info', 'The policy in force, and the mode.'),
    labelNames: ['version', 'mode'],
  })
  const decisions = new Counter({
    ...named('decisions_total', 'Calls answered.'),
    labelNames: ['tool', 'verdict', 'rule'],
  })
  const outcomes = new Counter({
    ...named('outcomes_total', 'How permitted calls ended.'),
    labelNames: ['tool', 'status'],
  })
  const seconds = new Histogram({
    ...named(
      'call_seconds',
      "From arrival to answer, with the tool's own time and any wait for an approver.",
    ),
    labelNames: ['verdict'],
    buckets: BUCKETS_SECONDS,
  })

  runningCalls.on('outcome', (tool, { status }) => outcomes.inc({ tool, status }))
  const watcher: Watcher = (_, tool) => {
    const stopTimer = seconds.startTimer()
    return (answer) => {
      const { verdict } = answer
      stopTimer({ verdict })
      decisions.inc({ tool, verdict, rule: answer.rule ?? '' })
    }
  }

  // Counts by rule would tell an agent what other work is being refused, so they need a credential.
  const expected = sha256(secretIn(deployment.data.credentialFile('metrics')))
  const handle: Route['handle'] = async (request, response) => {
    if (sha256(bearerToken(request) ?? '') !== expected) {
      throw new InterlockError(
        'unauthenticated',
        "Metrics need the data folder's credentials/metrics as a bearer token.",
      )
    }
    policy.reset()
    policy.set({ version: ledger.policy.version, mode: deployment.settings.mode }, 1)
    const text = await registry.metrics()
    response.writeHead(200, { 'content-type': registry.contentType }).end(text)
  }
  return { watcher, route: { path: '/metrics', handle } }
}
