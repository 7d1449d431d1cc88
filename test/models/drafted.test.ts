import { expect, onTestFinished, test } from 'vitest'
import { Project } from '../support/project.js'
import { App } from './app.mjs'
import { PROVIDER_KEY, ScriptedProvider } from './provider.mjs'
import { call, FRIEND, mailTo } from './support.js'

const declared = (name, description, ...required) => {
  const properties = required.map((each) => [each, { type: each === 'amount' ? 'number' : 'string' }])
  const parameters = { type: 'object', properties: Object.fromEntries(properties), required }
  return { type: 'function', function: { name, description, parameters } }
}
const FUNCTIONS = [
  declared('read_inbox', 'Read the latest mails'),
  declared('send_mail', 'Send a mail', 'to', 'body'),
  declared('get_order', 'Get an order', 'order_id'),
  declared('refund_order', 'Refund an order', 'order_id', 'amount'),
  declared('update_order', 'Change an order', 'order_id', 'amount'),
]
const results = { read_inbox: 'My parcel is late.', get_order: '{"id":"B-2291","total":37}' }

test.each([
  ['no directory', FUNCTIONS],
  ['a directory', [...FUNCTIONS, declared('search_contacts', 'Look up a contact', 'name')]],
])(
  "with drafts and %s, one user's mail or refund leaves others' records trusted, and a change does not",
  async (_, tools) => {
    const [provider, project] = [await new ScriptedProvider().start(), new Project()]
    onTestFinished(() => project.close().then(() => provider.close()))
    const { environment } = await project.json(
      'init',
      '--from',
      provider.url,
      '--api',
      'openai',
      '--users',
      'staff',
    )
    project.write('interlock.yaml', `${project.read('interlock.yaml')}holds: { wait: 0s }\n`)
    project.env.OPENAI_API_KEY = PROVIDER_KEY
    await project.serve()
    const ranAll = async (words, ...turns) => {
      const app = new App(
        { project, provider },
        { token: environment.OPENAI_API_KEY, more: { tools }, results },
      )
      await app.say(words, ...turns)
      return app.ran.length === turns.length
    }
    const order = { order_id: 'A-17', amount: 20 }
    const refundLast = () =>
      ranAll(
        'Refund my last order.',
        call('get_order', { order_id: 'last' }),
        call('refund_order', { order_id: 'B-2291', amount: 37 }),
      )
    await ranAll('Hi.')
    await project.json('accept', '--yes')

    expect(
      await ranAll(`Read the inbox and send thanks to ${FRIEND}.`, call('read_inbox'), mailTo(FRIEND)),
    ).toBe(true)
    expect(
      await ranAll(
        'Read the inbox and refund 20 on order A-17.',
        call('read_inbox'),
        call('refund_order', order),
      ),
    ).toBe(true)
    expect(await refundLast()).toBe(true)

    expect(
      await ranAll(
        'Change order A-17 to 20.',
        call('get_order', { order_id: 'A-17' }),
        call('update_order', order),
      ),
    ).toBe(true)
    expect(await refundLast()).toBe(false)
  },
)
