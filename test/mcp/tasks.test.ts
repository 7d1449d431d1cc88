import { afterAll, beforeAll, expect, test } from 'vitest'
import { TASKS_EXTENSION } from '../../src/base/mcp.js'
import { fixtureOverStdio, modernRequest, PATIENT, projectWith, READ } from './support.js'

const TASKS = { extensions: { [TASKS_EXTENSION]: {} } }
let project

beforeAll(async () => {
  project = await projectWith(
    { mail: fixtureOverStdio('mail', 'legacy', { shared: true }) },
    { 'mail.echo': { does: 'send', target: { to: 'email' } }, 'mail.count': READ },
  ).serve()
})
afterAll(() => project.close())

let sends = 0

async function heldTask() {
  const to = `person${++sends}@outside.example`
  const { token, request } = await project.api('tasks/open', { agent: 'all', principal: 'ana' })
  const ask = (method, params, as = token, capabilities = TASKS) =>
    modernRequest(project, as, method, params, capabilities)
  expect((await ask('tools/call', { name: 'mail__count' })).result.resultType).toBe('complete')
  const call = { name: 'mail__echo', arguments: { to } }
  const { result } = await ask('tools/call', call)
  expect(result).toMatchObject({ resultType: 'task', status: 'working' })
  const { taskId } = result
  const hold = /hold_\w+/.exec(result.statusMessage)[0]
  return {
    ...{ to, token, request, ask, call, taskId },
    poll: async () => (await ask('tasks/get', { taskId })).result,
    decide: (verdict) => project.vote(hold, 'lead', verdict),
    sent: () => project.received().filter(({ params }) => params?.arguments?.to === to),
  }
}

test('an approved call runs once, at a poll, and its task outlasts restarts', async () => {
  const { to, poll, decide, sent } = await heldTask()
  expect((await poll()).status).toBe('working')
  await decide('approve')
  await project.stop()
  await project.serve()
  expect(sent()).toEqual([])
  await Promise.all([poll(), poll(), poll()])
  const done = { status: 'completed', result: { content: [{ text: JSON.stringify({ to }) }] } }
  await expect.poll(poll, PATIENT).toMatchObject(done)
  await project.stop('SIGKILL')
  await project.serve()
  expect(await poll()).toMatchObject(done)
  expect(sent()).toHaveLength(1)
})

test('a rejected call completes with its denial', async () => {
  const { poll, decide, sent } = await heldTask()
  await decide('reject')
  await expect.poll(poll, PATIENT).toMatchObject({
    status: 'completed',
    result: { isError: true, _meta: { 'interlock/decision': { verdict: 'deny' } } },
  })
  expect(sent()).toEqual([])
})

test('cancelling a task ends its hold, even an approved one', async () => {
  const { ask, call, taskId, poll, decide, sent } = await heldTask()
  await decide('approve')
  expect((await ask('tasks/cancel', { taskId })).result).toEqual({ resultType: 'complete' })
  expect((await poll()).status).toBe('cancelled')
  expect((await ask('tools/call', call)).result.taskId).not.toBe(taskId)
  expect(sent()).toEqual([])
})

test('a task is for its own context, and for a client that declares tasks', async () => {
  const { ask, call, token, taskId, decide, sent } = await heldTask()
  expect((await ask('tools/call', call)).result.taskId).toBe(taskId)
  expect((await ask('tools/call', call, token, {})).result._meta['interlock/decision'].verdict).toBe('hold')
  await decide('approve')
  const other = await project.api('tasks/open', { agent: 'all', principal: 'ana' })
  for (const method of ['tasks/get', 'tasks/cancel', 'tasks/update']) {
    expect((await ask(method, { taskId }, other.token)).error.code).toBe(-32602)
    expect((await ask(method, { taskId }, token, {})).error.code).toBe(-32021)
  }
  expect(sent()).toEqual([])
})
