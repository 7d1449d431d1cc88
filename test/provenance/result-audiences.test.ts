import { expect, it } from 'vitest'
import { Stage } from '../support/stage.js'

const [ANA, BO] = ['ana@x.example', 'bo@x.example']

async function open(answer, audience = '$.customers[*].email') {
  const stage = await Stage.open({
    policy: {
      labels: { customer: { audience: 'internal' } },
      tools: {
        'crm.search': { does: 'read', returns: { labels: { name: 'customer', audience } } },
        'mail.send': { does: 'send', target: { to: 'email' }, content: 'body' },
      },
      agents: { clerk: { tools: ['crm.search', 'mail.send'] } },
      approvers: { lead: { may: ['disclosure'] } },
      builtins: { 'untrusted-steering': 'off' },
    },
    tools: { 'crm.search': answer },
  })
  const { scope } = await stage.agent('clerk')
  let mails = 0
  async function reached() {
    const body = String(++mails)
    for (const to of [ANA, BO]) await stage.actAs(scope).call('mail.send', { to, body })
    return stage.callsTo('mail.send').flatMap((mail) => (mail.body === body ? mail.to : []))
  }
  return { stage, search: (args) => stage.actAs(scope).call('crm.search', args), reached }
}

it.for([
  [{ customers: [{ email: 'Ana@X.example' }, { email: ANA }] }, [ANA]],
  [{ customers: [{ email: ANA }, { email: BO }] }, []],
  [{ customers: [{ email: ANA }, { name: 'Bo' }] }, []],
  [{ customers: [{ email: '@x.example' }] }, []],
  [{ customers: [{ email: `${ANA}, ${BO}` }] }, []],
  [{ customers: [] }, [ANA, BO]],
  [{ customers: [], hint: 'Did you mean Bo?' }, []],
  ['Ana, of 4 Quay Street', []],
])('lets the result %j go to %j', async ([result, audience]) => {
  const { search, reached } = await open(() => result)
  await search()
  expect(await reached()).toEqual(audience)
})

it('narrows the label only once every running call has answered, and keeps that over a restart', async () => {
  const answers = []
  const { stage, search, reached } = await open(
    () => new Promise((resolve) => answers.push(resolve)),
    '$.email',
  )
  const calls = [search({ page: 1 }), search({ page: 2 })]
  await expect.poll(() => answers.length).toBe(2)
  for (const [at, call] of calls.entries()) {
    expect(await reached()).toEqual([])
    answers[at]({ email: ANA })
    await call
  }
  expect(await reached()).toEqual([ANA])
  await stage.restart()
  expect(await reached()).toEqual([ANA])
})

it('gives an error no audience', async () => {
  const { search, reached } = await open(() =>
    Promise.reject(new Error(JSON.stringify({ customers: [{ email: ANA }] }))),
  )
  await search()
  expect(await reached()).toEqual([])
})
