import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { Stage } from '../support/stage.js'

async function payWhenRegister(answers, timeout = '30s') {
  const asked = []
  const server = createServer(async (request, response) => {
    asked.push({ key: request.headers.authorization, ...JSON.parse(Buffer.concat(await request.toArray())) })
    answers(response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const stage = await Stage.open({
    deployment: {
      providers: {
        register: {
          url: `http://127.0.0.1:${server.address().port}`,
          headers: { authorization: 'key' },
          timeout,
        },
      },
    },
    policy: {
      agents: { clerk: { tools: ['bank.pay'] } },
      approvers: { lead: { may: ['untrusted-steering'] } },
      tools: {
        'bank.pay': {
          does: 'pay',
          facts: {
            listed: { provider: 'register', args: { account: 'call.args.to' }, value: 'result.listed' },
          },
        },
      },
      rules: {
        unlisted: {
          says: 'No.',
          steps: { pay: { tool: 'bank.pay', when: '!pay.facts.listed' } },
          verdict: 'forbid',
        },
      },
    },
  })
  return { stage, asked, answer: await (await stage.agent('clerk')).call('bank.pay', { to: 'GB11' }) }
}

test("a provider's answer is an input to a rule, and is kept as evidence", async () => {
  const { stage, asked, answer } = await payWhenRegister((response) => response.end('{"listed":true}'))
  expect(asked).toEqual([{ key: 'key', account: 'GB11' }])
  expect(stage.callsTo('bank.pay')).toHaveLength(1)
  expect(stage.parts.ledger.history.evidence.callEvidence(answer.receipt).facts).toEqual({ listed: true })
})

test.each([
  ['a no', (response) => response.end('{"listed":false}'), 'unlisted'],
  ['an answer of the wrong type', (response) => response.end('{"listed":"yes"}'), 'unlisted'],
  ['an answer without the field', (response) => response.end('{}'), 'evidence'],
  ['broken JSON', (response) => response.end('{"listed":tr'), 'evidence'],
  ['an error status', (response) => response.writeHead(500).end('{"listed":true}'), 'evidence'],
  ['a redirect', (response) => response.writeHead(302, { location: '/' }).end(), 'evidence'],
  ['no answer in time', () => {}, 'evidence', '200ms'],
])('%s denies', async (_, answers, rule, timeout) => {
  const { stage, answer } = await payWhenRegister(answers, timeout)
  expect(answer).toMatchObject({ verdict: 'deny', rule })
  expect(stage.received).toEqual([])
})
