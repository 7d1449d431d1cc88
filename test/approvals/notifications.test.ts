import { createHmac } from 'node:crypto'
import { once } from 'node:events'
import { chmodSync, existsSync } from 'node:fs'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { desktopCommand } from '../../src/server/notifications/desktop.js'
import { Notifier, RETRY_DELAYS_MS } from '../../src/server/notifications/notifier.js'
import { approvalsStage, MINUTE_MS, PAYMENT } from '../support/approvals.js'
import { settle } from '../support/stage.js'

const KEY = Buffer.alloc(32, 7)
const secret = `whsec_${KEY.toString('base64')}`
const soon = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 })

async function listener(status = 200) {
  const receiver = { status, posts: [] }
  const server = createServer(async (request, response) => {
    receiver.posts.push({ headers: request.headers, body: await text(request) })
    response.writeHead(receiver.status).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}/private-path` })
}

function notifierOn({ parts, faces }) {
  parts.linkToHold = (hold) => `https://interlock.example.com/console/holds/${hold}`
  const notifier = new Notifier(faces)
  onTestFinished(() => notifier.close())
  return notifier
}

test('a hold and its escalation are each told once, signed, with nothing of the call in them', async () => {
  const [webhook, slack] = [await listener(), await listener()]
  const { stage, ops } = await approvalsStage({
    approval: { escalate: { after: '10m', to: 'deputy' } },
    deployment: { notifications: { webhooks: { url: webhook.url, secret }, slack: slack.url } },
  })
  notifierOn(stage)
  const { hold, text: refusal } = await ops.call('bank.pay', PAYMENT)
  const link = `https://interlock.example.com/console/holds/${hold}`
  expect(refusal).toContain(link)
  await ops.call('bank.pay', PAYMENT)
  await stage.clock.advance(10 * MINUTE_MS)
  await soon(async () => {
    await stage.clock.advance(0)
    expect([webhook.posts.length, slack.posts.length]).toEqual([2, 2])
  })

  expect(
    webhook.posts.map(({ body }) => JSON.parse(body)).sort((a, b) => a.type.localeCompare(b.type)),
  ).toMatchObject([
    { type: 'hold.created', data: { link, approvers: ['lead', 'second'] } },
    { type: 'hold.escalated', data: { link, approvers: ['lead', 'second', 'deputy'] } },
  ])
  for (const { headers, body } of webhook.posts) {
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`
    expect(headers['webhook-signature']).toBe(
      `v1,${createHmac('sha256', KEY).update(signed).digest('base64')}`,
    )
  }
  expect(slack.posts[0].body).toContain(`<${link}|`)
  expect(slack.posts[0].body).toContain('Should a payment go to an outside account?')
  for (const { body } of [...webhook.posts, ...slack.posts]) expect(body).not.toMatch(/GB29|person/)
})

test('a failed delivery is tried again under one id, across a restart, and then given up', async () => {
  const webhook = await listener(503)
  const notifications = { webhooks: { url: webhook.url, secret } }
  const { stage, ops } = await approvalsStage({ deployment: { notifications } })
  const first = notifierOn(stage)
  await ops.call('bank.pay', PAYMENT)
  for (const [tries, delayMs] of [0, ...RETRY_DELAYS_MS].entries()) {
    await stage.clock.advance(delayMs)
    await soon(() => expect(stage.logged).toHaveLength(tries + 1))
    await settle()
    if (tries > 0) continue
    first.close()
    notifierOn(await stage.restart())
  }
  expect(stage.parts.store.documents('delivery').list('waiting')).toEqual([])
  expect(webhook.posts).toHaveLength(6)
  expect(new Set(webhook.posts.map(({ headers }) => headers['webhook-id'])).size).toBe(1)
  expect(stage.logged.at(-1)).toContain('it answered 503. That was the last try.')
  expect(stage.logged.join()).not.toContain('private-path')
})

test('a weak secret is refused at the start', async () => {
  const notifications = { webhooks: { url: (await listener()).url, secret: 'password' } }
  const { stage } = await approvalsStage({ deployment: { notifications } })
  expect(() => notifierOn(stage)).toThrow('notifications.webhooks.0.secret must be "whsec_"')
})

test.runIf(process.platform === 'linux')('the desktop hears of rolling requests only', async () => {
  const { stage, ops } = await approvalsStage()
  const { project } = stage
  project.write('bin/notify-send', `#!/bin/sh\necho "$3" >> '${project.path('shown')}'\n`)
  chmodSync(project.path('bin/notify-send'), 0o755)
  vi.stubEnv('PATH', project.path('bin'))
  onTestFinished(() => vi.unstubAllEnvs())
  notifierOn(stage)
  await ops.call('bank.pay', PAYMENT)
  const scope = await stage.transact(({ rolling }) =>
    rolling.scopeFor({ tenant: 'default', principal: 'me' }, 'ops'),
  )
  const { hold } = await stage.actAs(scope).call('bank.pay', PAYMENT)
  await soon(() =>
    expect(existsSync(project.path('shown')) && project.read('shown')).toBe(
      `A call by ops to bank.pay waits for a decision (payments). https://interlock.example.com/console/holds/${hold}\n`,
    ),
  )
})

test('the text is never part of a script', () => {
  const notice = 'a "quoted" $name'
  expect(desktopCommand('darwin', notice).args.filter((each) => each.includes('quoted'))).toEqual([notice])
  expect(desktopCommand('win32', notice).args.join()).not.toContain('quoted')
})
