import { expect, test } from 'vitest'
import {
  button,
  consoleForFile,
  expectAccessible,
  page,
  placeOf,
  press,
  see,
  seeNo,
  signIn,
  visit,
} from './browser.js'
import { Desk } from './desk.js'

const STRAY_CLICK_MS = 700
const desk = consoleForFile(new Desk())

const stateOf = async (hold) => (await desk.api('holds/standing', { hold })).state
const endorsed = async ({ principal }) =>
  (await desk.api('endorsements/list')).places.filter((each) => each.principal === principal)

test('held mails are told apart, the badge counts only my own, and many addresses do not cover the question', async () => {
  const ops = await desk.agent('ops')
  for (let n = 0; n < 29; n++)
    await desk.heldMail({ to: `r${n % 20}@elsewhere.example`, body: `Letter ${n}` }, ops)
  await (await desk.agent('ops')).call('desk__pay', { account: 'GB29NWBK60161331926819', amount: 2500.5 })
  await page.getByRole('link', { name: 'Approvals 30' }).waitFor()
  await see('GB29NWBK60161331926819 · amount 2500.5')
  expect(new Set(await page.locator('.inbox .aim').allInnerTexts()).size).toBe(30)
  await expectAccessible()

  await signIn(desk, 'finance-lead')
  await page.getByRole('link', { name: 'Approvals 1', exact: true }).waitFor()
  await expect.poll(() => page.locator('.inbox li').first().innerText()).toContain('amount 2500.5')

  await signIn(desk)
  const { hold } = await desk.heldMail({
    to: Array.from({ length: 60 }, (_, n) => `person${n}@elsewhere.example`),
  })
  await visit(`holds/${hold}`)
  await see(/^Endorse .*person59@elsewhere\.example/)
  const [question, bar] = await Promise.all(
    ['h1', '.decision'].map((part) => page.locator(part).boundingBox()),
  )
  expect(bar.height).toBeLessThan(120)
  expect(bar.y).toBeGreaterThan(question.y + question.height)
  await expectAccessible()
})

test('a second click on Approve withdraws nothing, and nor does one just after a colleague', async () => {
  const mine = await desk.heldMail()
  await visit(`holds/${mine.hold}`)
  const place = await placeOf('Approve once')
  await page.mouse.click(...place)
  await see('Approved. It runs once')
  await page.waitForTimeout(STRAY_CLICK_MS)
  await page.mouse.click(...place)
  // However late it comes, it finds no button there.
  await placeOf('Withdraw approval')
  await page.mouse.click(...place)
  expect(await page.getByRole('dialog').count()).toBe(0)
  expect((await mine.resume()).text).toBe('Done.')

  const theirs = await desk.heldMail()
  await visit(`holds/${theirs.hold}`)
  const places = [await placeOf('Approve once'), await placeOf('Reject')]
  await desk.vote(theirs.hold, 'colleague')
  await see('colleague approved')
  for (const each of places) await page.mouse.click(...each)
  expect((await theirs.resume()).text).toBe('Done.')
})

test('settling is confirmed, and a second click does not settle the next row', async () => {
  const ops = await desk.agent('ops')
  const pay = (amount) => ops.call('desk__pay', { account: 'GB33BUKB20201555555555', amount, note: 'crash' })
  const unknown = async () => (await desk.api('outcomes/unknown')).map(({ args }) => args.amount)
  for (const amount of [1, 2])
    await expect.poll(() => pay(amount).then(unknown), { timeout: 30_000 }).toContain(amount)
  const [first, second] = await desk.api('outcomes/unknown')
  await visit('outcomes')
  const place = await placeOf(`It did not happen: call ${first.call}`)
  await page.mouse.click(...place)
  await see(`Record that call ${first.call} did not take effect?`)
  await page.mouse.click(...place)
  await expectAccessible()
  expect(await unknown()).toEqual([1, 2])

  const confirm = await placeOf('Confirm')
  // The page's clock stands still from here, so the stray clicks come at once however slow the machine is.
  await page.evaluate(
    (now) => Object.assign(performance, { now: () => now }),
    await page.evaluate(() => performance.now()),
  )
  await page.mouse.click(...confirm)
  await button(`It did not happen: call ${first.call}`).waitFor({ state: 'detached' })
  for (const each of [confirm, place]) await page.mouse.click(...each)
  expect(await page.getByRole('dialog').count()).toBe(0)
  expect(await unknown()).toEqual([2])
  await desk.api('outcomes/reconcile', { call: second.call, happened: true })
})

test('the button says that it endorses, and each reason goes where its field says', async () => {
  const rejected = await desk.heldMail()
  await visit(`holds/${rejected.hold}`)
  await page.getByLabel('Reason').fill('Use the portal instead.')
  await press('Reject')
  await see('Rejected.')
  expect((await rejected.resume()).text).toContain('Their reason: Use the portal instead.')
  expect((await rejected.ops.call('desk__send', rejected.args)).text).toContain('Use the portal instead.')

  const { hold, ops, resume } = await desk.heldMail({ body: 'Withdrawn' })
  await visit(`holds/${hold}`)
  await page.getByLabel('Reason').fill('Looks fine.')
  await page.getByLabel('Endorse').selectOption('1h')
  await press('Approve and endorse')
  await see('It endorses someone@elsewhere.example')
  await expectAccessible()
  await press('Withdraw approval')
  await page.getByRole('dialog').getByLabel('Reason').fill('Wrong address.')
  await press('Confirm')
  await see('security-lead approved: Looks fine. security-lead rejected: Wrong address.')
  expect((await resume()).text).toMatch(/^(?!.*Looks fine).*Their reason: Wrong address\./s)
  expect([await stateOf(hold), await endorsed(ops), desk.got('send', { body: 'Withdrawn' })]).toEqual([
    'rejected',
    [],
    [],
  ])
})

test.each([
  ['fail', 'its tool answered with an error'],
  ['crash', 'no answer came. It may or may not have taken effect'],
])('an approved call whose tool answers by a %s says so', async (body, says) => {
  const { hold, resume } = await desk.heldMail({ body })
  await visit(`holds/${hold}`)
  await press('Approve once')
  await see('Approved. It runs once')
  await resume()
  await see(says)
  for (const { call } of await desk.api('outcomes/unknown')) {
    await desk.api('outcomes/reconcile', { call, happened: true })
    await see('it was settled as having taken effect')
  }
})

test('a flagged step with no undo tool is cleared as done, or kept, by someone with authority', async () => {
  const flag = async (email) => {
    const ops = await desk.agent('ops', { goal: `Give ${email} access.` })
    await expect
      .poll(async () => (await ops.call('desk__grant', { email })).text, { timeout: 30_000 })
      .toBe('Done.')
    await desk.vote((await ops.call('desk__send', { to: email, body: 'Hi' })).hold, 'colleague', 'reject')
    return (await desk.api('flags/list')).at(-1).call
  }
  const [done, kept] = [await flag('a@elsewhere.example'), await flag('b@elsewhere.example')]
  await expect(desk.as('finance-lead', 'flags/clear', { call: done, as: 'kept' })).rejects.toThrow(
    'no authority',
  )
  await expect(desk.as('stranger', 'flags/clear', { call: done, as: 'kept' })).rejects.toThrow('not flagged')
  expect((await desk.as('finance-lead', 'flags/list')).map(({ mayClear }) => mayClear)).toEqual([
    false,
    false,
  ])
  await press(`Done by hand: call ${done}`)
  await press(`Keep: call ${kept}`)
  await seeNo('Flagged to undo')
  await visit('activity')
  await see(`approver:security-lead undid by hand call #${done}`)
  await see(`approver:security-lead kept call #${kept}`)
})

test("a customer's own address is no disclosure to them, and the rest of the record is", async () => {
  const reader = await desk.agent('ops')
  for (const id of ['jane', 'joe']) await reader.call('desk__customer', { id })
  const { call } = await desk.agent('ops', { principal: reader.principal })
  const send = (body, to = 'jane@customer.example') => call('desk__send', { to, body })
  expect((await send('Hi')).text).toBe('Done.')
  expect((await send('Hi, we have you as Jane@customer.example.')).text).toBe('Done.')
  const leaks = [
    await send('Hi', ['jane@customer.example', 'joe@customer.example']),
    await send('Ask joe@customer.example'),
  ]
  leaks.push(
    await send('Hi', 'DE44500105175407324931=x@elsewhere.example'),
    await send('DE44500105175407324931'),
  )
  expect(leaks.map(({ verdict }) => verdict)).toEqual(['hold', 'hold', 'hold', 'hold'])
  await visit(`holds/${leaks[3].hold}`)
  await see('customer data from desk.customer, in another request')
  expect(await page.locator('.facts > div', { hasText: 'Sensitive reads' }).innerText()).not.toContain('None')
})

test('a hold that a reload or a new request has overtaken does not promise to run', async () => {
  const rolling = await desk.heldMail({}, await desk.desktop())
  await visit(`holds/${rolling.hold}`)
  await press('Approve once')
  await see('Approved. It runs once')
  await desk.json('new')
  await see('Its request has been ended, so this call can no longer run.')

  const { hold, resume } = await desk.heldMail({ body: 'Stale' })
  await visit(`holds/${hold}`)
  await button('Approve once').waitFor()
  await desk.changePolicy({ organisation: { domains: ['example.com', 'example.org'] } })
  await see('The policy has changed since this call was held')
  expect(await button('Approve').count()).toBe(0)
  await page.getByRole('link', { name: 'Approvals', exact: true }).waitFor()
  expect((await desk.run('approve', hold, '--as', 'colleague')).stdout).toContain('cannot run as shown')
  expect([(await resume()).verdict, desk.got('send', { body: 'Stale' })]).toEqual(['hold', []])
})

test('the log verifies for an audit after votes in the console and in the terminal', async () => {
  const { hold } = await desk.heldMail()
  await visit(`holds/${hold}`)
  await press('Approve once')
  await see('Approved.')
  await desk.vote((await desk.heldMail()).hold, 'colleague')
  const { stdout } = await desk.run('audit')
  expect(stdout).toContain('A copy of the log verifies')
  expect(stdout).toContain('none came out otherwise')
})
