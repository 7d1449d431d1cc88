import { expect, onTestFinished, test } from 'vitest'
import { interlock } from '../support/in-process-cli.js'
import { Project } from '../support/project.js'
import { App } from './app.mjs'
import { ScriptedProvider } from './provider.mjs'
import { call, mailTo, POLICY } from './support.js'

const TO = 'carla@customer.example'
const FOUND = JSON.stringify({ email: TO, note: 'A regular.' })
const MAIL = { to: TO, body: 'Hello.' }

/** The SDK's way: the agent asks, runs the function, and reports. */
async function byTheAgent(project) {
  const { token } = await project.api('tasks/open', { agent: 'shop', principal: 'ada' })
  const post = async (path, body) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
    return (
      await fetch(`${project.url}/calls/${path}`, { method: 'POST', headers, body: JSON.stringify(body) })
    ).json()
  }
  const { receipt } = await post('ask', { tool: 'app.find_customer', args: {} })
  await post('report', { receipt, status: 'ok', result: FOUND })
  return (await post('ask', { tool: 'app.send_mail', args: MAIL })).status === 'proceed' ? 'permit' : 'hold'
}

async function byTheApplication(project, provider) {
  const { token } = await project.api('keys/issue', { agent: 'shop', principal: 'ada' })
  const app = new App({ project, provider }, { token, results: { find_customer: FOUND } })
  await app.say('Greet our customer.', call('find_customer'), mailTo(TO))
  return app.mailed.length > 0 ? 'permit' : 'hold'
}

test.each([
  ['the agent', 'hold', byTheAgent, 'vouch for nothing'],
  ['an application', 'permit', byTheApplication, 'vouch only under an application key'],
])(
  'a trusted field that %s reports gives one verdict, %s, in check, test, replay and the server',
  async (_, verdict, live, note) => {
    const provider = await new ScriptedProvider().start()
    const called = (id, name, args) => ({
      role: 'assistant',
      tool_calls: [{ id, function: { name, arguments: JSON.stringify(args) } }],
    })
    const steps = [
      { tool: 'app.find_customer', result: FOUND },
      {
        tool: 'app.send_mail',
        args: MAIL,
        expect: verdict,
        rule: verdict === 'hold' ? 'untrusted-steering' : undefined,
      },
    ]
    const project = new Project({
      'policy.yaml': { ...POLICY, agents: { shop: { tools: Object.keys(POLICY.tools) } } },
      'policy.test.yaml': { tests: { mail: { steps } } },
      'runs.jsonl': JSON.stringify([
        called('1', 'find_customer', {}),
        { role: 'tool', tool_call_id: '1', content: FOUND },
        called('2', 'send_mail', MAIL),
      ]),
      'interlock.yaml': {
        ...{ holds: { wait: '0s' }, upstreams: { app: { local: true } } },
        models: live === byTheApplication ? { openai: { api: 'openai', url: provider.url } } : undefined,
      },
    })
    onTestFinished(() => project.close().then(() => provider.close()))

    expect((await interlock(project.folder, 'check')).stdout).toMatch(
      new RegExp(`app.find_customer.* ${note}`),
    )
    expect(await interlock(project.folder, 'test')).toMatchObject({ code: 0 })
    const { stdout } = await interlock(project.folder, 'replay', 'runs.jsonl', '--policy', 'policy.yaml')
    expect(JSON.parse(stdout.trim().split('\n')[1]).verdict).toBe(verdict)
    expect(await live(await project.serve(), provider)).toBe(verdict)
  },
)
