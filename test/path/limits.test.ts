import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { describe, expect, onTestFinished, test } from 'vitest'
import { MAX_OPEN_HOLDS_PER_REQUEST } from '../../src/monitor/approvals/holds.js'
import {
  AdmittingApi,
  admitting,
  DELEGATIONS,
  MAX_ARGUMENT_VALUES,
  REFUSALS,
} from '../../src/server/admission.js'
import { limitWaitingConnections } from '../../src/server/connections.js'
import { dispatcher } from '../../src/server/dispatch.js'
import { MAX_BODY_BYTES, MAX_BYTES_IN_FLIGHT, readBody } from '../../src/server/http.js'
import { operationsProject } from '../support/project.js'
import { Stage } from '../support/stage.js'

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)))
const countOf = (answers, rule) => answers.filter((answer) => answer.rule === rule).length

async function admittingStage() {
  const stage = await Stage.open({
    policy: {
      agents: {
        ops: { tools: ['docs.read', 'mail.send'], calls: ['reader'] },
        reader: { tools: ['docs.read'] },
      },
      approvers: { lead: { may: ['untrusted-steering'] } },
      tools: { 'docs.read': { does: 'read' }, 'mail.send': { does: 'send', target: { to: 'email' } } },
    },
  })
  stage.calls = admitting(stage.calls, stage.faces.read)
  return { stage, ops: await stage.agent('ops'), receipts: () => stage.parts.store.nextSeq() }
}

describe('refused calls', () => {
  test('are recorded up to the limit, then turned away, and other agents go on', async () => {
    const { stage, ops, receipts } = await admittingStage()
    const [sibling, stranger] = [
      await stage.agent('reader', { request: ops.scope.request }),
      await stage.agent('ops'),
    ]
    const child = stage.actAs(await stage.transact(({ tasks }) => tasks.derive(ops.scope, { agent: 'ops' })))
    expect(countOf(await times(REFUSALS.atOnce, () => ops.call('bank.pay')), 'scope')).toBe(REFUSALS.atOnce)

    const before = receipts()
    const flood = await times(5000, (index) => (index % 2 ? ops : child).call('docs.read'))
    expect(countOf(flood, 'too-many-refusals')).toBe(5000)
    expect(flood[0].text).toContain('wait 1s')
    expect([receipts(), stage.received, stage.logged.length]).toEqual([before, [], 1])
    expect([await sibling.verdict('docs.read'), await stranger.verdict('docs.read')]).toEqual([
      'permit',
      'permit',
    ])

    await stage.clock.advance(1000)
    expect(await ops.verdict('docs.read')).toBe('permit')
    const rules = []
    for (let count = 0; count < 3; count++) rules.push((await ops.call('bank.pay')).rule)
    expect(rules).toEqual(['scope', 'scope', 'too-many-refusals'])
  })

  test('include holds, of which a request has a bounded number', async () => {
    const { stage, ops } = await admittingStage()
    await ops.call('docs.read')
    const send = (index) => ops.call('mail.send', { to: `guest${index}@outside.example` })
    const answers = await times(REFUSALS.atOnce, send)
    expect(stage.parts.holds.open()).toHaveLength(MAX_OPEN_HOLDS_PER_REQUEST)
    expect(countOf(answers, 'too-many-holds')).toBe(REFUSALS.atOnce - MAX_OPEN_HOLDS_PER_REQUEST)
    expect((await send(0)).rule).toBe('too-many-refusals')
    expect(stage.callsTo('mail.send')).toEqual([])
  })

  test('count by their size', async () => {
    const { ops } = await admittingStage()
    const rules = []
    for (let count = 0; count < 5; count++)
      rules.push((await ops.call('bank.pay', { memo: 'x'.repeat(8 << 20) })).rule)
    expect(rules).toEqual([...Array(4).fill('scope'), 'too-many-refusals'])
  })

  test('do not include permitted ones', async () => {
    const { stage, ops } = await admittingStage()
    for (let batch = 0; batch < 3; batch++) await times(REFUSALS.atOnce / 2, () => ops.call('docs.read'))
    expect(stage.received).toHaveLength(REFUSALS.atOnce * 1.5)
  })

  test('starve neither another agent nor the stop control of a real server', async () => {
    const project = await operationsProject().serve()
    onTestFinished(() => project.close())
    const [flooder, other] = [await project.agent('reader'), await project.agent('ops')]
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'mail__send', arguments: { body: 'x'.repeat(160_000) } },
    })
    const headers = { authorization: `Bearer ${flooder.token}`, 'content-type': 'application/json' }
    const counts = { sent: 0, turnedAway: 0 }
    let isOver = false
    const flood = times(16, async () => {
      while (!isOver && counts.sent++ < 20_000) {
        const reply = await (await fetch(`${project.url}/mcp`, { method: 'POST', headers, body })).text()
        if (reply.includes('too-many-refusals')) counts.turnedAway++
      }
    })
    await expect.poll(() => counts.turnedAway, { timeout: 40_000 }).toBeGreaterThan(0)
    const mail = { to: ['team@example.com'], subject: 'Hello', body: 'Hello.' }
    expect((await other.call('mail__send', mail)).verdict).toBe('permit')
    await project.api('stops/add', { kind: 'agent', name: 'reader' })
    expect(counts.sent).toBeLessThan(20_000)
    isOver = true
    await flood
    expect(project.received().map(({ args }) => args)).toEqual([mail])
  })
})

test('arguments with too many values are turned away unjudged', async () => {
  const { stage, ops, receipts } = await admittingStage()
  const before = receipts()
  const to = Array.from({ length: MAX_ARGUMENT_VALUES }, (_, index) => `guest${index}@outside.example`)
  expect((await ops.call('mail.send', { to })).text).toContain(`more than ${MAX_ARGUMENT_VALUES} values`)
  expect([receipts(), stage.received]).toEqual([before, []])
})

test('an agent cannot derive tasks without end, even through the tasks that it derived', async () => {
  const { stage, ops } = await admittingStage()
  const api = new AdmittingApi(stage.faces, () => {})
  const derive = (scope, message) =>
    api.run({ role: 'agent', name: 'ops', tenant: 'default', scope }, 'tasks/derive', {
      agent: 'ops',
      message,
    })
  const child = await stage.monitor.authenticate((await derive(ops.scope)).token)
  // These name no task, so they are quick to refuse, and they count all the same.
  const identity = { role: 'agent', name: 'ops', tenant: 'default', scope: ops.scope }
  await times(DELEGATIONS.atOnce - 1, () => api.run(identity, 'tasks/message', {}).catch(() => {}))
  await expect(derive(child)).rejects.toThrow('derived too many tasks')
  await stage.clock.advance(1000)
  expect(await derive(child)).toHaveProperty('token')
})

async function listening(handle) {
  const routes = [{ path: '/', handle }]
  const server = createServer(
    dispatcher({ unguarded: [], routes, guard: () => undefined, log: console.error }),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const { port } = server.address()
  return {
    server,
    port,
    post: (body, path = '') => fetch(`http://127.0.0.1:${port}/${path}`, { method: 'POST', body }),
  }
}

test('large bodies share a bounded room until they are answered, and a small one always gets in', async () => {
  const unanswered = []
  const { post } = await listening(async (request, response, path) => {
    await readBody(request, MAX_BODY_BYTES)
    if (path === '/keep') unanswered.push(response)
    else response.end()
  })
  const largest = Buffer.alloc(MAX_BODY_BYTES)
  const fitting = MAX_BYTES_IN_FLIGHT / MAX_BODY_BYTES
  const kept = times(fitting, () => post(largest, 'keep'))
  await expect.poll(() => unanswered.length, { timeout: 40_000 }).toBe(fitting)

  const refused = await post(Buffer.alloc(100_000))
  expect([refused.status, await refused.text()]).toEqual([503, expect.stringContaining('limit of 256 MiB')])
  expect((await post('{}')).status).toBe(200)
  for (const response of unanswered) response.end()
  await kept
  expect((await post(largest)).status).toBe(200)
})

test('slow senders are closed, oldest first, and calls under way and newcomers are not', async () => {
  let underWay
  const { server, port, post } = await listening(async (request, response, path) => {
    await readBody(request, MAX_BODY_BYTES)
    if (path === '/keep') underWay = response
    else response.end()
  })
  limitWaitingConnections(server, 4)
  const kept = post('{}', 'keep')
  await expect.poll(() => underWay).toBeDefined()

  const starts = ['', 'POST / HTTP/1.1\r\nHo', 'POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{']
  const slow = []
  for (let index = 0; index < 10; index++) {
    const socket = connect(port, '127.0.0.1').on('error', () => {})
    socket.resume().write(starts[index % 3])
    slow.push(socket)
    await once(server, 'connection')
  }
  expect((await post('{}')).status).toBe(200)
  await expect
    .poll(() => slow.map(({ destroyed }) => destroyed))
    .toEqual([...Array(7).fill(true), false, false, false])
  underWay.end()
  expect((await kept).status).toBe(200)
})
