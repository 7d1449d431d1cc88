import { createPrivateKey, createPublicKey, sign } from 'node:crypto'
import { expect, onTestFinished, test } from 'vitest'
import { browserStatement, voteStatement } from '../../src/authority/statements.js'
import { signAs, vouchingFragment } from '../../src/cli/signing.js'
import { publicKeyIn } from '../../src/deployment/approver-keys.js'
import { publicBytesOf } from '../../src/receipts/checkpoint.js'
import { newPrivateKey } from '../../src/receipts/new-key.js'
import { Exported } from '../receipts/logs.js'
import { Project } from '../support/project.js'
import { Stage } from '../support/stage.js'
import { ask, POLICY } from './support.js'

const LEAD = { role: 'approver', name: 'lead', tenant: 'default' }
const signatureBy = (key, statement) => sign(null, Buffer.from(statement), key).toString('base64')

async function twoHolds(key) {
  const approvers = { lead: { ...POLICY.approvers.lead, key } }
  const stage = await Stage.open({ policy: { ...POLICY, approvers } })
  const clerk = await stage.agent('clerk')
  await clerk.call('crm.list')
  const send = (body) => clerk.call('mail.send', { to: 'out@other.test', body })
  const holds = [(await send('one')).hold, (await send('two')).hold]
  const statement = async (hold, verdict = 'approve') =>
    voteStatement('lead', (await ask(stage, LEAD, 'holds/statement', { hold })).shown, verdict)
  const decide = (hold, signed) => ask(stage, LEAD, 'holds/decide', { hold, verdict: 'approve', signed })
  return { stage, holds, send, statement, decide }
}

function ownKeyFile() {
  const machine = new Project()
  onTestFinished(() => machine.close())
  return machine.path('lead.pem')
}

function newBrowser() {
  const privateKey = newPrivateKey()
  const publicKey = createPublicKey(privateKey)
  const key = publicBytesOf(publicKey).toString('base64')
  return { key, sign: (statement) => ({ key, signature: signatureBy(privateKey, statement) }) }
}

test('the command signs with the key of the data folder, and verify checks the vote', async () => {
  const { stage, holds } = await twoHolds()
  const { project } = stage
  await stage.opened.close()
  expect(await project.json('approve', holds[0], '--as', 'lead')).toMatchObject({ state: 'approved' })
  const exported = await Exported.of(stage)
  const { keys } = await project.json('keys')
  expect(exported.verify({ keys }).votes).toEqual({ signed: 1, enrolled: 0, unsigned: 0 })
  const others = keys.filter(({ role }) => role !== 'approver')
  expect(exported.verify({ keys: others }).reason).toBe('Its key is neither listed nor enrolled for "lead".')
})

test('the API takes no unsigned vote, and verify counts those that a permission prompt gives', async () => {
  const { stage, holds, send, decide } = await twoHolds()
  await expect(decide(holds[0])).rejects.toThrow('must be signed')
  await send('one')
  expect(stage.callsTo('mail.send')).toEqual([])

  await stage.vote(holds[0], 'lead')
  await Exported.of(stage)
  stage.project.write('keys.txt', (await stage.project.run('keys')).stdout)
  const { stdout } = await stage.project.run('verify', 'export', '--keys', 'keys.txt')
  expect(stdout).toMatch(/Votes: 0 signed, .* 1 unsigned/)
})

test('an approver whose key the policy states must sign this verdict on this hold', async () => {
  const key = ownKeyFile()
  const { stage, holds, send, statement, decide } = await twoHolds(publicKeyIn(key))
  const signed = (text) => signAs({ as: 'lead', key }, text)
  const [first, second] = holds
  await expect(decide(first)).rejects.toThrow('must be signed')
  await expect(decide(first, newBrowser().sign(await statement(first)))).rejects.toThrow('must be signed')
  await expect(decide(first, await signed(await statement(second)))).rejects.toThrow('not for this verdict')
  await expect(decide(first, await signed(await statement(first, 'reject')))).rejects.toThrow(
    'not for this verdict',
  )
  await send('one')
  expect(stage.callsTo('mail.send')).toEqual([])
  await decide(first, await signed(await statement(first)))
  await send('one')
  expect(stage.callsTo('mail.send')).toHaveLength(1)

  const forged = async (name, edit) => {
    const exported = await Exported.of(stage, name)
    const find = (entries, wanted) => entries.find(({ receipt }) => receipt.verdict === wanted)
    await exported.forge((entries) => void edit(find(entries, 'approve').receipt, find(entries, 'hold')))
    return exported.replay()
  }
  expect(await forged('honest', () => {})).toMatchObject({ notReplayable: 0 })
  expect((await forged('moved', (vote) => (vote.hold = second))).reason).toBe('It is not what "lead" signed.')
  expect((await forged('stripped', (vote) => delete vote.signed)).reason).toContain('not signed with the key')
  const swapped = await forged('swapped', (_, held) => (held.evidence = held.evidence.replace('one', 'six')))
  expect(swapped.reason).toContain('signed for another call')
})

test("a browser's key counts as the approver's own only when their link vouches for it", async () => {
  const key = ownKeyFile()
  const { stage, holds, statement, decide } = await twoHolds(publicKeyIn(key))
  const browser = newBrowser()
  const vote = async () => decide(holds[0], browser.sign(await statement(holds[0])))
  await ask(stage, LEAD, 'keys/enrol', { key: browser.key })
  await expect(vote()).rejects.toThrow('must be signed')

  const fragment = await vouchingFragment({ as: 'lead', key }, stage.clock.time + 1000)
  const { own, linkKey, secret, until } = JSON.parse(new URLSearchParams(fragment).get('vouch'))
  const signer = createPrivateKey({ key: Buffer.from(secret, 'base64'), format: 'der', type: 'pkcs8' })
  const link = { key: linkKey, signature: signatureBy(signer, browserStatement(browser.key)) }
  const enrol = (which) =>
    ask(stage, LEAD, 'keys/enrol', { key: which.key, countersigned: { own, link, until } })
  await expect(enrol(newBrowser())).rejects.toThrow('was not signed')
  await enrol(browser)
  await vote()
  await stage.clock.advance(2000)
  await expect(enrol(browser)).rejects.toThrow('has expired')
  const exported = await Exported.of(stage)
  expect(exported.verify().votes).toEqual({ signed: 1, enrolled: 0, unsigned: 0 })
  expect(exported.replay()).toMatchObject({ replayed: 3 })
})

test('a loan does not let a key of the data folder vote for an approver who keeps their own', async () => {
  const policyWith = (key) => ({
    ...POLICY,
    approvers: { lead: { ...POLICY.approvers.lead, key }, deputy: { may: ['concealment'] } },
  })
  const stage = await Stage.open({ policy: policyWith(undefined) })
  const lend = () => ask(stage, LEAD, 'holds/delegate', { to: 'deputy', for: '1h' })
  await lend()
  stage.project.write('policy.yaml', policyWith(publicKeyIn(ownKeyFile())))
  await stage.faces.upkeep.reload()
  const clerk = await stage.agent('clerk')
  await clerk.call('crm.list')
  const { hold } = await clerk.call('mail.send', { to: 'out@other.test' })
  await expect(lend()).rejects.toThrow('with a stated key')
  await expect(stage.vote(hold, 'deputy')).rejects.toThrow('with a stated key')
})
