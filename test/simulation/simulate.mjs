import { Conversations } from './conversations.mjs'
import { Crossings } from './crossings.mjs'
import { Schedule } from './schedule.mjs'

export const ROUTES = { calls: Schedule, models: Conversations, edge: Crossings }

/** With `audit`, the log is also exported, verified and replayed. */
export async function simulate(rig, seed, { route = 'calls', sabotage, audit = false } = {}) {
  const schedule = new ROUTES[route](rig, seed, sabotage)
  const { machine, model, trace } = schedule
  await schedule.run()
  if (audit && !model.violation) {
    await rig.audit(machine.store).catch(({ message, receipt }) => {
      model.violation = {
        invariant: 'the log verifies and replays',
        detail: `receipt ${receipt}: ${message}`,
      }
    })
  }
  await machine.store.close()
  return {
    violation: model.violation,
    trace,
    sharedCalls: model.sharedCalls,
    effects: model.effects.length,
    receipts: model.receipts.size,
  }
}
