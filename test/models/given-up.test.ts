import { expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { Stage } from '../support/stage.js'

const policy = {
  tools: { 'app.search': { does: 'read' } },
  agents: { shop: { tools: ['app.search'] } },
}
const args = { query: 'status of my order' }

test('a call that was given up draws no user who types its argument into its conversation', async () => {
  const stage = await Stage.open({ policy, deployment: { upstreams: { app: { local: true } } } })
  const { dialogues, calls } = stage.faces
  const key = await dialogues.issueKey({
    tenant: 'default',
    principal: 'shop',
    agent: 'shop',
    by: 'operator',
  })
  const enter = (text, functions = []) =>
    dialogues.enter(
      { key },
      { items: [{ kind: 'user', text }], isUntrusted: false, withholds: [], functions, toolOf() {} },
    )

  const first = await enter('Help me.', [{ name: 'search' }])
  const local = { cwd: '/' }
  const caller = { cancellation: new Cancellation() }
  const begun = await calls.begin(first.scope, { tool: 'app.search', args, local, caller, waitMs: 0 })
  expect(begun).toMatchObject({ verdict: 'begun' })
  const { receipt } = begun
  const released = [{ id: 'a', name: 'search', args, receipt }]
  await first.settle({ text: '', released, untold: [], ids: [], dropped: [], tokens: 0 })
  expect((await enter(`Task: ${args.query}`)).scope.request).toBe(first.scope.request)

  await calls.report(first.scope, receipt, { status: 'unknown', reason: 'The application has gone.' })
  expect((await enter(args.query)).scope.request).not.toBe(first.scope.request)
})
