import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { sha256 } from '../../src/receipts/chain.js'
import { keyringIn } from '../../src/records/public-keys.js'
import { Witness } from '../../src/records/witness.js'
import { readCheckpoints } from '../../src/verify/notes.js'
import { Stage } from '../support/stage.js'
import { Exported, editLines, erase } from './logs.js'

const policy = {
  agents: { clerk: { tools: ['notes.read'] } },
  tools: { 'notes.read': { does: 'read' } },
  approvers: {
    lead: {
      may: [
        'disclosure',
        'authority-transfer',
        'persistence',
        'concealment',
        'financial-diversion',
        'untrusted-steering',
      ],
    },
  },
}

/** Receipts 1 to 3 are the policy, the tools and the token; calls and outcomes follow, up to 13. */
async function worked() {
  const stage = await Stage.open({ policy })
  const clerk = await stage.agent('clerk')
  const work = async (calls) => {
    for (let id = 0; id < calls; id++) await clerk.call('notes.read', { id })
  }
  await work(5)
  return { stage, work, log: await Exported.of(stage) }
}

const later = (line) => line.replace(/"time":\d+/, '"time":1999999999999')
const failure = (receipt, reason) => ({ receipt, reason: expect.stringContaining(reason) })
const removeCheckpoints = (log) => rmSync(log.path('checkpoints'), { recursive: true })

test('an untouched export is checkpointed', async () => {
  const { log } = await worked()
  expect(log.verify()).toMatchObject({ assurance: 'checkpointed', receipts: 13, witnessed: 0 })
  expect(log.verify({ require: 'witnessed' })).toEqual(failure(undefined, 'Only 0 of 13'))
})

test('whichever line is altered, removed, swapped, doubled or cut from, it is the one named', async () => {
  const { log } = await worked()
  const file = log.path('receipts.jsonl')
  const original = readFileSync(file)
  for (let at = 0; at < 13; at++) {
    const edits = {
      altered: (lines) => lines.with(at, later(lines[at])),
      relinked: (lines) => lines.with(at, lines[at].replace('"prev":"', '"prev":"0')),
      spaced: (lines) => lines.with(at, `${lines[at]} `),
      garbled: (lines) => lines.with(at, lines[at].slice(0, 40)),
      removed: (lines) => lines.toSpliced(at, 1),
      doubled: (lines) => lines.toSpliced(at, 0, lines[at]),
      ...(at > 0 && { cut: (lines) => lines.slice(0, at) }),
      ...(at < 12 && { swapped: (lines) => lines.toSpliced(at, 2, lines[at + 1], lines[at]) }),
    }
    for (const [name, edit] of Object.entries(edits)) {
      editLines(file, edit)
      expect(log.verify().receipt, `${name} at ${at + 1}`).toBe(at + 1)
      writeFileSync(file, original)
    }
  }
  writeFileSync(file, '')
  expect(log.verify()).toEqual(failure(undefined, 'All of chain'))
})

test('an altered receipt is named even when the links after it are mended', async () => {
  const { log } = await worked()
  editLines(log.path('receipts.jsonl'), (lines) => {
    lines[5] = later(lines[5])
    for (let at = 6; at < lines.length; at++)
      lines[at] = lines[at].replace(/"prev":"\w+"/, `"prev":"${sha256(lines[at - 1])}"`)
  })
  expect(log.verify()).toEqual(failure(6, 'seal'))
})

test('a tail cut from every file fails, with the checkpoints or without', async () => {
  const { log } = await worked()
  for (const name of ['receipts', 'seals', 'evidence'])
    editLines(log.path(`${name}.jsonl`), (lines) => lines.filter((line) => JSON.parse(line).seq <= 9))
  expect(log.verify()).toEqual(failure(10, 'counts 13'))
  removeCheckpoints(log)
  expect(log.verify()).toEqual(failure(undefined, 'may not be whole'))
  expect(log.verify({ require: 'signed' })).toMatchObject({ assurance: 'signed', receipts: 9 })
})

test.each([
  ['a replaced policy', 1, (row) => ({ ...row, text: row.text.replace('does: read', 'does: send') })],
  ['changed arguments', 6, (row) => ({ ...row, text: row.text.replace('"id":1', '"id":7') })],
  [
    'text moved into the salt',
    7,
    (row) => ({ ...row, salt: row.salt + row.text[0], text: row.text.slice(1) }),
  ],
  ['evidence that is gone with no erasure', 8, () => []],
])('%s', async (_, seq, edit) => {
  const { log } = await worked()
  editLines(log.path('evidence.jsonl'), (lines) =>
    lines
      .map((line) => JSON.parse(line))
      .flatMap((row) => (row.seq === seq ? edit(row) : row))
      .map((row) => JSON.stringify(row)),
  )
  expect(log.verify()).toEqual(failure(seq, 'evidence'))
})

test('an erasure accounts for the evidence that it names, and for no other', async () => {
  const { log } = await worked()
  await log.forge((entries) => erase(entries, ({ seq }) => seq === 6 || seq === 7))
  expect(log.verify()).toMatchObject({ assurance: 'checkpointed', erased: 2 })
  editLines(log.path('evidence.jsonl'), (lines) => lines.filter((line) => JSON.parse(line).seq !== 8))
  expect(log.verify()).toEqual(failure(8, 'no erasure'))
})

describe('keys', () => {
  test("another deployment's do not verify", async () => {
    const [{ log }, other] = [await worked(), await worked()]
    expect(log.verify({ keys: other.log.keys })).toEqual(failure(1, "not among the decider's keys"))
    expect(log.verify({ keys: [log.keys[0], other.log.keys[1]] })).toEqual(
      failure(undefined, "recorder's key"),
    )
  })

  test('rotation keeps old receipts verifiable', async () => {
    const { stage, work } = await worked()
    stage.parts.keys.decider.rotate()
    keyringIn(stage.parts.deployment.data, 'recorder').rotate()
    await work(1)
    const log = await Exported.of(stage)
    expect(log.verify()).toMatchObject({ assurance: 'checkpointed', receipts: 15 })
    expect(log.verify({ keys: log.keys.toSpliced(1, 1) }).receipt).toBe(14)
    expect(log.verify({ keys: log.keys.slice(1) }).receipt).toBe(1)
  })

  test('one key in two roles is refused by the verifier and the server', async () => {
    const { stage, log } = await worked()
    expect(() => log.verify({ keys: [...log.keys, { ...log.keys[0], role: 'witness' }] })).toThrow(
      'two roles',
    )
    stage.project.write(
      '.interlock/keys/recorder/000001.pem',
      stage.project.read('.interlock/keys/decider/000001.pem'),
    )
    await expect(stage.restart()).rejects.toThrow('two roles, decider and recorder')
  })
})

describe('a witness', () => {
  async function witnessed() {
    const { stage, work, log } = await worked()
    const state = stage.project.path('witness')
    const cosign = ({ folder, keys }) =>
      Witness.in(state, undefined, (witness) => witness.cosign({ folder }, keys, 1e12))
    await cosign(log)
    const keys = [...log.keys, await Witness.in(state, undefined, ({ listed }) => listed)]
    return { stage, work, log, state, cosign, keys }
  }

  test('cosigns a log that has grown, and needs no evidence', async () => {
    const { stage, work, log, state, cosign, keys } = await witnessed()
    expect(log.verify({ keys })).toMatchObject({ assurance: 'witnessed' })
    await work(2)
    const grown = await Exported.of(stage, 'grown')
    expect(grown.verify({ keys, saved: readCheckpoints(state) })).toMatchObject({
      assurance: 'checkpointed',
      witnessed: 13,
    })
    rmSync(grown.path('evidence.jsonl'))
    expect(await cosign(grown)).toMatchObject({ receipts: 17 })
    await expect(cosign(log)).rejects.toThrow('ends after 13 receipts')
  })

  test.each([
    ['rewritten', (entries) => void entries[5].receipt.time++, 'was rewritten'],
    ['shortened', (entries) => entries.slice(0, 9), 'ends after 9'],
    [
      'begun again',
      (entries) => entries.map((entry) => ({ ...entry, receipt: { ...entry.receipt, log: 'new' } })),
      'All of chain',
    ],
  ])('catches a log that its operator has %s and signed again', async (_, edit, reason) => {
    const { log, state, cosign, keys } = await witnessed()
    await log.forge(edit)
    expect(log.verify({ keys }).assurance).toBe('checkpointed')
    expect(log.verify({ keys, saved: readCheckpoints(state) }).reason).toContain(reason)
    await expect(cosign(log)).rejects.toThrow(reason)
  })

  test('cosigns from a consistency proof alone, unless the log was rewritten', async () => {
    const { stage, work, log, state, cosign } = await witnessed()
    await work(3)
    const proofs = { earlier: readCheckpoints(state) }
    await log.forge((entries) => void entries[5].receipt.time++, { proofs })
    await expect(cosign(log)).rejects.toThrow('Nothing proves')
    const honest = await Exported.of(stage, 'honest', { proofs })
    expect(readdirSync(honest.folder)).toEqual(['checkpoints', 'export.json'])
    expect(await cosign(honest)).toMatchObject({ receipts: 19, whole: false })
  })
})

test('one receipt is checked alone', async () => {
  const { stage } = await worked()
  const one = await Exported.of(stage, 'one', { proofs: { receipt: 6, earlier: [] } })
  expect(one.verify()).toMatchObject({ assurance: 'checkpointed', proved: { seq: 6, verdict: 'permit' } })
  editLines(one.path('export.json'), ([line]) => [line.replace('permit', 'deny')])
  expect(one.verify()).toEqual(failure(6, 'proof'))
})

test('several chains share one order with gaps, and none can go missing', async () => {
  const { log } = await worked()
  await log.forge((entries) => {
    for (const { receipt } of entries)
      Object.assign(receipt, { log: `node-${receipt.seq % 3}`, seq: receipt.seq * 10 })
  })
  expect(log.verify()).toMatchObject({ assurance: 'checkpointed', chains: 3, receipts: 13 })
  editLines(log.path('receipts.jsonl'), (lines) => lines.toSpliced(3, 2, lines[4], lines[3]))
  expect(log.verify().receipt).toBe(40)
  editLines(log.path('receipts.jsonl'), (lines) => lines.toSpliced(3, 2, lines[4], lines[3]))

  for (const name of ['receipts', 'seals', 'evidence'])
    editLines(log.path(`${name}.jsonl`), (lines) => lines.filter((line) => JSON.parse(line).seq % 30 !== 0))
  rmSync(log.path('checkpoints/node-0.note'))
  expect(log.verify()).toEqual(failure(undefined, 'All of chain node-0 is missing'))
})

test('an export of a newer format is refused', async () => {
  const { log } = await worked()
  writeFileSync(log.path('export.json'), '{"format":2}')
  expect(() => log.verify()).toThrow('has format 2, and this Interlock reads up to 1')
})
