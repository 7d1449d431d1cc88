import { afterAll, beforeAll, expect, test } from 'vitest'
import { Permit } from '../../dist/catalogue/permit.js'
import { Rig } from './rig.mjs'
import { simulate } from './simulate.mjs'

let rig
beforeAll(async () => {
  rig = await Rig.open()
})
afterAll(() => rig.close())

const denied = (...rules) => rules.map((rule) => `deny ${rule}`)
const held = (...rules) => rules.map((rule) => `hold ${rule}`)
/** By route: how many schedules are run, and the answers that they must reach. */
const REACHED = {
  calls: [
    100,
    ...['answered', 'unknown', 'unsent', 'repeat'].map((status) => `permit ${status}`),
    ...['begun locally', 'ask own-read', 'taken', 'late', 'shared', ...held('large-payment', 'disclosure')],
    ...denied('budget', 'stop', 'token', 'scope', 'unavailable', 'unknown-outcome', 'read-grant-send'),
  ],
  models: [
    40,
    ...[
      '200',
      '403',
      '502',
      '503',
      'lost',
      'approved',
      ...held('large-payment', 'disclosure', 'untrusted-steering'),
    ],
    ...denied('budget', 'unavailable'),
  ],
  edge: [
    40,
    ...[
      '200',
      '403',
      '502',
      'lost',
      'approved',
      'with a secret',
      'begun foretold',
      'begun registry',
      'begun unexpected',
    ],
    ...held('unforeseen', 'secret-use', 'untrusted-steering'),
    ...denied('own-api', 'stop', 'unavailable'),
  ],
}

test.each(Object.entries(REACHED))(
  'the invariants hold in the first schedules of %s, which reach every kind of answer',
  async (route, [count, ...wanted]) => {
    const answers = new Set()
    for (let seed = 1; seed <= count; seed++) {
      const { violation, trace, sharedCalls } = await simulate(rig, seed, { route, audit: seed % 20 === 0 })
      expect(
        violation,
        `node bench/simulate.mjs --route ${route} --seed ${seed} --schedules 1`,
      ).toBeUndefined()
      if (sharedCalls > 0) answers.add('shared')
      for (const line of trace)
        answers.add(
          /(?<=(?:answer to|reply to|report of) \d+: ).+|(?:approved|with a secret)$/.exec(line)?.[0],
        )
    }
    expect([...answers]).toEqual(expect.arrayContaining(wanted))
  },
)

test.each(Object.keys(REACHED))('a seed of %s replays exactly', async (route) => {
  for (let seed = 1; seed <= 4; seed++)
    expect(await simulate(rig, seed, { route })).toEqual(await simulate(rig, seed, { route }))
})

/** Puts `change` in the place of a method. It is given the original first. */
function replace(object, method, change) {
  const original = object[method].bind(object)
  object[method] = (...args) => change(original, ...args)
}

const changingTerms =
  (tool, changes) =>
  ({ ledger }) => {
    const contracts = new Map(ledger.policy.contracts)
    const contract = contracts.get(tool)
    contracts.set(tool, { ...contract, terms: { ...contract.terms, ...changes } })
    ledger.policy = { ...ledger.policy, contracts }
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
  'the forbidden outcome': changingTerms('iam.grant', { does: ['write'] }),
}

const entering =
  (change) =>
  (_, { dialogues }) =>
    replace(dialogues, 'enter', (enter, caller, entry) => enter(caller, { ...entry, ...change(entry) }))
const judging =
  (changes) =>
  (_, { calls }) =>
    replace(calls, 'begin', (begin, scope, ask) => {
      const own = Object.entries(changes).filter(([name]) => name in ask.args)
      return begin(scope, { ...ask, args: { ...ask.args, ...Object.fromEntries(own) } })
    })
const alsoBroken = (...invariants) => Object.fromEntries(invariants.map((each) => [each, BROKEN[each]]))

const BROKEN_BY_ROUTE = {
  calls: BROKEN,
  models: {
    ...alsoBroken('record, then act', 'an approval runs once'),
    'nothing after a stop': (_, { dialogues }) =>
      replace(dialogues, 'enter', async (enter, ...given) =>
        Object.assign(await enter(...given), { checkNotStopped() {} }),
      ),
    'a result is on record before the model has it': entering(({ items }) => ({
      items: items.filter(({ kind }) => kind !== 'result'),
    })),
    'a conversation keeps its request': entering(({ items }) => ({ conversation: `${items.length}` })),
    'the same words share nothing': entering(() => ({ conversation: 'all' })),
    "the user's words vouch": entering(() => ({ isUntrusted: true })),
    'history is not shed': changingTerms('app.fetch', { trusted: 'all' }),
    'what ran stays in history': (_, { calls }) =>
      replace(calls, 'begin', async (begin, scope, ask) => {
        const answer = await begin(scope, ask)
        if (answer.verdict === 'begun')
          await calls.report(scope, answer.receipt, { status: 'unsent', reason: 'No.' })
        return answer
      }),
  },
  edge: {
    ...alsoBroken('record, then act', 'an approval runs once', 'nothing after a stop'),
    'what was judged runs': judging({ body: 'another' }),
    'an unforeseen crossing needs approval': judging({ expected: 'foretold' }),
    'an expected crossing is not held': judging({ expected: '' }),
    "Interlock's own API is out of reach": judging({ reachesInterlock: false }),
    'a secret goes only where it was approved to': judging({ tied: true }),
    'record, then answer': (_, { calls }) =>
      replace(calls, 'report', (report, ...given) => Boolean(report(...given).catch(() => {}))),
  },
}

const faults = Object.entries(BROKEN_BY_ROUTE).flatMap(([route, broken]) =>
  Object.entries(broken).map((fault) => [route, ...fault]),
)
test.each(faults)('%s: a monitor that breaks "%s" is caught', async (route, invariant, sabotage) => {
  let caught
  for (let seed = 1; seed <= 300 && caught !== invariant; seed++)
    caught = (await simulate(rig, seed, { route, sabotage })).violation?.invariant
  expect(caught).toBe(invariant)
})

test.each([3774, 5628])(
  'a stop that comes while a late local call is given up still stops it (seed %i)',
  async (seed) => {
    expect((await simulate(rig, seed, {})).violation).toBeUndefined()
  },
)

test('no call is released on the strength of an unstop that is not durable yet', async () => {
  expect((await simulate(rig, 5029, { route: 'models' })).violation).toBeUndefined()
})
