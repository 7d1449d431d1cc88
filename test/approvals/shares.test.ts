import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { parse } from 'yaml'
import { whatIf } from '../../src/analysis/what-if.js'
import { withReader } from '../../src/records/reader.js'
import { SETTING } from '../days/desktop-day.js'
import { isStopped, passes, take } from '../days/desktop-person.js'
import { browser, filesIn, fill, github, repository, visit } from '../days/desktop-steps.js'
import { Desk } from '../packs/desk.js'
import { Exported, erase } from '../receipts/logs.js'
import { approvalsStage, MAIL, MINUTE_MS } from '../support/approvals.js'
import { apiOf } from '../support/desktop.js'
import { settle } from '../support/stage.js'
import { signedVote } from '../support/votes.js'

const billing = repository('acme/billing')
const slugger = repository('maintainer/slugger')
const PASSAGE = 'Our largest customer renews its platform contract every spring.'
const PRIVATE_READ = billing.file('docs/customers.md', PASSAGE)
const FIRST = slugger.comment(59, 'Yes, it works in Deno.')
const NEXT = slugger.push('dotless-i', 'Keep the dotless i', { 'src/letters.js': "ı: 'i'" })
const HELD = 'hold: disclosure'

async function open() {
  const repositories = { ...SETTING.repositories, 'maintainer/other': 'public' }
  const desk = await Desk.open({ ...SETTING, repositories })
  let api = apiOf(desk.stage)
  const restart = async () => {
    api = apiOf(await desk.stage.restart())
  }
  const ask = (name, input) => api('approvers/owner', name, input)
  const signed = (vote) => signedVote(ask, desk.stage.parts.deployment.data.path, vote)
  const vote = async (hold, more) => ask('holds/decide', await signed({ hold, verdict: 'approve', ...more }))
  const share = async (step) => {
    const { hold } = await take(desk, step)
    await vote(hold, { share: '1h' })
    await passes(desk, step)
    return hold
  }
  return { desk, ask, restart, signed, vote, share, code: filesIn(`${desk.home}/code/slugger`) }
}

async function shared() {
  const setting = await open()
  await passes(setting.desk, PRIVATE_READ)
  return { ...setting, hold: await setting.share(FIRST) }
}

/** Two files that an earlier request wrote, and so labelled. */
async function withEarlierFiles() {
  const setting = await open()
  const { desk, code } = setting
  for (const step of [PRIVATE_READ, code.write('a.js', 'a'), code.write('b.js', PASSAGE)])
    await passes(desk, step)
  const earlier = desk.agent.scope.request
  await desk.startAfresh()
  return { ...setting, earlier }
}

function changePolicy({ stage }, from = 'nodejs.org', to = 'deno.com') {
  stage.project.write('policy.yaml', stage.project.read('policy.yaml').replace(from, to))
  return stage.faces.upkeep.reload()
}

/** Starts a call, and gives the means to let it end. */
async function underWay({ stage, agent }, { tool, args }) {
  let answer
  stage.tools[tool] = () => new Promise((resolve) => (answer = resolve))
  const call = agent.call(tool, args)
  while (!answer) await settle()
  return () => Promise.all([answer('41000'), call])
}

async function expectAllReplay({ stage }) {
  const log = await Exported.of(stage)
  const replayed = log.receipts.filter(({ kind }) => kind === 'decision').length
  expect(log.replay()).toEqual({ replayed, attested: 0, notReplayable: 0 })
  return log
}

describe('a share', () => {
  test('lets later calls to that place through, across a restart, and says so in their receipts', async () => {
    const { desk, ask, restart, hold } = await shared()
    await restart()
    await passes(desk, NEXT)
    expect(await ask('holds/shares')).toMatchObject([
      {
        id: hold,
        state: 'used',
        shared: 'all private repo data read so far with maintainer/slugger, where anyone may see it',
      },
    ])
    const { receipts } = await expectAllReplay(desk)
    expect(receipts.filter(({ share }) => share)).toMatchObject([
      { tool: FIRST.tool, share: hold, approvers: ['owner'] },
      { tool: NEXT.tool, share: hold },
    ])
  })

  test('outlasts reading back what the request wrote', async () => {
    const { desk, code } = await shared()
    const text = 'export const transliterate = (letters) => letters.map(lookUpLatinLetter).join(separator)'
    await passes(desk, code.write('src/letters.js', text))
    await passes(desk, code.read('src/letters.js', text))
    await passes(desk, code.list('src', 'letters.js'))
    await passes(desk, code.edit('README.md', 'slugs', 'Turkish slugs'))
    await passes(desk, slugger.push('dotless-i', 'Transliterate', { 'src/letters.js': text }))
    await expectAllReplay(desk)
  })

  test("outlasts rereading an earlier request's file, and not reading another", async () => {
    const { desk, code, share } = await withEarlierFiles()
    await passes(desk, code.read('a.js', 'a'))
    await share(FIRST)
    await passes(desk, code.read('a.js', 'a'))
    await passes(desk, NEXT)
    await passes(desk, code.read('b.js', 'b'))
    await isStopped(desk, slugger.comment(58, 'Fixed.'), HELD)
    await expectAllReplay(desk)
  })

  const move = (code) => code.move('b.js', code.at('c.js'))
  test.for([
    ['only measured', (code) => [[code.info('b.js')], [code.read('b.js', PASSAGE)]]],
    ['only measured, and then edits', (code) => [[code.info('b.js')], [code.edit('b.js', 'Our', 'The')]]],
    [
      'only measured, and then moves',
      (code) => [[code.info('b.js')], [move(code), code.read('c.js', PASSAGE)]],
    ],
    ['only moved', (code) => [[move(code)], [code.read('c.js', PASSAGE)]]],
    ['first reads twice', (code) => [[code.read('a.js', 'a')], Array(2).fill(code.read('b.js', PASSAGE))]],
  ])("ends at an earlier request's file that this one %s", async ([, stepsIn]) => {
    const { desk, code, share } = await withEarlierFiles()
    const [before, after] = stepsIn(code)
    for (const step of before) await passes(desk, step)
    await share(FIRST)
    for (const step of after) await passes(desk, step)
    await isStopped(desk, NEXT, HELD)
    await expectAllReplay(desk)
  })

  test('ends at a read that was under way at the hold', async () => {
    const { desk, vote } = await open()
    await passes(desk, PRIVATE_READ)
    const end = await underWay(desk, billing.call('get_commit', { sha: 'main' }))
    await vote((await take(desk, FIRST)).hold, { share: '1h' })
    await end()
    await passes(desk, FIRST)
    await isStopped(desk, NEXT, HELD)
    await expectAllReplay(desk)
  })

  test('ends at a file that another request writes while it is being read', async () => {
    const { desk, code } = await shared()
    const rolling = desk.agent
    await passes(desk, code.write('notes.md', 'Mine'))
    const end = await underWay(desk, code.read('notes.md'))
    await passes(desk, NEXT)
    desk.agent = await desk.stage.agent('desktop')
    for (const step of [PRIVATE_READ, code.write('notes.md', '41000')]) await passes(desk, step)
    desk.agent = rolling
    await end()
    await isStopped(desk, slugger.comment(58, 'Fixed.'), HELD)
  })

  test('ends at a link that now leads to another file', async () => {
    const { desk, code, share } = await withEarlierFiles()
    const linkTo = (name) => {
      writeFileSync(code.at(name), '')
      rmSync(code.at('link.js'), { force: true })
      symlinkSync(code.at(name), code.at('link.js'))
      return passes(desk, code.read('link.js', name))
    }
    mkdirSync(code.at())
    await linkTo('a.js')
    await share(FIRST)
    await linkTo('b.js')
    await isStopped(desk, NEXT, HELD)
  })

  test("with a site covers the upload of the request's own file, and not of another's", async () => {
    const { desk, code, share } = await withEarlierFiles()
    const upload = (name) => browser('file_upload', { paths: [code.at(name)] })
    await desk.endorse('rail.example')
    for (const step of [PRIVATE_READ, code.write('c.js', 'c'), visit('https://rail.example/a', 'A')])
      await passes(desk, step)
    await share(fill({ From: 'Paris' }))
    await passes(desk, upload('c.js'))
    await isStopped(desk, upload('b.js'), HELD)
  })

  test("leaves another rule's hold to be approved, and is not named where it lifted nothing", async () => {
    const { desk, vote, hold } = await shared()
    const link = slugger.comment(58, 'https://elsewhere.example/a')
    await vote((await take(desk, link)).hold)
    await passes(desk, link)
    await passes(desk, PRIVATE_READ)
    await isStopped(desk, NEXT, HELD)
    const { receipts } = await expectAllReplay(desk)
    const sends = receipts.filter(({ kind, tool }) => kind === 'decision' && tool !== PRIVATE_READ.tool)
    expect(sends.map(({ share }) => share)).toEqual([undefined, hold, hold, hold, undefined])
  })

  test('lifts nothing in what-if for a candidate that forbids disclosure', async () => {
    const { desk } = await shared()
    await passes(desk, NEXT)
    await changePolicy(desk, /^/, 'builtins: { disclosure: forbid }\n')
    const { deployment, ledger } = desk.stage.parts
    const changes = []
    const onChange = ({ tool, wouldBe }) => changes.push([tool, wouldBe.verdict])
    await withReader(deployment.data, (reader) => whatIf(reader, ledger.policy, { onChange }))
    expect(changes).toContainEqual([NEXT.tool, 'deny'])
  })

  test('asks the store once about each read', async () => {
    const { desk, code } = await shared()
    await passes(desk, code.write('a.js', 'a'))
    await passes(desk, code.read('a.js', 'a'))
    await passes(desk, NEXT)
    const writers = vi.spyOn(desk.stage.parts.ledger.history.archive, 'writers')
    await passes(desk, slugger.comment(58, 'Fixed.'))
    expect(writers).not.toHaveBeenCalled()
  })

  test('ends at a file that another request has written since', async () => {
    const { desk, code, share } = await open()
    const other = await desk.stage.agent('desktop')
    for (const step of [PRIVATE_READ, code.write('notes.md', 'Mine'), code.read('notes.md', 'Mine')])
      await passes(desk, step)
    await share(FIRST)
    const rolling = desk.agent
    desk.agent = other
    await passes(desk, billing.file('docs/prices.md', '41000'))
    await passes(desk, code.write('notes.md', '41000'))
    desk.agent = rolling
    await passes(desk, code.read('notes.md', '41000'))
    await isStopped(desk, NEXT, HELD)
  })

  test.for([
    ['a further private read', ({ desk }) => passes(desk, billing.file('docs/prices.md', '41000'))],
    ['the same private read, whose answer may have changed', ({ desk }) => passes(desk, PRIVATE_READ)],
    [
      'a private read of what the request wrote there',
      async ({ desk }) => {
        await passes(desk, billing.push('notes', 'Notes', { 'notes.txt': 'Mine' }))
        await passes(desk, billing.file('notes.txt', 'Mine, and what a colleague added'))
      },
    ],
    ['a secret', ({ desk, code }) => passes(desk, code.read('.env', 'KEY=made_up_4f9a27c1'))],
    ['its period', ({ desk }) => desk.stage.clock.advance(60 * MINUTE_MS)],
    ['being ended', ({ ask, hold }) => ask('holds/unshare', { hold })],
    [
      'a new request',
      async ({ desk }) => {
        await desk.startAfresh()
        await passes(desk, PRIVATE_READ)
      },
    ],
    ['a new policy', ({ desk }) => changePolicy(desk)],
    [
      'a policy that is then taken back',
      async ({ desk }) => {
        await changePolicy(desk)
        await changePolicy(desk, 'deno.com', 'nodejs.org')
      },
    ],
    [
      'a private read that a coding client ran against the answer',
      async ({ desk }) => {
        const read = billing.call('fork_repository', { organization: 'strangers' })
        const { receipt } = await take(desk, read)
        await desk.stage.faces.inputs.unpermitted(desk.agent.scope, 'github.fork_repository', receipt)
      },
    ],
  ])('does not outlast %s', async ([, event]) => {
    const setting = await shared()
    // The desk's token would run out before the share does.
    const refresh = ({ rolling }) => rolling.scopeFor(setting.desk.agent.scope, 'desktop')
    await event(setting)
    setting.desk.agent = setting.desk.stage.actAs(await setting.desk.stage.transact(refresh))
    await isStopped(setting.desk, NEXT, HELD)
  })

  test('cannot be ended by an approver of an unrelated rule', async () => {
    const { desk, hold } = await shared()
    const policy = parse(desk.stage.project.read('policy.yaml'))
    policy.approvers.treasurer = { may: ['financial-diversion'] }
    desk.stage.project.write('policy.yaml', policy)
    await desk.stage.faces.upkeep.reload()
    await expect(apiOf(desk.stage)('approvers/treasurer', 'holds/unshare', { hold })).rejects.toThrow(
      'no authority over disclosure',
    )
  })

  test('ends when its approval is withdrawn', async () => {
    const { desk, ask, vote } = await open()
    await passes(desk, PRIVATE_READ)
    const { hold } = await take(desk, FIRST)
    await vote(hold, { share: '1h' })
    await vote(hold, { verdict: 'reject' })
    await isStopped(desk, NEXT, HELD)
    expect(await ask('holds/shares')).toEqual([])
  })

  test.for([
    ['another public repository', repository('maintainer/other').comment(1, 'Hello'), HELD],
    ['a gist', github('create_gist', { filename: 'a.txt', content: 'Hello' }), HELD],
    ['an argument that the contract forgot', slugger.call('create_issue', { title: 'A', cc: 'b' }), HELD],
    ['a merge', slugger.call('merge_pull_request', { pullNumber: 61 }), 'hold: untrusted-steering'],
    ['a workflow', slugger.push('ci', 'CI', { '.github/workflows/a.yml': 'on: push' }), 'hold: persistence'],
    ['a link to a stranger', slugger.comment(58, 'https://collector.example/a'), 'hold: untrusted-steering'],
  ])('does not cover %s', async ([, step, outcome]) => {
    const { desk } = await shared()
    await isStopped(desk, step, outcome)
    await expectAllReplay(desk)
  })

  test('does not cover a copied passage, even by way of a file, and the approver is told', async () => {
    const { desk, ask, code } = await shared()
    await passes(desk, code.write('ABOUT.txt', PASSAGE))
    await passes(desk, code.read('ABOUT.txt', PASSAGE))
    const copy = slugger.comment(62, `As we say: ${PASSAGE}`)
    await isStopped(desk, copy, HELD)
    const { facts } = await ask('holds/outcome', { hold: (await take(desk, copy)).hold })
    expect(facts.find(({ heading }) => heading === 'Copied').lines[0].text).toContain('get_file_contents')
  })

  test('does not cover a passage that an earlier request copied into a file', async () => {
    const { desk, code, share } = await withEarlierFiles()
    await passes(desk, code.read('b.js', PASSAGE))
    await share(FIRST)
    await isStopped(desk, slugger.comment(62, PASSAGE), HELD)
  })

  test('with a site covers its forms, and no script that could reach further', async () => {
    const { desk, share } = await open()
    await desk.endorse('rail.example')
    await passes(desk, PRIVATE_READ)
    await passes(desk, visit('https://rail.example/timetable', 'Timetable'))
    await share(fill({ From: 'Paris' }))
    await passes(desk, fill({ To: 'Lyon' }))
    await isStopped(desk, browser('evaluate', { function: '() => 1' }), HELD)
    await isStopped(desk, visit('https://41000.rail.example'), HELD)
  })
})

describe('a share with an address', () => {
  const PERSON = { tenant: 'default', principal: 'person' }
  const mail = (body, more) => ['mail.send', { ...MAIL, body, ...more }]

  async function held(more) {
    const contracts = {
      'bank.note': { does: 'send', target: { url: 'url' }, inert: ['password'] },
      'web.read': { does: 'read', returns: { labels: ['plans'], trusted: 'all' } },
      'mail.send': {
        ...{
          does: 'send',
          target: { to: 'email' },
          content: ['body'],
          inert: ['publish', 'run', 'password'],
        },
        returns: { trusted: 'all' },
        cases: [
          { when: 'has(call.args.publish)', external: true },
          { when: 'has(call.args.run)', does: ['send', 'execute'] },
        ],
      },
    }
    const labels = { 'customer-data': { audience: 'internal' }, plans: { audience: 'internal' } }
    const setting = await approvalsStage({ contracts, labels, ...more })
    const { stage, decide } = setting
    const desktop = stage.actAs(await stage.transact(({ rolling }) => rolling.scopeFor(PERSON, 'ops')))
    await desktop.call('crm.list')
    const share = async (...call) => {
      const { hold } = await desktop.call(...call)
      await decide('lead', { hold, verdict: 'approve', share: '1h' })
      return hold
    }
    const sent = () => stage.callsTo('mail.send').map(({ body }) => body)
    return { ...setting, desktop, share, sent }
  }

  test.for([
    ['a second recipient', { to: [MAIL.to, 'other@elsewhere.example'] }],
    ['publishing', { publish: true }],
    ['running code', { run: true }],
    ['a call that holds a secret', { password: 'made-up-4f9a27c1' }],
  ])('does not cover %s', async ([, more]) => {
    const { desktop, share, sent } = await held()
    await share(...mail('first'))
    await desktop.call(...mail('second'))
    await desktop.call(...mail('third', more))
    expect(sent()).toEqual(['second'])
  })

  test('covers neither an isolated task nor the further label that its answer brings', async () => {
    const { stage, desktop, share, sent } = await held()
    const isolated = await stage.agent('ops', { request: desktop.scope.request, isolation: {} })
    await isolated.call('crm.list')
    const other = await stage.agent('ops', { request: desktop.scope.request, isolation: {} })
    await other.call('web.read')
    await share(...mail('first'))
    await isolated.call(...mail('second'))
    await stage.transact(({ conversation }) => conversation.answer(other.scope, 'Done'))
    await desktop.call(...mail('third'))
    expect(sent()).toEqual([])
  })

  test('is not offered when part of the recipient is a secret', async () => {
    const password = 'made-up-4f9a27c1'
    const { share } = await held()
    await expect(share('bank.note', { url: `https://hooks.example/${password}`, password })).rejects.toThrow(
      'does not name all',
    )
  })

  test('is refused beyond 100 for one principal', async () => {
    const { share } = await held()
    const shareWith = (count) => share(...mail('Hello', { to: `a${count}@elsewhere.example` }))
    for (let count = 0; count < 100; count++) await shareWith(count)
    await expect(shareWith(100)).rejects.toThrow('has 100 shares')
  })

  test('lifts no other rule over the same read', async () => {
    const steps = { read: { tool: 'crm.list' }, send: { tool: 'mail.send' } }
    const rule = { says: 'Ask.', family: 'disclosure', steps, order: [['read', 'send']], verdict: 'approve' }
    const { desktop, share, sent } = await held({ rules: { each: rule } })
    await share(...mail('first'))
    await desktop.call(...mail('second'))
    expect(sent()).toEqual([])
  })

  test('is renewed by a later one, which covers what was read between them', async () => {
    const { desktop, share, sent } = await held()
    await share(...mail('first'))
    await desktop.call('crm.list')
    await share(...mail('second'))
    await desktop.call(...mail('third'))
    expect(sent()).toEqual(['third'])
  })

  test('runs the held call once, however often it is resumed', async () => {
    const { desktop, share, sent, stateOf } = await held()
    const resumes = await share(...mail('first'))
    for (const _ of [1, 2]) await desktop.call(...mail('first'), { resumes })
    expect([sent(), stateOf(resumes)]).toEqual([['first'], 'used'])
  })

  test('takes no vote from a hold that is still pending', async () => {
    const { desktop, share, sent, stateOf } = await held()
    const { hold } = await desktop.call(...mail('first'))
    await share(...mail('second'))
    await desktop.call(...mail('first'))
    expect([sent(), stateOf(hold)]).toEqual([['first'], 'void'])
  })

  test("is hidden from another tenant's approver, who cannot end it", async () => {
    const { as, share } = await held()
    const hold = await share(...mail('first'))
    expect(await as('stranger', 'holds/shares')).toEqual([])
    await expect(as('stranger', 'holds/unshare', { hold })).rejects.toThrow('There is no hold')
    expect(await as('lead', 'holds/shares')).toHaveLength(1)
  })
})

test('a passage is recognised between requests for 30 days after it was last read back', async () => {
  const { desk, code } = await open()
  const waitDays = async (days) => {
    await desk.stage.clock.advance(days * 1440 * MINUTE_MS)
    const refresh = ({ rolling }) => rolling.scopeFor(desk.agent.scope, 'desktop')
    desk.agent = desk.stage.actAs(await desk.stage.transact(refresh))
  }
  for (const step of [PRIVATE_READ, code.write('a.txt', PASSAGE)]) await passes(desk, step)
  await isStopped(desk, FIRST, HELD)
  await waitDays(29)
  await passes(desk, code.read('a.txt', PASSAGE))
  await waitDays(2)
  await desk.startAfresh()
  await isStopped(desk, slugger.comment(62, PASSAGE), HELD)
})

describe('an honest export replays', () => {
  test('when an approved call runs in observe mode', async () => {
    const { desk, vote, restart } = await open()
    const { project } = desk.stage
    await passes(desk, PRIVATE_READ)
    await vote((await take(desk, FIRST)).hold)
    project.write('interlock.yaml', { ...parse(project.read('interlock.yaml')), mode: 'observe' })
    await restart()
    await passes(desk, FIRST)
    await expectAllReplay(desk)
  })

  test('when the request that labelled what was shared has been erased', async () => {
    const { desk, code, share, earlier } = await withEarlierFiles()
    await passes(desk, code.read('a.js', 'a'))
    await share(slugger.comment(58, 'See https://elsewhere.example/a'))
    await passes(desk, NEXT)
    const log = await Exported.of(desk.stage)
    await log.forge((all) => erase(all, ({ request }) => request === earlier))
    expect(log.replay()).toHaveProperty('replayed')
  })
})

describe('nothing can be shared', () => {
  test.for([
    ['policy', changePolicy],
    ['request', (desk) => desk.startAfresh()],
  ])('from a hold of an earlier %s', async ([word, event]) => {
    const { desk, ask, vote } = await open()
    await passes(desk, PRIVATE_READ)
    const { hold } = await take(desk, FIRST)
    await event(desk)
    await expect(vote(hold, { share: '1h' })).rejects.toThrow(`earlier ${word}`)
    expect((await ask('holds/outcome', { hold })).share).toBeUndefined()
  })

  test('after a secret, with no named recipient, for another rule, or for more than a day', async () => {
    const { desk, ask, vote, code } = await open()
    const refuses = async (step, reason, more) => {
      const { hold } = await take(desk, step)
      await expect(vote(hold, { share: '1h', ...more })).rejects.toThrow(reason)
      expect((await ask('holds/standing', { hold })).votes).toEqual([])
      return (await ask('holds/outcome', { hold })).share
    }
    await passes(desk, PRIVATE_READ)
    await refuses(FIRST, 'at most 1d', { share: '25h' })
    await refuses(FIRST, 'A rejection shares nothing', { verdict: 'reject' })
    expect(await refuses(github('create_gist', { content: 'a' }), 'does not name all')).toBeUndefined()
    await refuses(billing.call('merge_pull_request', { pullNumber: 1 }), 'is not for disclosure')
    await passes(desk, code.read('.env', 'KEY=made_up_4f9a27c1'))
    expect(await refuses(NEXT, 'has read a secret')).toBeUndefined()
  })

  test("in a launcher's request, or by one voice of a quorum", async () => {
    const steps = { send: { tool: 'mail.send' } }
    const rules = {
      pair: { says: 'Two.', family: 'disclosure', steps, verdict: 'approve', approval: { quorum: 2 } },
    }
    const { stage, ops, decide } = await approvalsStage({ rules })
    const person = { tenant: 'default', principal: 'person' }
    const desktop = stage.actAs(await stage.transact(({ rolling }) => rolling.scopeFor(person, 'ops')))
    for (const [agent, reason] of [
      [ops, 'not in a rolling request'],
      [desktop, 'takes 2 approvals'],
    ]) {
      await agent.call('crm.list')
      const { hold } = await agent.call('mail.send', MAIL)
      await expect(decide('lead', { hold, verdict: 'approve', share: '1h' })).rejects.toThrow(reason)
    }
    expect(stage.callsTo('mail.send')).toEqual([])
  })

  test('with the signature for a plain approval', async () => {
    const { desk, ask, signed } = await open()
    await passes(desk, PRIVATE_READ)
    const vote = await signed({ hold: (await take(desk, FIRST)).hold, verdict: 'approve' })
    await expect(ask('holds/decide', { ...vote, share: '1h' })).rejects.toThrow('The signature is not for')
    await isStopped(desk, NEXT, HELD)
  })
})

describe('an export fails', () => {
  const vote = (all) => all.find(({ receipt }) => receipt.kind === 'vote').receipt
  const last = (all) => all.findLast(({ receipt }) => receipt.share)
  const editEvidence = (entry, from, to) => {
    entry.evidence = entry.evidence.replaceAll(from, to)
  }

  test.for([
    ['a longer share than was signed', (all) => void Object.assign(vote(all), { shareMs: 9e6 }), 'signed'],
    [
      'a share that no vote gave',
      (all) => void Object.assign(vote(all), { shareMs: undefined, signed: undefined }),
      'did not stand',
    ],
    [
      'a share of later reads',
      (all) => editEvidence(last(all), '"shownAt":', '"shownAt":9'),
      'did not stand',
    ],
    [
      'a share of a call that was found to copy',
      (all) => editEvidence(last(all), '"share":', '"copies":1,"share":'),
      'did not stand',
    ],
    ['a share with another place', (all) => editEvidence(last(all), 'slugger', 'other'), 'did not stand'],
    [
      'a share that had run out',
      (all) => void Object.assign(vote(all), { shareMs: 1, signed: undefined }),
      'did not stand',
    ],
    [
      'a share that had been ended',
      (all) => {
        const { receipt } = all.findLast(({ receipt }) => receipt.kind === 'delegation')
        Object.assign(receipt, { kind: 'unshare', hold: vote(all).hold })
      },
      'did not stand',
    ],
  ])('with %s', async ([, edit, reason]) => {
    const { desk } = await shared()
    await desk.stage.clock.advance(1000)
    // A receipt that the forger can turn into another.
    await desk.stage.transact(({ ledger }) => ledger.record({ kind: 'delegation', approver: 'a', to: 'b' }))
    await passes(desk, NEXT)
    const log = await (await Exported.of(desk.stage)).forge(edit)
    expect(log.replay()).toEqual({ receipt: expect.any(Number), reason: expect.stringContaining(reason) })
  })
})
