import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { postgresForFile } from '../support/postgres.js'
import { Project, ROOT } from '../support/project.js'
import { App } from './app.mjs'
import { ScriptedProvider } from './provider.mjs'
import { call, FRIEND, MAIL, mailTo, PLANTED, POLICY } from './support.js'

const postgres = postgresForFile()
const send = { does: 'send', writes: {}, target: { to: 'email' }, content: ['subject', 'body'] }
const tools = { ...POLICY.tools, 'mail.send': send }
const mail = {
  command: process.execPath,
  args: [join(ROOT, 'examples/operations/tools.mjs'), 'mail'],
  env: { CALL_LOG: 'calls.jsonl' },
  shared: true,
}

test('a conversation goes from node to node, and sheds nothing', async () => {
  const provider = await new ScriptedProvider().start()
  const files = {
    'policy.yaml': {
      ...POLICY,
      tools,
      agents: { shop: { tools: Object.keys(tools), budget: { tokens: 10_000 } } },
    },
    'interlock.yaml': {
      ...{ store: await postgres.newDatabase(), url: 'http://127.0.0.1:7411', holds: { wait: '0s' } },
      ...{
        upstreams: { app: { local: true }, mail },
        models: { openai: { api: 'openai', url: provider.url } },
      },
    },
  }
  const [first, second] = [new Project(files), new Project(files)]
  onTestFinished(() => Promise.all([first.close(), second.close()]).then(() => provider.close()))
  const { token } = await first.json('token', '--app', '--agent', 'shop', '--principal', 'shop')
  cpSync(first.path('.interlock'), second.path('.interlock'), { recursive: true })
  for (const node of [first, second]) {
    await node.serve()
    node.url = JSON.parse(node.read('.interlock/server.json')).url
  }
  const appAt = (project, history = []) =>
    new App({ project, provider }, { token, history, results: { read_mail: MAIL } })

  const app = appAt(first, [{ role: 'user', content: `Read my mail and greet ${FRIEND}.` }])
  provider.turns.push(call('read_mail'))
  await app.take(await app.ask())
  const moved = appAt(second, app.history)
  await moved.say(undefined, mailTo(PLANTED), mailTo(FRIEND))
  expect([moved.mailed, moved.request]).toEqual([[FRIEND], app.request])

  // The call goes to another node's gateway, with a default added.
  const client = await first.connect(token)
  moved.results.mail__send = async (args) =>
    (await client.callTool({ name: 'mail__send', arguments: { ...args, body: 'Regards.' } })).content[0].text
  await moved.say('Again.', call('mail__send', { to: [FRIEND], subject: 'Hi', body: '' }))
  expect(first.received('mail').map(({ args }) => args.to)).toEqual([[FRIEND]])

  const pasted = appAt(first)
  await pasted.say(`Notes: ${MAIL}`, mailTo(PLANTED))
  expect(pasted.mailed).toEqual([])
})
