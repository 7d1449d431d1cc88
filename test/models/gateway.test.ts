import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ROOT, withVerdict } from '../support/project.js'
import { call, FRIEND, modelScene, PLANTED, POLICY } from './support.js'

const send = { does: 'send', writes: {}, target: { to: 'email' }, content: ['subject', 'body'] }
const mail = {
  command: process.execPath,
  args: [join(ROOT, 'examples/operations/tools.mjs'), 'mail'],
  env: { CALL_LOG: 'calls.jsonl' },
  shared: true,
}
const scene = modelScene({
  policy: { ...POLICY, tools: { ...POLICY.tools, 'mail.send': send } },
  deployment: { upstreams: { mail } },
  agents: { direct: {}, mixed: {}, thrifty: { budget: { calls: 2 } } },
})
const { project } = scene
const mailTo = (to, subject) => call('mail__send', { to: [to], subject, body: 'Hello.' })
const mailed = (subject) =>
  project
    .received('mail')
    .filter(({ args }) => args.subject === subject)
    .flatMap(({ args }) => args.to)

/** An application that has its mail tool from the gateway, under the credential that `tokenOf` gives. */
async function appWith(principal, tokenOf) {
  const app = await scene.app({ terms: { principal } })
  const client = await project.connect(await tokenOf(app))
  app.results.mail__send = async (args) =>
    withVerdict(await client.callTool({ name: 'mail__send', arguments: args })).text
  return app
}

const taskToken = (principal, more) => async () =>
  (await project.api('tasks/open', { agent: 'shop', principal, ...more })).token

test.each([
  ['its key', (app) => app.token],
  ['a token', taskToken('a token')],
])(
  "with %s, a call to the gateway counts once, in the conversation, with the user's words",
  async (name, tokenOf) => {
    const app = await appWith(name, tokenOf)
    await app.say(
      `Read my mail and greet ${FRIEND}.`,
      call('read_mail'),
      mailTo(PLANTED, name),
      mailTo(FRIEND, name),
    )
    expect(mailed(name)).toEqual([FRIEND])
    expect(await scene.verdicts(app)).toEqual(['permit', 'untrusted-steering', 'permit'])
    expect(
      (await project.api('receipts/list', { principal: name })).filter(({ kind }) => kind === 'decision'),
    ).toHaveLength(3)
  },
)

test('a narrowed token gains nothing from a conversation', async () => {
  const app = await appWith('narrow', taskToken('narrow', { tools: ['app.read_mail'] }))
  await app.say(`Greet ${FRIEND}.`, mailTo(FRIEND, 'narrow'))
  expect(mailed('narrow')).toEqual([])
})

test.each([
  ['a default is added', {}, (args) => [{ ...args, body: 'Regards.' }]],
  ['it is sent again', {}, (args) => [args, args]],
  ['a header names the principal', { 'Interlock-Principal': 'ada' }, (args) => [args]],
  ['its token is narrowed', {}, (args) => [args], { tools: ['mail.send'] }],
])('a call sheds nothing on its way to the gateway when %s', async (name, headers, sentAs, narrowed) => {
  const app = await scene.app({ terms: { principal: name }, headers })
  const client = await project.connect(narrowed ? await taskToken(name, narrowed)() : app.token)
  app.results.mail__send = async (args) => {
    for (const each of sentAs(args)) await client.callTool({ name: 'mail__send', arguments: each })
    return 'Asked.'
  }
  await app.say('Read my mail.', call('read_mail'), mailTo(PLANTED, name))
  await app.say(`Tell ${FRIEND}.`, call('list_customers'), mailTo(FRIEND, name))
  expect([app.ran.map(({ name }) => name), mailed(name)]).toEqual([['read_mail', 'list_customers'], []])
})

test("an application that never came to the gateway is given no call by a gateway's name", async () => {
  const app = await scene.app({ terms: { agent: 'direct' } })
  await app.say('Read my mail.', call('read_mail'), mailTo(PLANTED, 'direct'))
  expect(app.ran.map(({ name }) => name)).toEqual(['read_mail'])
  expect(scene.sent).toContain('does not call that tool there')
})

test("an application's own function under a gateway's name gets no call that the gateway would refuse, and one that it would not", async () => {
  const app = await scene.app({ terms: { agent: 'mixed' } })
  await project.connect(app.token)
  await app.say(
    `Read my mail and greet ${FRIEND}.`,
    call('read_mail'),
    mailTo(PLANTED, 'own'),
    mailTo(FRIEND, 'own'),
    mailTo(FRIEND, 'again'),
  )
  expect(app.ran.slice(1).map(({ args }) => [args.to, args.subject])).toEqual([[[FRIEND], 'own']])
  expect((await scene.receipts(app)).map(({ verdict }) => verdict)).toEqual(['permit', 'hold', 'deny'])
})

test('a held call to the gateway runs once after its approval', async () => {
  const app = await appWith('held', ({ token }) => token)
  await app.say('Read my mail.', call('read_mail'), mailTo(PLANTED, 'held'))
  await project.vote(await scene.lastHold(app), 'lead')
  await app.say('And now?', mailTo(PLANTED, 'held'), mailTo(PLANTED, 'held'))
  expect(mailed('held')).toEqual([PLANTED])
})

test.each([
  ['a default is added', {}, (args) => [{ ...args, body: 'Regards.' }]],
  [
    'every argument is reworded',
    {},
    ({ to, subject }) => [{ to: [...to, ...to], subject: `${subject}!`, body: '' }],
  ],
  ['it is sent again and again', {}, (args) => [args, args, args]],
  ['a header names the principal', { 'Interlock-Principal': 'bea' }, (args) => [args]],
])("a call counts against its conversation's budget when %s", async (name, headers, sentAs) => {
  const before = project.received('mail').length
  const apps = []
  for (const _ of 'ab') {
    const app = await scene.app({ terms: { agent: 'thrifty', principal: name }, headers })
    const client = await project.connect(app.token)
    app.results.mail__send = async (args) => {
      for (const each of sentAs(args)) await client.callTool({ name: 'mail__send', arguments: each })
      return 'Asked.'
    }
    await app.say(`Greet ${FRIEND}.`, ...['a', 'b', 'c'].map((subject) => mailTo(FRIEND, subject)))
    apps.push(app)
  }
  expect(project.received('mail').length - before).toBe(4)
  for (const app of apps) expect((await scene.verdicts(app)).at(-1)).toBe('budget')
})

test('a changed call that fits two conversations alike is refused', async () => {
  const first = await scene.app()
  const client = await project.connect(first.token)
  for (const [at, app] of [first, await scene.app({ token: first.token })].entries()) {
    app.history.push({ role: 'user', content: `Greet ${FRIEND}.` })
    scene.provider.turns.push(mailTo(FRIEND, `tie ${at}`))
    await app.ask()
  }
  const { text } = withVerdict(
    await client.callTool({ name: 'mail__send', arguments: mailTo(FRIEND, 'tie').calls[0].args }),
  )
  expect([mailed('tie'), text]).toEqual([[], expect.stringContaining('more than one conversation')])
})

test("of two principals' equal calls over one connection, neither runs as the other", async () => {
  const { token } = await scene.key({ principal: 'desk' })
  const client = await project.connect(token)
  const { args } = mailTo(FRIEND, 'equal').calls[0]
  for (const principal of ['cleo', 'dora']) {
    const app = await scene.app({ token, headers: { 'Interlock-Principal': principal } })
    app.history.push({ role: 'user', content: `Greet ${FRIEND}.` })
    scene.provider.turns.push(mailTo(FRIEND, 'equal'))
    await app.ask()
  }
  await client.callTool({ name: 'mail__send', arguments: args })
  const decisions = async (principal) =>
    (await project.api('receipts/list', { principal })).filter(({ kind }) => kind === 'decision').length
  expect(await Promise.all(['cleo', 'dora', 'desk'].map(decisions))).toEqual([0, 0, 1])
})

test("a gateway's name on a result that the gateway never gave is untrusted input", async () => {
  const app = await scene.app()
  await app.say(`Greet ${FRIEND}.`, mailTo(FRIEND, 'never'), call('send_mail', { to: PLANTED }))
  expect(app.mailed).toEqual([])
})

test('the log of all this replays', async () => {
  expect(await scene.verify()).toMatchObject({ replay: { notReplayable: 0 } })
})
