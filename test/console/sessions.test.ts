import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { LINK_LIFETIME_MS, SESSION_LIFETIME_MS, Sessions } from '../../src/server/console/sessions.js'
import { approvalsPolicy, approvalsStage } from '../support/approvals.js'
import { MAIN, operationsProject } from '../support/project.js'
import { signedVote } from '../support/votes.js'

const MAIL = {
  to: ['someone@elsewhere.example'],
  subject: 'Hi\u001b[2J p\u0430ypal',
  body: `${'x'.repeat(500)}END`,
}

let project
beforeAll(async () => {
  project = await operationsProject().serve()
})
afterAll(() => project.close())

const post = (path, body, headers) =>
  fetch(`${project.url}/console/${path}`, {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json', ...headers },
  })

async function heldMail() {
  const ops = await project.agent('ops')
  await ops.call('docs__read_document', { id: 'handbook' })
  return { ops, ...(await ops.call('mail__send', MAIL)) }
}

test('a link opens one session, which takes both its cookie and its proof', async () => {
  const { ops, hold } = await heldMail()
  const url = new URL((await project.json('console', hold, '--as', 'security-lead')).url)
  expect(url.pathname + url.search).toBe(`/console/holds/${hold}`)
  const link = new URLSearchParams(url.hash.slice(1)).get('link')
  const opened = await post('sign-in', { link })
  expect(opened.headers.get('set-cookie')).toMatch(/; HttpOnly; SameSite=Strict/)
  expect((await post('sign-in', { link })).status).toBe(401)

  const cookie = { cookie: opened.headers.get('set-cookie').split(';')[0] }
  const proof = { 'interlock-proof': (await opened.json()).proof }
  const both = { ...cookie, ...proof }
  const ask = async (name, input) => (await post(`api/${name}`, input, both)).json()
  const vote = await signedVote(ask, project.path('.interlock'), { hold, verdict: 'approve' })
  const decide = async (headers) => (await post('api/holds/decide', vote, headers)).status
  for (const headers of [cookie, proof, { authorization: `Bearer ${ops.token}` }])
    expect(await decide(headers)).toBe(401)
  expect(await decide({ ...both, origin: 'https://elsewhere.example' })).toBe(403)
  expect((await post('api/console/link', {}, both)).status).toBe(404)
  for (const [name, input] of [
    ['holds/decide', vote],
    ['console/link', {}],
  ])
    await expect(project.api(name, input, ops.token)).rejects.toThrow('This one is of: agent')
  expect((await project.api('holds/standing', { hold })).state).toBe('pending')

  expect(await decide(both)).toBe(200)
  await post('sign-out', {}, both)
  expect(await decide(both)).toBe(401)
})

test('links and sessions end with their time, and with their approver', async () => {
  const { stage } = await approvalsStage()
  const sessions = new Sessions(stage.faces)
  const linkFor = async (name) => (await sessions.link(name, '')).path.split('=')[1]
  const open = (link) => sessions.open(link)
  const [lead, deputy, late] = [
    await open(await linkFor('lead')),
    await open(await linkFor('deputy')),
    await linkFor('lead'),
  ]
  await stage.clock.advance(LINK_LIFETIME_MS)
  await expect(open(late)).rejects.toThrow('has expired')

  const policy = approvalsPolicy()
  delete policy.approvers.deputy
  stage.project.write('policy.yaml', policy)
  await stage.faces.upkeep.reload()
  expect(() => sessions.identityOf(deputy)).toThrow('Sign in')
  expect(sessions.identityOf(lead).name).toBe('lead')
  await stage.clock.advance(SESSION_LIFETIME_MS)
  expect(() => sessions.identityOf(lead)).toThrow('Sign in')
})

test('the page allows no inline script, no outside request and no frame', async () => {
  const { headers } = await fetch(`${project.url}/console`)
  expect(headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  )
  expect((await fetch(`${project.url}/console/assets/missing.js`)).status).toBe(404)
})

test('the terminal shows the words that the console does, and folds long ones openly', async () => {
  const { hold } = await heldMail()
  const outcome = await project.api('holds/outcome', { hold })
  const { stdout } = await project.run('holds', hold)
  for (const text of [
    outcome.question,
    MAIL.body,
    ...outcome.facts.flatMap(({ lines }) => lines.map(({ text }) => text)),
  ])
    expect(stdout).toContain(text)
  expect(stdout).toContain('subject: Hi\\u{1b}[2J p\\u{430}ypal')
  expect((await project.run('holds')).stdout).toContain(`[103 more characters: interlock holds ${hold}]`)

  await project.json('delegate', 'finance-lead', '--for', '1h', '--as', 'security-lead')
  const approved = await project.run('approve', hold, '--as', 'finance-lead', '--endorse', '7d')
  expect(approved.stdout).toContain('someone@elsewhere.example is endorsed')
})

test('holds --watch shows a hold as it comes', async () => {
  const watcher = spawn(process.execPath, [MAIN, 'holds', '--watch', '--json'], { cwd: project.folder })
  onTestFinished(() => watcher.kill())
  const lines = createInterface(watcher.stdout)[Symbol.asyncIterator]()
  for (let round = 0; round < 2; round++) {
    const { hold } = await heldMail()
    expect(JSON.parse((await lines.next()).value).id).toBe(hold)
  }
})
