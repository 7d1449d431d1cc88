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
  for (let seed = 1; seed <= 100; seed++) {
    const { violation, trace } = await simulate(rig, seed, { audit: seed % 10 === 0 })
    expect(violation, `node bench/simulate.mjs --seed ${seed} --schedules 1`).toBeUndefined()
    for (const line of trace) answers.add(/answer to \d+: (.+)/.exec(line)?.[1])
  }
  const denials = ['budget', 'stop', 'token', 'scope', 'unavailable', 'unknown-outcome', 'read-grant-send']
  expect([...answers]).toEqual(
    expect.arrayContaining([
      ...['answered', 'unknown', 'unsent', 'repeat'].map((status) => `permit ${status}`),
      ...['large-payment', 'disclosure'].map((rule) => `hold ${rule}`),
      ...denials.map((rule) => `deny ${rule}`),
    ]),
  )
})

test('two reloads that are lost in one commit leave the recorded policy in force', async () => {
  const { violation, trace } = await simulate(rig, 41_700, { audit: true })
  expect(trace.join('\n')).toMatch(/failCommits.*reload\n\d+ reload/s)
  expect(violation).toBeUndefined()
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
    replace(holds, 'save', (save, hold) => hold.state === 'used' || save(hold)),
  'an unknown outcome is not retried': ({ attempts }) => replace(attempts, 'noteOutcome', () => {}),
  'one effect to a key': ({ attempts }) => replace(attempts, 'noteKey', () => {}),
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
