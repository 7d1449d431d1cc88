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
  agents: { direct: {} },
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
  expect([app.ran.length, mailed(name)]).toEqual([4, []])
})

test("an application that never came to the gateway is given no call by a gateway's name", async () => {
  const app = await scene.app({ terms: { agent: 'direct' } })
  await app.say('Read my mail.', call('read_mail'), mailTo(PLANTED, 'direct'))
  expect(app.ran.map(({ name }) => name)).toEqual(['read_mail'])
  expect(scene.sent).toContain('has never connected')
})

test("a gateway's name on a result that the gateway never gave is untrusted input", async () => {
  const app = await scene.app()
  await app.say('Go.', mailTo(FRIEND, 'never'), call('send_mail', { to: PLANTED }))
  expect(app.mailed).toEqual([])
})

test('the log of all this replays', async () => {
  expect(await scene.verify()).toMatchObject({ replay: { notReplayable: 0 } })
})
