import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { whatIf } from '../../src/analysis/what-if.js'
import { parseJson } from '../../src/base/parse-json.js'
import { whoOf } from '../../src/receipts/receipt.js'
import { withReader } from '../../src/records/reader.js'
import { loadPolicy } from '../../src/runtime/policy-files.js'
import { EXAMPLE_POLICY } from '../support/project.js'
import { LOST, Stage } from '../support/stage.js'
import { Exported, erase } from './logs.js'

const PARTNER = 'partner@outside.example'
const CUSTOMER = { id: 'c1', email: 'customer@elsewhere.example' }
const mail = (to) => ['mail.send', { to: [to], subject: 'News', body: 'See below.' }]

function examplePolicy() {
  const policy = parse(EXAMPLE_POLICY)
  policy.agents.ops.budget = { calls: 200 }
  policy.approvers.deputy = { may: ['financial-diversion'] }
  policy.agents.thrifty = { tools: ['docs.read_document'], budget: { calls: 2 } }
  policy.agents.filer = { tools: ['files.read', 'files.write', 'crm.list_customers', 'mail.send'] }
  policy.tools['files.read'] = { does: 'read', reads: { path: 'file' }, returns: { trusted: 'all' } }
  policy.tools['files.write'] = {
    does: 'write',
    writes: { path: 'file' },
    content: ['text'],
    reversibility: 'reversible',
  }
  return policy
}

const open = (options = {}) =>
  Stage.open({
    policy: examplePolicy(),
    tools: { 'crm.list_customers': () => [CUSTOMER], 'crm.get_customer': () => CUSTOMER, ...options.tools },
    deployment: options.deployment,
  })

async function approvedMail(stage, principal = 'person') {
  const ops = await stage.agent('ops', { principal })
  await ops.call('crm.list_customers')
  const { hold } = await ops.call(...mail(PARTNER))
  await stage.vote(hold, 'security-lead')
  expect(await ops.verdict(...mail(PARTNER))).toBe('permit')
  return ops
}

async function expectAllReplay(stage, attested = 0) {
  const log = await Exported.of(stage)
  const decisions = log.receipts.filter(({ kind }) => kind === 'decision').length
  expect(log.replay()).toEqual({ replayed: decisions - attested, attested, notReplayable: 0 })
}

describe('every decision replays', () => {
  test('permits, holds, denials and templates, across a restart and a new policy', async () => {
    const stage = await open()
    const ops = await stage.agent('ops', { goal: 'Write to ana@elsewhere.example.' })
    await ops.call('docs.read_document')
    expect(await ops.verdict(...mail('ana@elsewhere.example'))).toBe('permit')
    await ops.call('crm.get_customer', { id: 'c1' })
    expect(await ops.verdict(...mail(CUSTOMER.email))).toBe('permit')
    await ops.call('iam.grant_access', { email: PARTNER })
    await stage.restart()
    expect(await ops.verdict(...mail(PARTNER))).toBe('deny')
    stage.project.write('policy.yaml', { ...examplePolicy(), rules: {} })
    await stage.faces.upkeep.reload()
    expect(await ops.verdict(...mail(PARTNER))).toBe('hold')
    await expectAllReplay(stage)
  })

  test('approvals, rejections, lent authority and expiry', async () => {
    const stage = await open()
    const ops = await approvedMail(stage)
    const { hold } = await ops.call(...mail(PARTNER))
    await stage.transact(({ votes }) => votes.lend('security-lead', 'deputy', 60_000))
    await stage.vote(hold, 'deputy', 'reject')
    expect(await ops.verdict(...mail(PARTNER))).toBe('deny')
    await ops.call(...mail('other@outside.example'))
    await stage.clock.advance(7_200_000)
    expect(await ops.verdict(...mail('other@outside.example'))).toBe('hold')
    await expectAllReplay(stage)
  })

  test('an approval outlasts a write to the same upstream that names no resource', async () => {
    const stage = await open()
    const ops = await stage.agent('ops')
    await ops.call('docs.read_document')
    const grant = ['iam.grant_access', { email: 'eve@outside.example' }]
    await stage.vote((await ops.call(...grant)).hold, 'security-lead')
    expect(await ops.verdict('iam.grant_access', { email: 'team@example.com' })).toBe('permit')
    expect(await ops.verdict(...grant)).toBe('permit')
    await expectAllReplay(stage)
  })

  test('budgets, stops, duplicates and unknown outcomes', async () => {
    const stage = await open({ tools: { 'iam.grant_access': () => LOST } })
    const thrifty = await stage.agent('thrifty')
    const verdicts = await Promise.all([1, 2, 3].map((id) => thrifty.verdict('docs.read_document', { id })))
    expect(verdicts).toEqual(['permit', 'permit', 'deny'])
    const ops = await stage.agent('ops')
    const stop = { kind: 'effect', name: 'send' }
    await stage.transact(({ stops }) => stops.add({ ...stop, reason: 'A drill.', by: 'operator' }))
    expect((await ops.call(...mail('team@example.com'))).rule).toBe('stop')
    await stage.transact(({ stops }) => stops.remove(stop, 'operator'))
    const keyed = [...mail('team@example.com'), { caller: { idempotencyKey: 'once' } }]
    await ops.call(...keyed)
    expect((await (await stage.agent('ops')).call(...keyed)).repeats).toBeDefined()
    await ops.call('iam.grant_access', { email: 'team@example.com' })
    expect((await ops.call('iam.grant_access', { email: 'team@example.com' })).rule).toBe('unknown-outcome')
    expect((await ops.call('no.such')).verdict).toBe('deny')
    await expectAllReplay(stage, 3)
  })

  test('delegation, isolated tasks and untrusted triggers', async () => {
    const stage = await open()
    const ops = await stage.agent('ops')
    const apart = await stage.agent('ops', { request: ops.scope.request, isolation: {} })
    await apart.call('crm.list_customers')
    expect(await ops.verdict(...mail(PARTNER))).toBe('permit')
    const child = stage.actAs(
      await stage.transact(({ tasks }) => tasks.derive(apart.scope, { agent: 'mailer' })),
    )
    expect(await child.verdict(...mail(PARTNER))).toBe('hold')
    await ops.call('crm.list_customers')
    const handed = await stage.agent('mailer', { request: ops.scope.request, isolation: {} })
    expect(await handed.verdict(...mail(PARTNER))).toBe('hold')
    const triggered = await stage.agent('ops', { trigger: 'untrusted', goal: 'Mail eve@outside.example.' })
    expect(await triggered.verdict(...mail('eve@outside.example'))).toBe('hold')
    await expectAllReplay(stage)
  })

  test('files that carry labels to another principal, and protected paths', async () => {
    const stage = await open()
    const path = stage.project.path('notes/list.txt')
    const writer = await stage.agent('filer')
    await writer.call('crm.list_customers')
    expect(await writer.verdict('files.write', { path, text: 'A list.' })).toBe('permit')
    const reader = await stage.agent('filer', { principal: 'colleague' })
    await reader.call('files.read', { path })
    expect((await reader.call(...mail(PARTNER))).rule).toBe('disclosure')
    expect((await reader.call('files.read', { path: stage.project.path('policy.yaml') })).rule).toBe(
      'protected-path',
    )
    await expectAllReplay(stage)
  })

  test('observe mode', async () => {
    const stage = await open({ deployment: { mode: 'observe' } })
    const ops = await stage.agent('ops')
    await ops.call('crm.list_customers')
    expect(await ops.verdict(...mail(PARTNER))).toBe('permit')
    await expectAllReplay(stage)
  })
})

describe('a correctly signed receipt fails the replay', () => {
  const find = (entries, wanted) => entries.find(({ receipt }) => wanted(receipt))
  const held = (entries) => find(entries, ({ verdict }) => verdict === 'hold')
  const approved = (entries) => find(entries, ({ approvers }) => approvers)
  const vote = (entries) => find(entries, ({ kind }) => kind === 'vote')
  const firstCall = (entries) => find(entries, ({ kind }) => kind === 'decision')
  const change = (entry, fields) => void Object.assign(entry.receipt, fields)
  const editEvidence = (entry, edit) => {
    entry.evidence = JSON.stringify(edit(JSON.parse(entry.evidence)))
  }
  const asPermit = { verdict: 'permit', rule: undefined, matches: undefined, hold: undefined }

  test.each([
    [
      'an outcome signed without its result',
      (all) => {
        find(all, ({ kind }) => kind === 'outcome').evidence = undefined
      },
      'signed without evidence',
    ],
    [
      'a permit that should be a hold',
      (all) => change(held(all), asPermit),
      'its policy gives hold by disclosure',
    ],
    [
      'a denial that should be a permit',
      (all) => change(firstCall(all), { verdict: 'deny', rule: 'stop' }),
      'its policy gives permit',
    ],
    [
      'a permit that claims not to have been judged',
      (all) => {
        editEvidence(held(all), ({ args }) => ({ args }))
        change(held(all), asPermit)
      },
      'shows no decision',
    ],
    ['an approval with no vote', (all) => all.filter((entry) => entry !== vote(all)), 'which was pending'],
    [
      'a vote with no authority',
      (all) => change(vote(all), { approver: 'finance-lead' }),
      'had no authority',
    ],
    [
      'an approval of other arguments',
      (all) =>
        editEvidence(approved(all), (evidence) => ({
          ...evidence,
          args: { ...evidence.args, body: 'More.' },
        })),
      'is not what hold',
    ],
    [
      'an approval used twice',
      (all) => {
        const { receipt, evidence } = approved(all)
        const { seq } = all.at(-1).receipt
        all.push({ receipt: { ...receipt, seq: seq + 1, history: { request: seq } }, evidence })
      },
      'which was used',
    ],
    [
      'a budget that forgets a call',
      (all) =>
        editEvidence(held(all), (evidence) => ({
          ...evidence,
          standing: JSON.parse(firstCall(all).evidence).standing,
        })),
      'leaves out earlier permits',
    ],
    [
      'history that leaves an event out',
      (all) => change(held(all), { history: { request: 0 } }),
      'saw its request up to',
    ],
    [
      'another policy than the one in force',
      (all) => change(held(all), { policy: 'other' }),
      'not the one in force',
    ],
    [
      'sources that are not those of the version',
      (all) => {
        all[0].evidence = all[0].evidence.replace('verdict: forbid', 'verdict: approve')
      },
      'Its sources are those of policy',
    ],
  ])('with %s', async (_, edit, reason) => {
    const stage = await open()
    await approvedMail(stage)
    const log = await (await Exported.of(stage)).forge(edit)
    expect(log.verify().assurance).toBe('checkpointed')
    expect(log.replay()).toEqual({ receipt: expect.any(Number), reason: expect.stringContaining(reason) })
  })

  test('with a permit after its token, or the one that it was derived from, was revoked', async () => {
    const stage = await open()
    const ops = await stage.agent('ops')
    const child = stage.actAs(await stage.transact(({ tasks }) => tasks.derive(ops.scope, { agent: 'ops' })))
    const other = await stage.agent('ops')
    await stage.transact(({ revocations }) => revocations.add(other.scope, 'test'))
    await other.call('docs.read_document')
    await stage
      .actAs(await stage.transact(({ tasks }) => tasks.refresh(other.scope.task, { by: 'test' })))
      .call('docs.read_document')
    await child.call('docs.read_document')
    await expectAllReplay(stage, 1)
    for (const { scope } of [child, ops]) {
      const log = await (await Exported.of(stage)).forge((all) =>
        change(
          find(all, ({ kind }) => kind === 'revocation'),
          { task: scope.task },
        ),
      )
      expect(log.replay().reason).toContain('was revoked')
    }
  })

  test.each([
    ['a desktop client', (_, scope) => scope, true],
    ['a sign-in', ({ rolling }, scope) => rolling.scopeFor(whoOf(scope), 'thrifty', 'oauth'), true],
    ['a derived task', ({ tasks }, scope) => tasks.derive(scope, { agent: 'ops' }), true],
    ['a launcher', ({ tasks }, scope) => tasks.open({ ...whoOf(scope), by: 'operator' }), false],
  ])('with a permit that an ended rolling request bars: the token of %s', async (_, grant, isEnded) => {
    const stage = await open()
    const person = { tenant: 'default', principal: 'person' }
    const rollingScope = () => stage.transact(({ rolling }) => rolling.scopeFor(person, 'ops'))
    const first = await rollingScope()
    const agent = stage.actAs(await stage.transact((parts) => grant(parts, first)))
    await stage.transact(({ rolling }) => rolling.renew({ ...person, principal: 'colleague' }, 'test'))
    expect(await agent.verdict('docs.read_document')).toBe('permit')
    await stage.transact(({ rolling }) => rolling.renew(person, 'test'))
    expect(await agent.verdict('docs.read_document')).toBe(isEnded ? 'deny' : 'permit')
    expect(await stage.actAs(await rollingScope()).verdict('docs.read_document')).toBe('permit')
    await expectAllReplay(stage, isEnded ? 1 : 0)

    const log = await (await Exported.of(stage)).forge((all) =>
      change(
        find(all, ({ kind }) => kind === 'renewal'),
        { ...person, request: first.request },
      ),
    )
    expect(log.replay().reason).toEqual(isEnded ? expect.stringContaining('request was ended') : undefined)
  })

  test.each(['someone else', 'person'])(
    'even after an earlier request of %s was erased',
    async (principal) => {
      const stage = await open()
      const { scope } = await approvedMail(stage, principal)
      await approvedMail(stage)
      const replayOf = async (edit) => {
        const log = await Exported.of(stage)
        await log.forge((entries) => {
          erase(entries, ({ request }) => request === scope.request)
          return edit(
            entries.filter(({ receipt }) => receipt.request !== scope.request),
            entries,
          )
        })
        return log.replay()
      }
      expect(await replayOf(() => {})).toEqual({ replayed: 3, attested: 0, notReplayable: 3 })
      expect((await replayOf((kept) => change(held(kept), asPermit))).reason).toContain(
        'its policy gives hold',
      )
      const unvoted = await replayOf((kept, all) => {
        change(held(kept), { rule: 'another' })
        return all.filter((entry) => entry !== vote(kept))
      })
      expect(unvoted.reason).toContain('which was pending')
    },
  )
})

describe('what if', () => {
  async function changesUnder(edit) {
    const stage = await open()
    const ops = await approvedMail(stage)
    await ops.call(...mail('team@example.com'))
    await ops.call('iam.grant_access', { email: PARTNER })
    await ops.call(...mail(PARTNER))
    const candidate = examplePolicy()
    edit(candidate)
    stage.project.write('candidate.yaml', candidate)
    const changes = []
    const onChange = ({ tool, was, wouldBe }) =>
      changes.push(`${tool} ${was.verdict} ${wouldBe.verdict} ${wouldBe.rule}`)
    const policy = loadPolicy(stage.project.path('candidate.yaml'))
    const counts = await withReader(stage.parts.deployment.data, (reader) =>
      whatIf(reader, policy, { onChange }),
    )
    expect(counts).toEqual({ compared: 6, changed: changes.length, skipped: 0 })
    return changes
  }

  test('the same policy changes nothing', async () => {
    expect(await changesUnder(() => {})).toEqual([])
  })

  test('a rule is dropped', async () => {
    expect(await changesUnder((policy) => delete policy.rules)).toEqual(['mail.send deny hold disclosure'])
  })

  test('a new rule sees earlier history', async () => {
    const rule = {
      says: 'No grants after mail.',
      steps: { send: { does: 'send' }, grant: { does: 'grant' } },
      order: [['send', 'grant']],
      verdict: 'forbid',
    }
    expect(await changesUnder((policy) => Object.assign(policy.rules, { late: rule }))).toEqual([
      'iam.grant_access permit deny late',
    ])
  })

  test('an agent loses a tool', async () => {
    expect(await changesUnder((policy) => policy.agents.ops.tools.splice(3, 1))).toEqual([
      'iam.grant_access permit deny scope',
    ])
  })
})

test('arguments as deep as a route accepts replay, though evidence wraps them', async () => {
  const stage = await open()
  const body = parseJson('['.repeat(64) + ']'.repeat(64))
  await (await stage.agent('ops')).call('docs.read_document', { id: 'handbook', body })
  expect(stage.received).toHaveLength(1)
  await expectAllReplay(stage)
})
