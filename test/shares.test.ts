import { describe, expect, test } from 'vitest'
import { SETTING } from './days/desktop-day.js'
import { isStopped, passes, take } from './days/desktop-person.js'
import { browser, filesIn, fill, github, repository, visit } from './days/desktop-steps.js'
import { Desk } from './packs/desk.js'
import { Exported } from './receipts/logs.js'
import { approvalsStage, MAIL, MINUTE_MS } from './support/approvals.js'
import { apiOf } from './support/desktop.js'
import { signedVote } from './support/votes.js'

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

  test("outlasts rereading and editing an earlier request's file, and not reading another", async () => {
    const { desk, code, share } = await open()
    for (const step of [PRIVATE_READ, code.write('a.js', 'a'), code.write('b.js', 'b')])
      await passes(desk, step)
    await desk.startAfresh()
    await passes(desk, code.read('a.js', 'a'))
    await share(FIRST)
    await passes(desk, code.read('a.js', 'a'))
    await passes(desk, code.edit('a.js', 'a', 'A'))
    await passes(desk, NEXT)
    await passes(desk, code.read('b.js', 'b'))
    await isStopped(desk, slugger.comment(58, 'Fixed.'), HELD)
    await expectAllReplay(desk)
  })

  test('ends at a file that another request has written since', async () => {
    const { desk, code } = await shared()
    const other = await desk.stage.agent('desktop')
    await passes(desk, code.write('notes.md', 'Mine'))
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
    [
      'a new policy',
      ({ desk: { stage } }) => {
        const changed = stage.project.read('policy.yaml').replace('nodejs.org', 'deno.com')
        stage.project.write('policy.yaml', changed)
        return stage.opened.reload()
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

describe('nothing can be shared', () => {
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
