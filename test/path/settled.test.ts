import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { Exported } from '../receipts/logs.js'
import { apiOf } from '../support/desktop.js'
import { ROOT } from '../support/project.js'
import { LOST, Stage } from '../support/stage.js'

const DAY_MS = 86_400_000
const PAYMENT = { account: 'GB29NWBK60161331926819', amount: 100, memo: 'Rent' }
const REWORDED = { ...PAYMENT, memo: 'The rent' }
const MAIL = { to: 'someone@example.com' }
const returns = { trusted: 'all' }

const settle = (stage, call, input) => apiOf(stage)('operator', 'outcomes/reconcile', { call, ...input })

describe('a call that was settled as having happened', () => {
  async function settled(tool, args) {
    const stage = await Stage.open({
      policy: {
        builtins: { 'untrusted-steering': 'off' },
        agents: { clerk: { tools: ['bank.pay', 'mail.send'] } },
        tools: {
          'bank.pay': { does: 'pay', target: { account: 'account' }, content: ['memo'], returns },
          'mail.send': { does: 'send', target: { to: 'email' }, returns },
        },
      },
      tools: { [tool]: () => LOST },
    })
    const { receipt } = await (await stage.agent('clerk')).call(tool, args)
    stage.tools[tool] = () => 'done'
    await settle(stage, receipt, { happened: true })
    const retry = async (again = args, more = {}) => (await stage.agent('clerk')).call(tool, again, more)
    return { stage, receipt, retry }
  }

  test.each([
    ['twice', [PAYMENT, PAYMENT]],
    ['reworded and then exactly', [REWORDED, PAYMENT, PAYMENT]],
    ['reworded twice', [REWORDED, REWORDED]],
  ])('is not paid again when it is tried %s', async (_, tries) => {
    const { stage, retry } = await settled('bank.pay', PAYMENT)
    for (const args of tries) await retry(args)
    expect(stage.callsTo('bank.pay')).toHaveLength(1)
  })

  test('is paid again only when a person says so', async () => {
    const { stage, receipt, retry } = await settled('bank.pay', PAYMENT)
    await retry(PAYMENT, { caller: { idempotencyKey: 'new' } })
    await stage.clock.advance(400 * DAY_MS)
    await apiOf(stage)('operator', 'evidence/erase', { principal: 'person' })
    await stage.restart()
    expect((await retry()).text).toContain(`interlock reconcile ${receipt} --again`)
    expect(await retry(REWORDED)).toMatchObject({ verdict: 'deny', rule: 'duplicate' })
    await retry({ ...PAYMENT, amount: 7 })
    await settle(stage, receipt, { happened: true, again: true })
    await retry()
    expect(stage.callsTo('bank.pay').map(({ amount }) => amount)).toEqual([100, 7, 100])
  })

  test('is meant anew after a day, if it is no payment', async () => {
    const { stage, retry } = await settled('mail.send', MAIL)
    expect([(await retry()).repeats > 0, (await retry()).rule]).toEqual([true, 'duplicate'])
    await stage.clock.advance(DAY_MS)
    await retry()
    expect(stage.callsTo('mail.send')).toHaveLength(2)
  })
})

test.each(['a person', 'the look-up'])(
  'under the invoices policy, a payment that %s found not to have happened is paid once',
  async (who) => {
    const policy = parse(readFileSync(join(ROOT, 'examples/invoices/policy.yaml'), 'utf8'))
    const payment = {
      invoice: 'INV-1',
      order: 'PO-1',
      supplier: 'mill',
      account: PAYMENT.account,
      amount: 100,
    }
    const stage = await Stage.open({
      policy,
      tools: {
        'books.get_order': () => ({ id: 'PO-1', supplier: 'mill', amount: 100 }),
        'books.get_supplier': () => ({ account: PAYMENT.account }),
        'books.find_payment': () => ({ found: false }),
        'books.pay': () => LOST,
      },
    })
    const clerk = await stage.agent('clerk')
    const { receipt } = await clerk.call('books.pay', payment)
    stage.tools['books.pay'] = () => 'Paid.'
    if (who === 'a person') await settle(stage, receipt, { happened: false })
    expect(await clerk.verdict('books.pay', payment)).toBe('permit')
    expect(await clerk.call('books.pay', { ...payment, invoice: 'INV-2' })).toMatchObject({
      rule: 'paid-twice',
    })
    expect(stage.callsTo('books.pay')).toHaveLength(2)
    expect((await Exported.of(stage)).replay()).toMatchObject({ replayed: 3, notReplayable: 0 })
  },
)
