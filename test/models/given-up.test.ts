import { expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { Stage } from '../support/stage.js'

const policy = {
  tools: { 'app.search': { does: 'read' } },
  agents: { shop: { tools: ['app.search'] } },
}
const args = { query: 'status of my order' }

/** A conversation whose model has been permitted one search. */
async function searching() {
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
  const giveUp = () => calls.report(first.scope, receipt, { status: 'unknown', reason: 'The time is over.' })
  return { stage, enter, first, released, giveUp }
}

test('a call that was given up draws no user who types its argument into its conversation', async () => {
  const { enter, first, giveUp } = await searching()
  expect((await enter(`Task: ${args.query}`)).scope.request).toBe(first.scope.request)

  await giveUp()
  expect((await enter(args.query)).scope.request).not.toBe(first.scope.request)
})

test.each([
  ['tool', 'app.search'],
  ['effect', 'read'],
])('a call that was given up before its release is still stopped by its %s', async (kind, name) => {
  const { stage, first, released, giveUp } = await searching()
  await giveUp()
  expect(() => first.checkNotStopped(released)).not.toThrow()
  await stage.transact(({ stops }) => stops.add({ kind, name, by: 'operator', reason: 'A drill.' }))
  expect(() => first.checkNotStopped(released)).toThrow('A drill.')
})
