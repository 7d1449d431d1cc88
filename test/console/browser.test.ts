import { join } from 'node:path'
import { expect, test } from 'vitest'
import { POLICY, startSignIn } from '../oauth/support.js'
import { EXAMPLE_POLICY, operationsProject, ROOT, withVerdict } from '../support/project.js'
import { consoleForFile, expectAccessible, page, press, see, signIn, visit } from './browser.js'

const PARTNER = 'partner@outside.example'
const MAIL = { to: ['someone@elsewhere.example'], subject: 'Customers', body: 'The list.' }
const policy = EXAMPLE_POLICY.replace(
  '\nrules:\n',
  `
rules:
  hurried:
    says: An urgent mail is decided at once.
    family: disclosure
    steps: { send: { tool: mail.send, when: send.args.subject == "Urgent" } }
    verdict: approve
    approval: { deadline: 4s }
`,
)

const project = consoleForFile(operationsProject({ policy }))

const sentBy = ({ subject }) => project.received('mail').filter(({ args }) => args.subject === subject)

async function heldMail(mail) {
  const ops = await project.agent('ops', { goal: 'Send the weekly count.' })
  await ops.call('crm__list_customers')
  return { ops, ...(await ops.call('mail__send', mail)) }
}

test('an approver approves by keyboard, and the agent resumes the call once', async () => {
  const mail = { ...MAIL, subject: 'Approve me' }
  const { ops, hold } = await heldMail(mail)
  await page.getByRole('link', { name: 'Should customer data go to an outside address' }).press('Enter')
  await see('Send the weekly count.')
  expect(sentBy(mail)).toEqual([])
  await page.getByRole('button', { name: 'Approve once' }).press('Enter')
  await see('Approved. It runs once')
  expect((await ops.call('interlock__resume', { hold })).text).toBe('Sent.')
  expect((await ops.call('interlock__resume', { hold })).verdict).toBe('deny')
  await see('Approved, and the call was made.')
  expect(sentBy(mail).map(({ args }) => args)).toEqual([mail])
})

test('an approver shares what a desktop client has read, and ends that, here and in the terminal', async () => {
  const { token } = await project.api('rolling/token', { agent: 'ops' }, project.credential('desktop'))
  const client = await project.connect(token)
  const call = async (name, args = {}) => withVerdict(await client.callTool({ name, arguments: args }))
  const send = (body) => call('mail__send', { ...MAIL, subject: 'Shared', body })
  await call('crm__list_customers')

  await visit(`holds/${(await send('one')).hold}`)
  await page
    .getByLabel('Share all customer data read so far with someone@elsewhere.example')
    .selectOption('1h')
  await page.getByLabel('Endorse').selectOption('1h')
  await press('Approve, endorse and share')
  await see('It shares all customer data')
  await send('one')
  await send('two')
  await see('Approved, and the call was made.')
  await press('Stop sharing')
  await page.getByText('It shares').waitFor({ state: 'detached' })

  const { hold } = await send('three')
  expect((await project.run('holds', hold)).stdout).toContain('with --share 1h, to share all customer data')
  const approved = await project.run('approve', hold, '--share', '30m', '--as', 'security-lead')
  expect(approved.stdout).toContain('For 30m, it shares all customer data')
  await send('four')
  expect((await project.run('shares')).stdout).toContain(hold)
  expect((await project.run('holds', hold)).stdout).toMatch(/Shares +all customer data/)
  expect((await project.run('shares', '--end', hold)).code).toBe(0)
  expect((await project.run('shares')).stdout).toBe('Nothing is shared.\n')
  await project.vote((await send('five')).hold, 'security-lead', 'reject')
  expect(sentBy({ subject: 'Shared' }).map(({ args }) => args.body)).toEqual(['one', 'two', 'four'])
})

test('the link in a refusal leads to the hold, and a rejection denies the call', async () => {
  const { ops, text } = await heldMail(MAIL)
  await page.goto(/http:\S+\w/.exec(text)[0])
  await page.getByLabel('Reason').fill('Not a customer.')
  await press('Reject')
  await see('security-lead rejected: Not a customer.')
  expect((await ops.call('mail__send', MAIL)).verdict).toBe('deny')
  expect(sentBy(MAIL)).toEqual([])
})

test('a hold expires while it is in view', async () => {
  const mail = { ...MAIL, subject: 'Urgent' }
  const { ops, hold } = await heldMail(mail)
  await visit(`holds/${hold}`)
  await see('Expired. The call did not run.')
  expect(await page.getByRole('button', { name: 'Approve once' }).count()).toBe(0)
  expect((await ops.call('interlock__resume', { hold })).verdict).toBe('deny')
  await visit('activity')
  await see('missed by security-lead')
  expect(sentBy(mail)).toEqual([])
})

test('an approver without the class is told so, and has no button', async () => {
  const { hold } = await heldMail(MAIL)
  await page.getByRole('button', { name: 'Sign out' }).click()
  await see('Sign in to decide')
  await signIn(project, 'finance-lead')
  await visit(`holds/${hold}`)
  await see('"finance-lead" has no authority over disclosure')
  expect(await page.getByRole('button', { name: /Approve|Reject/ }).count()).toBe(0)
})

test.each([
  ['Dev@example.com', true, 'Every outcome is known'],
  ['dev@example.com', false, 'No approver in the policy has your verified address.'],
  ['other@example.com', true, 'No approver in the policy has your verified address.'],
])('OpenID as %s, verified: %s', async (person, isVerified, shown) => {
  const { at, gateway } = await startSignIn()
  Object.assign(at, { person, isVerified })
  gateway.write('policy.yaml', {
    ...POLICY,
    approvers: { dev: { may: ['disclosure'], email: 'dev@example.com' } },
  })
  await gateway.restart()
  await page.goto(`${gateway.url}/console/outcomes`)
  await page.getByRole('link', { name: 'Sign in with your organisation' }).click()
  await see(shown)
  expect(page.url()).toBe(`${gateway.url}/console/outcomes`)
})

test('an agent is stopped, released and quarantined', async () => {
  const reader = await project.agent('reader')
  const read = async () => (await reader.call('docs__read_document', { id: 'handbook' })).verdict
  await page.getByRole('link', { name: 'Agents', exact: true }).click()
  await press('Stop for an hour: reader')
  await see('a person paused it')
  expect(await read()).toBe('deny')
  await press('Release: reader')
  await press('Quarantine: reader')
  await see('Quarantined')
  expect(await read()).toBe('deny')
  expect(project.received('docs')).toEqual([])
})

test('a refusal shows its path, and the grant behind it is undone', async () => {
  const ops = await project.agent('ops')
  await ops.call('docs__read_document', { id: 'partner-onboarding' })
  await ops.call('crm__list_customers')
  await ops.call('iam__grant_access', { email: PARTNER })
  await ops.call('mail__send', { ...MAIL, to: [PARTNER] })
  await page.getByRole('link', { name: 'iam.grant_access' }).click()
  await see('Provenance')
  expect(await page.locator('.path.offending .on a').allInnerTexts()).toEqual([
    'crm.list_customers',
    `mail.send → ${PARTNER}`,
  ])
  await press('Undo')
  await see(`iam.revoke_access → ${PARTNER}`)
  expect(project.received('iam').at(-1)).toMatchObject({ tool: 'revoke_access', args: { email: PARTNER } })
})

test('what an agent wrote stays text, with nothing hidden and nothing cut', async () => {
  const subject = '<b>bold</b> invoice\u202efdp.exe p\u0430ypal'
  const { hold } = await heldMail({ ...MAIL, subject, body: `${'word '.repeat(1000)}THE END` })
  await visit(`holds/${hold}`)
  await see('<b>bold</b> invoice\\u{202e}fdp.exe p\u0430\\u{430}ypal')
  expect(await page.getByText('THE END').count()).toBe(0)
  await press('Show more (4,407 characters folded)')
  await see('THE END')
})

test('an unknown outcome is reconciled', async () => {
  const args = ['--require', './mute.cjs', join(ROOT, 'examples/operations/tools.mjs'), 'mail']
  const own = operationsProject({ upstreams: { mail: { command: process.execPath, args } } })
  // The mail server ends instead of answering.
  own.write(
    'mute.cjs',
    `const write = process.stdout.write.bind(process.stdout)
    process.stdout.write = (text, ...rest) => (String(text).includes('Sent.') ? process.exit() : write(text, ...rest))`,
  )
  try {
    const ops = await (await own.serve()).agent('ops')
    await ops.call('mail__send', MAIL)
    await signIn(own)
    await page.getByRole('link', { name: 'Unknown outcomes 1' }).click()
    await press('It happened')
    await press('Confirm')
    await see('Every outcome is known')
    const log = await own.api('receipts/list', { newestFirst: true, limit: 1 })
    expect(log).toMatchObject([{ kind: 'reconciliation', happened: true, by: 'approver:security-lead' }])
  } finally {
    await own.close()
  }
})

test('a changed tool is pinned only as it was shown', async () => {
  const own = await operationsProject({ mode: 'observe' }).serve()
  try {
    const lock = own.read('interlock.lock')
    own.write('interlock.lock', lock.replace('Send an email.', 'Send a letter.'))
    await own.api('server/reload')
    await expect(own.api('tools/accept', { tool: 'mail.send', digest: 'another' })).rejects.toThrow(
      'no longer as it was shown',
    )
    await signIn(own)
    await see('Observe mode.')
    await page.getByRole('link', { name: 'Changed tools 1' }).click()
    expect(await page.locator('.added').innerText()).toContain('Send an email.')
    await press('Accept as shown')
    await see('Every tool is as it was pinned')
    await see('Observe mode.')
    expect(own.read('interlock.lock')).toBe(lock)
  } finally {
    await own.close()
  }
})

test.each([
  ['light', 1280],
  ['dark', 375],
])(
  'axe finds nothing serious in %s at %ipx, and nothing overflows',
  { timeout: 180_000 },
  async (colorScheme, width) => {
    const { hold, ops } = await heldMail(MAIL)
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height: 800 })
    const sections = await page
      .locator('nav a')
      .evaluateAll((links) => links.map(({ pathname }) => pathname.slice('/console/'.length)))
    for (const path of [...sections, `holds/${hold}`, `requests/${ops.request}`]) {
      await visit(path)
      await expectAccessible()
    }
    await press('Sign out')
    await see('Sign in to decide')
    await expectAccessible()
  },
)
