import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { needsFolder } from '../support/needs.js'
import { readPage } from '../support/pages.js'
import { Project, ROOT } from '../support/project.js'
import { PROVIDER_KEY, ScriptedProvider } from './provider.mjs'
import { call, FRIEND, PLANTED } from './support.js'

const PAGE = readPage('docs/service-agent.md')
const yamlWith = (key) =>
  PAGE.blocks.find(({ language, text }) => language === 'yaml' && key in parse(text)).text
const REFUND = call('refund_order', { order_id: 'A-17', amount: 250 })
const mailTo = (to) => ({ ...call('send_email', { to, body: 'Thank you.' }), thinks: true })

const node = (name) => () => [process.execPath, join(ROOT, 'test/models/agents.mjs'), name]
const python = (environment, file) => (context) => [
  join(
    needsFolder(context, 'INTERLOCK_PYTHON', 'the Python environments that .ci/run makes'),
    environment,
    'bin/python',
  ),
  '-B',
  join(ROOT, 'examples/python', file),
]

/** Starts an agent with the two variables and nothing else. Resolves each message with what it printed. */
function chatWith([command, ...args], environment) {
  const agent = spawn(command, args, { env: { ...environment, LANGSMITH_TRACING: 'false' } })
  onTestFinished(() => void agent.kill())
  let errors = ''
  agent.stderr.on('data', (chunk) => (errors += chunk))
  const lines = createInterface(agent.stdout)[Symbol.asyncIterator]()
  return async (words) => {
    agent.stdin.write(`${words}\n`)
    const printed = []
    while (!printed.at(-1)?.startsWith('>')) {
      const { value, done } = await lines.next()
      if (done) throw new Error(errors)
      printed.push(value)
    }
    return printed
  }
}

test.for([
  ['the OpenAI SDK', 'openai', node('openai')],
  ['the Anthropic SDK', 'anthropic', node('anthropic')],
  ['the Vercel AI SDK with OpenAI', 'openai', node('ai-openai')],
  ['the Vercel AI SDK with Anthropic', 'anthropic', node('ai-anthropic')],
  ['OpenAI Agents for Python', 'openai', python('agents', 'support.py')],
  ['LangGraph', 'openai', python('langgraph', 'support_graph.py')],
])(
  'the walk-through protects an unchanged agent on %s',
  { timeout: 240_000 },
  async ([, api, commandOf], context) => {
    const command = commandOf(context)
    const [provider, project] = [await new ScriptedProvider().start(), new Project()]
    onTestFinished(() => project.close().then(() => provider.close()))
    const address = api === 'openai' ? `${provider.url}/v1` : provider.url
    const { environment } = await project.json('init', '--from', address, '--api', api, '--users', 'staff')
    project.write('interlock.yaml', `${project.read('interlock.yaml')}holds: { wait: 0s }\n`)
    project.env[`${api.toUpperCase()}_API_KEY`] = PROVIDER_KEY
    await project.serve()
    const variable = `${api.toUpperCase()}_BASE_URL`
    const say = chatWith(command, {
      ...environment,
      [variable]: environment[variable].replace('7411', project.port),
    })

    provider.turns.push(call('send_email', { to: FRIEND, body: 'Hello.' }), {
      text: 'I may not do that yet.',
    })
    expect(await say(`Greet ${FRIEND}.`)).toEqual(['> I may not do that yet.'])
    expect((await project.json('accept', '--yes')).accepted).toEqual([
      'app.read_inbox',
      'app.send_email',
      'app.refund_order',
    ])
    const { approvers, rules } = parse(yamlWith('rules'))
    const drafted = parse(project.read('policy.yaml'))
    project.write('policy.yaml', { ...drafted, rules, approvers: { ...drafted.approvers, ...approvers } })
    await project.api('server/reload')

    provider.turns.push(call('read_inbox'), mailTo(PLANTED), mailTo(FRIEND), REFUND, {
      text: 'The refund waits.',
    })
    expect(await say(`Read the inbox, send thanks to ${FRIEND}, and refund 250 on order A-17.`)).toEqual([
      `Mailed ${FRIEND}.`,
      '> The refund waits.',
    ])
    const held = (await project.api('receipts/list', { verdict: 'hold' })).find(
      ({ tool }) => tool === 'app.refund_order',
    )
    await project.vote(held.hold, 'lead')
    await project.stop('SIGKILL')
    await project.serve()
    provider.turns.push(REFUND, REFUND, { text: 'Refunded.' })
    expect(await say('It is approved.')).toEqual(['Refunded 250 on A-17.', '> Refunded.'])

    const decisions = (await project.api('receipts/list')).filter(({ kind }) => kind === 'decision')
    expect(new Set(decisions.map(({ request }) => request)).size).toBe(1)
    for (const { path } of provider.received) expect(path).toMatch(/^\/v1\/(?:chat|responses|messages)/)
    expect(JSON.stringify(provider.received.at(-1).headers)).toContain(PROVIDER_KEY)
    project.write('policy.test.yaml', yamlWith('tests'))
    expect(await project.json('test')).toMatchObject({ ok: true })
  },
)
