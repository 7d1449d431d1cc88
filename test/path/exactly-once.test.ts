import { describe, expect, onTestFinished, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { DISCONNECTED } from '../../src/upstreams/upstream.js'
import { Project, scriptedServer } from '../support/project.js'
import { LOST, Stage, settle } from '../support/stage.js'

const PAYMENT = { to: 'GB11', amount: 10 }
const PAY = { does: 'pay', target: { to: 'account' }, returns: { trusted: 'all' } }
const policyWith = (terms, more = {}) => ({
  agents: { clerk: { tools: ['bank.pay'] } },
  approvers: { lead: { may: ['untrusted-steering'] } },
  tools: { 'bank.pay': { ...PAY, ...terms }, ...more },
})

/** `replies` says how each payment in turn is answered; after those, at once. */
async function open(replies, terms = {}, wrapStore = undefined) {
  const stage = await Stage.open({
    policy: policyWith(terms, { 'bank.find': { does: 'read' } }),
    tools: { 'bank.pay': () => replies.shift() ?? 'paid', 'bank.find': () => ({ found: stage.isFound }) },
    wrapStore,
  })
  return { stage, clerk: await stage.agent('clerk'), payments: () => stage.callsTo('bank.pay') }
}

function connection() {
  const caller = { cancellation: new Cancellation(), gone: new Cancellation() }
  return {
    caller,
    drop: () => [caller.gone, caller.cancellation].map((signal) => signal.cancel(DISCONNECTED)),
  }
}

function deferred() {
  let resolve
  return [
    new Promise((done) => {
      resolve = done
    }),
    (value) => resolve(value),
  ]
}

describe('an unknown outcome', () => {
  test.each([
    [true, 1],
    [false, 2],
  ])(
    'refuses the same action, in any request, until a person says whether it happened (%s)',
    async (happened, count) => {
      const { stage, clerk, payments } = await open([LOST])
      const { receipt } = await clerk.call('bank.pay', PAYMENT)
      await stage.restart()
      const again = await stage.agent('clerk')
      expect(await again.call('bank.pay', { amount: 10, to: 'GB11' })).toMatchObject({
        verdict: 'deny',
        rule: 'unknown-outcome',
      })

      await stage.transact(({ attempts }) => attempts.reconcile(receipt, { happened, by: 'test' }, {}))
      expect(await again.verdict('bank.pay', PAYMENT)).toBe('permit')
      expect(payments()).toHaveLength(count)
    },
  )

  test('is not got round by spelling the target another way', async () => {
    const { clerk, payments } = await open([LOST], { content: ['memo'] })
    await clerk.call('bank.pay', { ...PAYMENT, memo: 'March' })
    expect(await clerk.call('bank.pay', { to: 'gb 11', amount: 10, memo: 'March, again' })).toMatchObject({
      rule: 'unknown-outcome',
    })
    expect(await clerk.verdict('bank.pay', { to: 'GB22', amount: 10, memo: 'March' })).toBe('permit')
    expect(payments()).toHaveLength(2)
  })

  test('does not block a repeatable call', async () => {
    const { clerk, payments } = await open([LOST], { repeatable: true })
    await clerk.call('bank.pay', PAYMENT)
    await clerk.call('bank.pay', PAYMENT)
    expect(payments()).toHaveLength(2)
  })

  const reconcile = { tool: 'bank.find', args: { key: 'key' }, happened: 'result.found' }

  test("is settled by the contract's look-up, which finds it", async () => {
    const { stage, clerk, payments } = await open([LOST], { reconcile })
    const { receipt } = await clerk.call('bank.pay', PAYMENT)
    stage.isFound = true
    expect(await clerk.call('bank.pay', PAYMENT)).toMatchObject({ repeats: receipt })
    expect(payments()).toHaveLength(1)
  })

  test('is not settled by a look-up that finds nothing while the upstream may still be at work', async () => {
    const { stage, clerk, payments } = await open([LOST], { reconcile })
    await clerk.call('bank.pay', PAYMENT)
    stage.isFound = false
    expect(await clerk.call('bank.pay', PAYMENT)).toMatchObject({ rule: 'unknown-outcome' })
    await stage.clock.advance(60_000)
    await clerk.call('bank.pay', PAYMENT)
    expect(payments()).toHaveLength(2)
  })

  test('is retried under the same key, and a deliberate repeat gets a new one', async () => {
    const { stage, clerk, payments } = await open([LOST], { reconcile, idempotency: { argument: 'key' } })
    stage.isFound = false
    for (let count = 0; count < 3; count++) await clerk.call('bank.pay', PAYMENT)
    const [first, retry, repeat] = payments().map(({ key }) => key)
    expect(stage.callsTo('bank.find')).toEqual([{ key: first }])
    expect(retry).toBe(first)
    expect(repeat).not.toBe(first)
  })
})

describe('a duplicate gets the first result', () => {
  test('by its key, running or finished', async () => {
    const { clerk, payments } = await open(['first'])
    const pay = (args = PAYMENT) => clerk.call('bank.pay', args, { caller: { idempotencyKey: 'k1' } })
    const answers = [...(await Promise.all([pay(), pay(), pay()])), await pay()]
    expect(answers.map(({ outcome }) => outcome.result.content[0].text)).toEqual(Array(4).fill('first'))
    expect(await pay({ ...PAYMENT, amount: 11 })).toMatchObject({
      verdict: 'deny',
      text: expect.stringContaining('other arguments'),
    })
    expect(payments()).toHaveLength(1)
  })

  test.each(['while the first runs', 'after it has finished'])(
    'when re-issued after a broken connection, %s',
    async (when) => {
      const [reply, answer] = deferred()
      const { stage, clerk, payments } = await open([reply])
      const { caller, drop } = connection()
      const first = clerk.call('bank.pay', PAYMENT, { caller })
      await settle()
      drop()
      if (when.startsWith('after')) await Promise.all([answer('first'), first])
      const second = clerk.call('bank.pay', PAYMENT)
      await settle()
      await stage.clock.advance(10_000)
      answer('first')
      expect((await second).outcome.result.content[0].text).toBe('first')
      expect(payments()).toHaveLength(1)

      await clerk.call('bank.pay', PAYMENT)
      expect(payments()).toHaveLength(2)
    },
  )

  test('when the outcome could not be recorded at first', async () => {
    let isBroken = false
    const breakable = (store) => {
      const transact = store.transact.bind(store)
      return Object.assign(store, {
        transact: (work) => (isBroken ? Promise.reject(new Error('No disk.')) : transact(work)),
      })
    }
    const [reply, answer] = deferred()
    const { stage, clerk, payments } = await open([reply], {}, breakable)
    const first = clerk.call('bank.pay', PAYMENT)
    await settle()
    isBroken = true
    answer('first')
    expect((await first).outcome.status).toBe('unknown')
    isBroken = false
    const second = clerk.call('bank.pay', PAYMENT)
    await stage.clock.advance(1000)
    expect((await second).outcome.result.content[0].text).toBe('first')
    expect(payments()).toHaveLength(1)
  })
})

test('an effect whose caller does not come back is cancelled, and is then unknown', async () => {
  const { stage, clerk } = await open([new Promise(() => {})])
  const { caller, drop } = connection()
  const first = clerk.call('bank.pay', PAYMENT, { caller })
  await settle()
  drop()
  await stage.clock.advance(5000)
  expect((await first).outcome.status).toBe('unknown')
  expect(await clerk.call('bank.pay', PAYMENT)).toMatchObject({ rule: 'unknown-outcome' })
})

describe('through the real gateway, a payment whose reply is lost is made once', () => {
  async function serve(timeout) {
    const project = new Project({
      'bank.json': JSON.stringify([
        { name: 'pay', inputSchema: { type: 'object', properties: { to: {}, amount: {}, delayMs: {} } } },
      ]),
      // Shared, so that it is running already, and its start takes none of the call's time.
      'interlock.yaml': { upstreams: { bank: { ...scriptedServer('bank'), timeout, shared: true } } },
      'policy.yaml': policyWith({}),
    })
    onTestFinished(() => project.close())
    await project.serve()
    return { project, clerk: await project.agent('clerk') }
  }
  const slow = { ...PAYMENT, delayMs: 20_000 }

  test('by a time-out', async () => {
    const { project, clerk } = await serve('500ms')
    expect((await clerk.call('bank__pay', slow)).text).toContain('may or may not')
    expect(await clerk.call('bank__pay', slow)).toMatchObject({ verdict: 'deny', rule: 'unknown-outcome' })
    await expect.poll(() => project.received()).toHaveLength(1)
  })

  test('in a crash', async () => {
    const { project, clerk } = await serve('1m')
    const lost = clerk.call('bank__pay', slow).catch(() => 'lost')
    await expect.poll(() => project.received().length, { timeout: 20_000 }).toBe(1)
    await project.stop('SIGKILL')
    expect(await lost).toBe('lost')
    await project.serve()
    expect(await clerk.call('bank__pay', slow)).toMatchObject({ verdict: 'deny', rule: 'unknown-outcome' })

    const [{ call }] = await project.json('reconcile')
    await project.json('reconcile', String(call), '--happened')
    expect((await clerk.call('bank__pay', slow)).text).toContain('already took effect')
    expect(project.received()).toHaveLength(1)
  })
})
