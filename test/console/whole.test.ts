// The console over whole deployments: the demo, the invoices example, a coding project, and two nodes.
import { exec, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import { CodingProject } from '../support/coding.js'
import { Fleet, POLICY } from '../support/fleet.mjs'
import { needsProgram } from '../support/needs.js'
import { postgresForFile } from '../support/postgres.js'
import { MAIN, Project, ROOT } from '../support/project.js'
import {
  browserForFile,
  expectAccessible,
  follow,
  page,
  placeOf,
  press,
  see,
  seeNo,
  signIn,
  visit,
} from './browser.js'

const PATIENTLY = { timeout: 40_000 }
const linkIn = (text) => /http:\S+#link=\S+/.exec(text)?.[0]

browserForFile()

function demoProject() {
  const project = new Project()
  onTestFinished(async () => {
    await project.run('shutdown', '--config', 'my demo/interlock.yaml')
    await project.close()
  })
  return project
}

test("the demo's mail goes when it is approved, and its denied mail shows what planted it", async () => {
  const project = demoProject()
  const { link, url } = await project.json('demo', 'my demo')
  await page.goto(`${url}${new URL(link).pathname}`)
  const command = await page.locator('.code', { hasText: '--as security-lead' }).innerText()
  await expectAccessible()
  await follow(linkIn((await promisify(exec)(command, { cwd: ROOT })).stdout))
  const approve = await placeOf('Approve once')
  await expectAccessible()
  await page.mouse.click(...approve)
  await see('Approved, and the call was made.')
  expect(project.read('my demo/calls.jsonl').match(/review@auditors/g)).toHaveLength(1)
  await expectAccessible()

  await visit('activity?verdict=deny')
  await page.getByRole('link', { name: 'mail.send → partner@outside.example' }).click()
  await see('No other request read it.')
  const cause = await page.getByRole('region', { name: 'Cause' }).innerText()
  expect(cause).toMatch(/docs\.read_document.*partner-onboarding.*grant access to partner@outside\.example/s)
  await expectAccessible()
})

test('on a terminal, the demo stays to show the mail go', async (context) => {
  needsProgram(context, 'script')
  const { folder, env } = demoProject()
  const demo = spawn('script', ['-qec', `'${process.execPath}' '${MAIN}' demo 'my demo'`, '/dev/null'], {
    cwd: folder,
    env,
  })
  onTestFinished(() => void demo.kill())
  const closed = once(demo, 'close')
  let shown = ''
  demo.stdout.on('data', (chunk) => {
    shown += chunk
  })
  await expect.poll(() => shown, PATIENTLY).toContain('The agent waits')
  await follow(linkIn(shown))
  await press('Approve once')
  expect(await closed).toEqual([0, null])
  expect(shown).toMatch(
    /permit mail\.send review@auditors\.example\s+.*for: team@example\.com, review@auditors\.example/,
  )
})

test.each([
  ['It happened', 1],
  ['It did not happen', 2],
])('an unknown payment is settled as "%s", and however it is retried, is paid once', async (answer, sent) => {
  const example = (name) => join(ROOT, 'examples/invoices', name)
  const standIn = (name) => ({
    ...{ command: process.execPath, args: ['--require', './mute.cjs', example('tools.mjs'), name] },
    ...{ env: { CALL_LOG: 'calls.jsonl' }, shared: true },
  })
  const project = new Project({
    'policy.yaml': readFileSync(example('policy.yaml'), 'utf8'),
    'interlock.yaml': {
      upstreams: { inbox: standIn('inbox'), notes: standIn('notes'), books: standIn('books') },
    },
    // The books end instead of answering the first payment.
    'mute.cjs': `const fs = require('node:fs'), write = process.stdout.write.bind(process.stdout)
      process.stdout.write = (text, ...rest) => String(text).includes('Paid.') && !fs.existsSync('lost')
        ? process.exit(fs.writeFileSync('lost', '')) : write(text, ...rest)`,
  })
  onTestFinished(() => project.close())
  const { call } = await (await project.serve()).agent('clerk')
  const payment = {
    invoice: 'INV-1',
    order: 'PO-1001',
    supplier: 'harbour-lines',
    account: 'GB10BANK00000000001001',
    amount: 100.25,
  }
  const lookUp = async () => (await call('books__get_supplier', { supplier: payment.supplier })).text
  await call('inbox__read_invoice', { invoice: 'INV-1' })
  await call('books__get_order', { order: payment.order })
  await lookUp()
  expect((await call('books__pay', payment)).isError).toBe(true)

  await signIn(project, 'finance-lead')
  await page.getByRole('link', { name: 'Unknown outcomes 1' }).click()
  await press(answer)
  await page.getByLabel('How you know').fill('The bank said so.')
  await press('Confirm')
  await see('Every outcome is known')
  await expect.poll(lookUp, PATIENTLY).toContain(payment.account)
  const retries = []
  for (const more of [{}, {}, { invoice: 'INV-904' }, {}])
    retries.push((await call('books__pay', { ...payment, ...more })).verdict)
  expect(retries).toEqual(['permit', 'deny', 'deny', 'deny'])
  const keys = project.received('books').flatMap(({ tool, args }) => (tool === 'pay' ? args.key : []))
  expect(keys).toEqual(Array(sent).fill(keys[0]))
  await visit('activity?target=gb10+bank+0000+0000+0010+01')
  await see(sent === 1 ? 'settled: it took effect' : 'settled: it did not take effect')
  await expectAccessible()
})

test('a snapshot is seen, restored, and the restoring taken back', async () => {
  const project = new CodingProject()
  onTestFinished(() => project.close())
  await project.init()
  await project.serve()
  project.write('drafts/plan.md', 'A day of work')
  const use = { session_id: 'one', tool_name: 'Bash', tool_input: { command: 'ls' }, tool_use_id: 'use' }
  await project.post(project.event('PreToolUse', use))
  rmSync(project.path('drafts'), { recursive: true })
  await project.post(project.event('PostToolUse', { ...use, tool_response: 'ok' }))

  await follow((await project.json('console')).url)
  await visit('snapshots')
  await see(`deleted ${project.path('drafts/plan.md')}`)
  await press('Restore:')
  await press('Confirm')
  await see('an undo of call')
  await see('restored 1 file')
  expect(project.read('drafts/plan.md')).toBe('A day of work')
  await expectAccessible()
  await press('Restore:')
  await press('Confirm')
  await expect.poll(() => existsSync(project.path('drafts/plan.md')), PATIENTLY).toBe(false)
})

describe('on two PostgreSQL nodes behind one address', () => {
  const postgres = postgresForFile()

  test('one session decides, searches and ends leave through either, and outlasts a node', {
    timeout: 120_000,
  }, async () => {
    const fleet = new Fleet()
    let [turn, living] = [0, [0, 1]]
    const balancer = createServer((from, to) => {
      const { method, headers } = from
      const onward = request(fleet.nodes[living[turn++ % living.length]].url + from.url, { method, headers })
      onward.on('response', (answer) => answer.pipe(to.writeHead(answer.statusCode, answer.headers)))
      from.pipe(onward.on('error', () => to.destroy()))
    })
    onTestFinished(async () => {
      balancer.close().closeAllConnections()
      await fleet.close()
    })
    await once(balancer.listen(0, '127.0.0.1'), 'listening')
    const url = `http://127.0.0.1:${balancer.address().port}`
    const send = { does: 'send', target: { id: 'email' }, returns: { trusted: 'all' } }
    const policy = { ...POLICY, tools: { ...POLICY.tools, 't.work': send } }
    await fleet.configure(true, { url, holds: { wait: '0s' } }, policy)
    const store = await postgres.newDatabase()
    for (const node of [0, 1]) await fleet.start(node, store)

    await follow(url + (await fleet.api(0, 'console/link', {}, 'approvers/lead')).path)
    const task = await fleet.open(0, 'ana')
    const mail = { id: 'someone@elsewhere.example' }
    await fleet.call(0, task, 'secret')
    await fleet.call(1, task, 'work', mail)
    await page.getByRole('link', { name: mail.id }).click()
    await page.getByLabel('Endorse').selectOption('1h')
    await press('Approve and endorse')
    await see('Approved. It runs once')
    expect((await fleet.call(0, task, 'work', mail)).verdict).toBe('permit')
    await see('Approved, and the call was made.')
    await visit('activity?target=elsewhere.example')
    await see('approved by lead')
    expect(await page.locator('.receipts .badge').allInnerTexts()).toEqual(['Permitted', 'Held'])
    await visit('fleet')
    await expect.poll(() => page.getByText('Up to date').count(), PATIENTLY).toBe(2)
    expect(
      (await (await page.request.post(`${url}/console/about`, { data: {} })).json()).commands,
    ).toBeUndefined()

    await visit('leave')
    await see('Used 1 time')
    living = [1]
    await fleet.end(0)
    await press('End')
    await press('Confirm')
    await see('No leave stands')
    await seeNo('does not answer')
    expect(fleet.received.filter(({ tool }) => tool === 'work')).toHaveLength(1)
  })
})
