import { afterAll, beforeAll, expect, test } from 'vitest'
import { decide, FORBID, fresh, mailed, mailTo, PARTNER, SECRET, sdkProject } from '../sdk/support.js'

const project = sdkProject()
let endpoint

beforeAll(async () => {
  await project.serve()
  const metadata = await (await fetch(`${project.url}/.well-known/authzen-configuration`)).json()
  expect(metadata.policy_decision_point).toBe(project.url)
  endpoint = metadata.access_evaluation_endpoint
})
afterAll(() => project.close())

function evaluate(token, tool, args = {}, more = {}) {
  return fetch(endpoint, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'x-request-id': 'r-1' },
    body: JSON.stringify({
      subject: { type: 'agent', id: 'ops' },
      resource: { type: 'tool', id: tool },
      action: { name: 'call', properties: { arguments: args } },
      ...more,
    }),
  })
}
const decision = async (...given) => (await evaluate(...given)).json()
const open = () => project.api('tasks/open', { agent: 'ops', principal: fresh() })

test('a permit has a receipt, and is history for every route at once', async () => {
  const ops = await project.agent('ops')
  const { decision: permitted, context } = await decision(ops.token, 'app.invite', { email: PARTNER })
  expect(permitted).toBe(true)
  expect((await project.run('explain', String(context.receipt))).stdout).toContain('app.invite')
  await decision(ops.token, 'app.export', {}, { context: { time: 'now' }, unheardOf: true })

  expect(await decision(ops.token, 'app.post', { to: PARTNER })).toMatchObject({
    decision: false,
    context: { verdict: 'deny', rule: FORBID, receipt: expect.any(Number) },
  })
  const mail = mailTo(PARTNER)
  expect(await ops.call('mail__send', mail)).toMatchObject({ verdict: 'deny', rule: FORBID })
  expect(mailed(project, mail)).toEqual([])
})

test('a hold says how to go on, and its approval covers one evaluation', async () => {
  const { token } = await open()
  await decision(token, 'app.export')
  const post = () => decision(token, 'app.post', { to: PARTNER })
  const held = await post()
  expect(held).toMatchObject({
    decision: false,
    context: { verdict: 'hold', next: expect.stringContaining('/calls/hold') },
  })
  await decide(project, held.context.hold)
  expect((await post()).decision).toBe(true)
  expect(await post()).toMatchObject({ decision: false, context: { verdict: 'hold' } })
})

test('a tool that Interlock runs itself is not evaluated', async () => {
  const { token } = await open()
  expect(await decision(token, 'crm.list_customers')).toMatchObject({
    decision: false,
    context: { rule: 'scope' },
  })
})

test.each([
  [403, { subject: { type: 'agent', id: 'mailer' } }],
  [403, { subject: { type: 'user', id: 'someone-else' } }],
  [400, { subject: undefined }],
  [400, { action: { name: 'call' } }],
])('answers %i to %j', async (status, change) => {
  const response = await evaluate((await open()).token, 'app.export', {}, change)
  expect(response.status).toBe(status)
  expect(response.headers.get('x-request-id')).toBe('r-1')
  expect(await response.json()).toEqual(expect.any(String))
})

test("only a task's token is taken", async () => {
  const response = await evaluate('forged', 'app.export')
  expect([response.status, response.headers.get('www-authenticate')]).toEqual([401, 'Bearer'])
  expect((await evaluate(SECRET, 'app.export')).status).toBe(403)
})
