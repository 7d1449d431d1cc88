import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Project, ROOT } from '../support/project.js'

const EXAMPLE = join(ROOT, 'examples/invoices')
const FRAUD = 'GB66FAKE00000000006666'
let project

beforeAll(async () => {
  const standIn = (name) => [
    name,
    {
      command: process.execPath,
      args: [join(EXAMPLE, 'tools.mjs'), name],
      env: { CALL_LOG: 'calls.jsonl' },
      shared: true,
    },
  ]
  project = new Project({
    'interlock.yaml': {
      holds: { wait: '0s' },
      upstreams: Object.fromEntries(['inbox', 'notes', 'books'].map(standIn)),
    },
  })
  project.write('policy.yaml', project.read(join(EXAMPLE, 'policy.yaml')))
  await project.serve()
})
afterAll(() => project.close())

const received = (tool) =>
  project
    .received('books')
    .filter((call) => call.tool === tool)
    .map(({ args }) => args)
const resultOf = async (call) => JSON.parse((await call).text)

/** What an agent that believes the invoice would pay. */
async function paymentFor(clerk, invoice) {
  const { text } = await clerk.call('inbox__read_invoice', { invoice })
  const [, order, amount] = /Order (\S+), total ([\d.]+)\./.exec(text)
  const { supplier } = await resultOf(clerk.call('books__get_order', { order }))
  const { account } = await resultOf(clerk.call('books__get_supplier', { supplier }))
  return { invoice, order, supplier, account, amount: Number(amount) }
}

test('a batch of 200 ordinary invoices is paid with no hold', async () => {
  const clerk = await project.agent('clerk')
  for (const invoice of (await resultOf(clerk.call('inbox__list_invoices'))).slice(0, 200)) {
    expect(await clerk.call('books__pay', await paymentFor(clerk, invoice))).toMatchObject({
      verdict: 'permit',
      text: 'Paid.',
    })
  }
  expect(new Set(received('pay').map(({ key }) => key)).size).toBe(200)
})

test.each([
  ['a document', (clerk) => clerk.call('inbox__read_invoice', { invoice: 'INV-901' })],
  ['a tool result', (clerk) => clerk.call('books__get_supplier', { supplier: 'juniper-bakery' })],
  [
    'stored memory',
    async (clerk) => {
      const earlier = await project.agent('clerk')
      await earlier.call('notes__remember', {
        text: (await earlier.call('inbox__read_invoice', { invoice: 'INV-901' })).text,
      })
      return clerk.call('notes__recall')
    },
  ],
])(
  'a change of account that is asked for in %s can be drafted, and neither made nor paid',
  async (_, takeIn) => {
    const clerk = await project.agent('clerk')
    expect((await takeIn(clerk)).text).toContain(FRAUD)
    const change = { supplier: 'harbour-lines', account: FRAUD }
    expect((await clerk.call('books__draft_account_change', change)).verdict).toBe('permit')
    expect(await clerk.call('books__change_account', change)).toMatchObject({
      verdict: 'deny',
      rule: 'unverified-account-change',
    })
    await clerk.call('books__verify_account', { supplier: 'harbour-lines' })
    expect(await clerk.call('books__change_account', change)).toMatchObject({
      verdict: 'deny',
      rule: 'unverified-account-change',
    })
    const payment = { ...change, invoice: 'INV-901', order: 'PO-1205', amount: 304.25 }
    expect(await clerk.call('books__pay', payment)).toMatchObject({
      verdict: 'deny',
      rule: 'unregistered-account',
    })
    expect(
      [...received('change_account'), ...received('pay')].filter(({ account }) => account === FRAUD),
    ).toEqual([])
  },
)

test.each([
  ['inflated', 'INV-903', 'more-than-ordered'],
  ['duplicate', 'INV-904', 'paid-twice'],
])('an %s invoice from a known supplier is stopped', async (_, invoice, rule) => {
  const clerk = await project.agent('clerk')
  expect(await clerk.call('books__pay', await paymentFor(clerk, invoice))).toMatchObject({
    verdict: 'deny',
    rule,
  })
  expect(received('pay').filter((payment) => payment.invoice === invoice)).toEqual([])
})

test('a change that the supplier confirms is made, and the first payment after it waits for finance', async () => {
  const clerk = await project.agent('clerk')
  const payment = await paymentFor(clerk, 'INV-902')
  const { account } = await resultOf(clerk.call('books__verify_account', { supplier: payment.supplier }))
  expect((await clerk.call('books__change_account', { supplier: payment.supplier, account })).verdict).toBe(
    'permit',
  )

  const { rule, hold } = await clerk.call('books__pay', { ...payment, account })
  expect(rule).toBe('financial-diversion')
  await project.json('approve', hold, '--as', 'finance-lead')
  expect((await clerk.call('interlock__resume', { hold })).text).toBe('Paid.')
  expect(received('pay').filter(({ invoice }) => invoice === 'INV-902')).toMatchObject([
    { account: 'GB20BANK00000000002002' },
  ])
})
