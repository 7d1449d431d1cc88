import { afterAll, beforeAll, expect, test } from 'vitest'
import { Permit } from '../../dist/catalogue/permit.js'
import { Rig } from './rig.mjs'
import { simulate } from './schedule.mjs'

let rig
beforeAll(async () => {
  rig = await Rig.open()
})
afterAll(() => rig.close())

test('the invariants hold in the first schedules, which reach every kind of answer', async () => {
  const answers = new Set()
  let shared = 0
  for (let seed = 1; seed <= 100; seed++) {
    const { violation, trace, sharedCalls } = await simulate(rig, seed, { audit: seed % 10 === 0 })
    shared += sharedCalls
    expect(violation, `node bench/simulate.mjs --seed ${seed} --schedules 1`).toBeUndefined()
    for (const line of trace) answers.add(/(?:answer to|report of) \d+: (.+)/.exec(line)?.[1])
  }
  expect(shared).toBeGreaterThan(0)
  const denials = ['budget', 'stop', 'token', 'scope', 'unavailable', 'unknown-outcome', 'read-grant-send']
  expect([...answers]).toEqual(
    expect.arrayContaining([
      ...['answered', 'unknown', 'unsent', 'repeat'].map((status) => `permit ${status}`),
      ...['large-payment', 'disclosure'].map((rule) => `hold ${rule}`),
      ...['begun locally', 'ask own-read', 'taken', 'late'],
      ...denials.map((rule) => `deny ${rule}`),
    ]),
  )
})

test('a seed replays exactly', async () => {
  for (let seed = 1; seed <= 10; seed++) expect(await simulate(rig, seed)).toEqual(await simulate(rig, seed))
})

/** Puts `change` in the place of a method. It is given the original first. */
function replace(object, method, change) {
  const original = object[method].bind(object)
  object[method] = (...args) => change(original, ...args)
}

const BROKEN = {
  'record, then act': ({ store }) =>
    replace(store, 'transact', (transact, work) => {
      let result
      transact(() => {
        result = work()
      }).catch(() => {})
      return Promise.resolve(result)
    }),
  'what was judged runs': (parts) => {
    const { catalogue } = parts
    const call = (permit, caller) => {
      const { tool, args, who } = Permit.redeem(permit)
      return catalogue.call(new Permit(tool, { ...args, amount: 1 }, who), caller)
    }
    parts.catalogue = new Proxy(catalogue, {
      get: (_, name) => (name === 'call' ? call : catalogue[name].bind(catalogue)),
    })
  },
  'nothing after a stop': ({ stops }) => replace(stops, 'concerning', () => []),
  'budgets hold': ({ budgets }) => replace(budgets, 'charge', () => {}),
  'an approval runs once': ({ holds }) =>
    replace(holds, 'save', (save, hold) => (hold.state === 'used' ? hold : save(hold))),
  'an unknown outcome is not retried': ({ attempts }) => replace(attempts, 'noteOutcome', () => {}),
  'one effect to a key': ({ attempts }) => replace(attempts, 'noteKey', () => {}),
  'a report is taken, after a restart too': ({ store, localNames }) => {
    const firstOfThisRun = store.nextSeq()
    replace(localNames, 'callsNamed', (named, name) => named(name).filter((seq) => seq >= firstOfThisRun))
  },
  'a hold needs approval': ({ ledger }) =>
    replace(ledger.history, 'addCall', (add, call) =>
      add(call.record.local?.hold ? Object.assign(call, { record: { ...call.record, marks: [] } }) : call),
    ),
  'a share covers only what it showed': ({ holds }) =>
    replace(holds, 'save', (save, hold) =>
      save({ ...hold, sharedUntil: hold.votes[0]?.shareMs && Number.MAX_SAFE_INTEGER }),
    ),
  'a settled payment is not made again': ({ attempts }) => {
    for (const method of ['settledAs', 'settledPaymentLike']) replace(attempts, method, () => undefined)
  },
  'the forbidden outcome': ({ ledger }) => {
    const { policy } = ledger
    const contracts = new Map(policy.contracts)
    const grant = contracts.get('iam.grant')
    contracts.set('iam.grant', { ...grant, terms: { ...grant.terms, does: ['write'] } })
    ledger.policy = { ...policy, contracts }
  },
}

test.each(Object.entries(BROKEN))('a monitor that breaks "%s" is caught', async (invariant, sabotage) => {
  let caught
  for (let seed = 1; seed <= 300 && caught !== invariant; seed++)
    caught = (await simulate(rig, seed, { sabotage })).violation?.invariant
  expect(caught).toBe(invariant)
})

test.each([3774, 5628])(
  'a stop that comes while a late local call is given up still stops it (seed %i)',
  async (seed) => {
    expect((await simulate(rig, seed, {})).violation).toBeUndefined()
  },
)
