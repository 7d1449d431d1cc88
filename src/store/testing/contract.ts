import { describe, expect, onTestFinished, test } from 'vitest'
import { salted, seal, sha256 } from '../../receipts/chain.js'
import { newPrivateKey } from '../../receipts/new-key.js'
import { SEGMENT_RECEIPTS } from '../search/indexer.js'
import { search } from '../search/search.js'

const key = { id: 'test', privateKey: newPrivateKey() }
const WHO = { tenant: 'acme', principal: 'ana', agent: 'ops', request: 'req', task: 'task' }

function addReceipt(store, fields = {}, text?) {
  const seq = store.nextSeq()
  const evidence = text === undefined ? undefined : salted(text)
  const receipt = { kind: 'decision', ...WHO, verdict: 'permit', seq, time: 1000, evidence: evidence?.digest }
  store.addReceipt({ ...receipt, ...fields }, evidence)
  return seq
}

function addCall(store, { time = 1000, ...fields } = {}) {
  const { principal, request, tenant } = { ...WHO, ...fields }
  const { tool = 'files.read' } = fields
  const seq = addReceipt(store, { time, principal, request, tenant, tool }, '{}')
  const record = {
    kind: 'call',
    ...WHO,
    context: 'req',
    seq,
    time,
    tool,
    action: `action ${seq}`,
    targets: [],
    reads: [],
    does: ['read'],
    marks: [],
    writes: [],
    ...fields,
  }
  store.addEvent(record)
  return record
}

/**
 * What every store promises. `makeDatabase` gives an empty one as `{ open(seal), read() }`, either of which
 * may be asynchronous. Nothing here takes `seq` to be free of gaps, or reads history outside a transaction.
 */
export function storeContract(name, makeDatabase) {
  async function fresh() {
    const database = await makeDatabase()
    const faults = { isSealBroken: false }
    const open = async () => {
      const store = await database.open((head) => {
        if (faults.isSealBroken) throw new Error('The key is out of reach.')
        return seal(head, key)
      })
      onTestFinished(() => store.close())
      return store
    }
    const store = await open()
    const reader = await database.read()
    onTestFinished(() => reader.close())
    const all = async (query = {}) =>
      (await reader.receipts({ limit: 100, ...query })).map(({ text, seal }) => ({
        ...JSON.parse(text),
        text,
        seal,
      }))
    return { store, reader, open, faults, all }
  }

  function expectLinked(receipts) {
    for (const [log, chain] of new Map(
      receipts.map(({ log }) => [log, receipts.filter((each) => each.log === log)]),
    )) {
      const expected = chain.map((_, index) => [index, index === 0 ? '' : sha256(chain[index - 1].text)])
      expect(chain.map(({ index, prev }) => [index, prev])).toEqual(expected)
      expect(chain.at(-1).seal).toEqual(
        seal({ log, size: chain.length, hash: sha256(chain.at(-1).text) }, key),
      )
    }
  }

  describe(`${name} keeps the contract of a store`, () => {
    test('receipts are linked and sealed, and outlast it', async () => {
      const { store, open, all } = await fresh()
      const seqs = await Promise.all(
        [1, 2, 3].map(() => store.transact(() => addReceipt(store, { time: 2000 }, '{}'))),
      )
      await store.close()
      const again = await open()
      expect(await again.transact(() => [again.lastTime(), again.evidence(seqs[0])])).toEqual([2000, '{}'])
      seqs.push(await again.transact(() => addReceipt(again, { time: 2000 })))
      expect((await all()).map(({ seq }) => seq)).toEqual(seqs.sort((first, second) => first - second))
      expectLinked(await all())
    })

    test("a request's receipts and events are all found, however far back they lie", async () => {
      const { store, all } = await fresh()
      const own = []
      for (let round = 0; round < 30; round++) {
        await store.transact(() => {
          own.push(addCall(store).seq)
          for (let other = 0; other < 40; other++) addReceipt(store, { request: `other ${other}` })
        })
      }
      expect((await all({ request: 'req' })).map(({ seq }) => seq)).toEqual(own)
      const events = await store.transact(() => [...store.eventsOf('req')])
      expect(events.map(({ record }) => record.seq)).toEqual(own)
    })

    test('work that goes alone takes no other with it when it fails', async () => {
      const { store, all } = await fresh()
      const fails = () => {
        addReceipt(store)
        throw new Error('The disk is full.')
      }
      const add = () => addReceipt(store)
      const work = [[add], [fails, undefined, 'alone'], [add], [add, undefined, 'alone'], [fails]]
      const ends = await Promise.allSettled(work.map((each) => store.transact(...each)))
      expect(ends.map(({ status }) => status === 'fulfilled')).toEqual([true, false, true, true, false])
      expectLinked(await all())
    })

    test('transactions take turns', async () => {
      const { store } = await fresh()
      const counts = store.documents('count')
      await Promise.all(
        Array.from({ length: 20 }, () => store.transact(() => counts.put('n', (counts.get('n') ?? 0) + 1))),
      )
      expect(await store.transact(() => counts.get('n'))).toBe(20)
    })

    test.each([3, 1200])('each of %i documents is found after a restart, and no other', async (count) => {
      const { store, open } = await fresh()
      const ids = Array.from({ length: count }, (_, index) => `é ${index}`)
      await store.transact(() => ids.map((id) => store.documents('task').put(id, id)))
      await store.close()
      const again = await open()
      const found = () =>
        again.transact(() => ['absent', ids[0], ids.at(-1)].map((id) => again.documents('task').get(id)))
      expect(await found()).toEqual([undefined, ids[0], ids.at(-1)])
      await again.transact(() => {
        again.documents('task').put('absent', 'here')
        again.documents('task').remove(ids[0])
      })
      expect(await found()).toEqual(['here', undefined, ids.at(-1)])
    })

    test('documents are listed by group, in order, and removed', async () => {
      const { store } = await fresh()
      const holds = store.documents('hold')
      await store.transact(() => {
        for (const id of ['c', 'a', 'b', 'd']) holds.put(id, { id }, 'open')
        store.documents('other').put('e', { id: 'e' }, 'open')
      })
      const listed = await store.transact(() => {
        holds.put('b', { id: 'b' })
        holds.remove('d')
        return [holds.list('open'), holds.get('b'), holds.get('d')]
      })
      expect(listed).toEqual([[{ id: 'a' }, { id: 'c' }], { id: 'b' }, undefined])
    })

    test.each([
      ['a failed commit', (faults) => Object.assign(faults, { isSealBroken: true })],
      ['work that throws after writing', () => JSON.parse('{')],
    ])('%s keeps nothing, says so, and leaves the chain whole', async (_, fail) => {
      const { store, faults, all } = await fresh()
      const notes = store.documents('note')
      await store.transact(() => [addReceipt(store), notes.put('a', 'kept')])
      let discards = 0
      store.onDiscard(() => discards++)
      const failed = store.transact(() => {
        addCall(store, { writes: ['file/a'] })
        notes.put('a', 'lost')
        fail(faults)
      })
      await expect(failed).rejects.toMatchObject({ code: 'unavailable' })
      expect(discards).toBe(1)
      faults.isSealBroken = false
      const left = await store.transact(() => [
        notes.get('a'),
        [...store.eventsOf('req')],
        store.writers('acme', 'file/a', 0, 1e9),
      ])
      expect(left).toEqual(['kept', [], []])
      await store.transact(() => addReceipt(store))
      expect(await all()).toHaveLength(2)
      expectLinked(await all())
    })

    test('beside a failure, a transaction is kept if and only if it settles well', async () => {
      const { store, all } = await fresh()
      const work = (agent) =>
        store.transact(() => [addReceipt(store, { agent }), agent === 'bad' && JSON.parse('{')])
      const agents = ['before', 'bad', 'after']
      const settled = await Promise.allSettled(agents.map(work))
      const kept = agents.filter((_, index) => settled[index].status === 'fulfilled')
      expect(kept).not.toContain('bad')
      expect((await all()).map(({ agent }) => agent)).toEqual(kept)
    })

    test('a refusal that wrote nothing harms no other transaction', async () => {
      const { store, all } = await fresh()
      const good = store.transact(() => addReceipt(store))
      await expect(store.transact(() => JSON.parse('{'))).rejects.toThrow(SyntaxError)
      await good
      expect(await all()).toHaveLength(1)
    })

    test('a write outside a transaction is refused, and an eventual one is kept on closing', async () => {
      const { store, open } = await fresh()
      expect(() => store.documents('note').put('a', 1)).toThrow()
      store.eventually(() => store.documents('note').put('a', 2))
      await store.close()
      const again = await open()
      expect(await again.transact(() => again.documents('note').get('a'))).toBe(2)
    })

    test('receipts are found by each of their fields', async () => {
      const { store, all } = await fresh()
      const odd = {
        tenant: 'other',
        principal: 'ben',
        agent: 'mailer',
        request: 'second',
        verdict: 'deny',
        rule: 'stop',
      }
      const [first, second] = await store.transact(() => [
        addReceipt(store),
        addReceipt(store, { ...odd, time: 2000 }),
      ])
      const found = async (query) => (await all(query)).map(({ seq }) => seq)
      for (const [field, value] of Object.entries({ ...odd, sinceTime: 2000, afterSeq: first }))
        expect(await found({ [field]: value }), field).toEqual([second])
      for (const query of [{ untilTime: 2000 }, { beforeSeq: second }, { limit: 1 }])
        expect(await found(query)).toEqual([first])
      expect(await found({ newestFirst: true })).toEqual([second, first])
    })

    test('history is found by request, shape, time and resource', async () => {
      const { store } = await fresh()
      await store.transact(() => {
        const read = addCall(store)
        const write = addCall(store, {
          does: ['write'],
          writes: ['file/a/b'],
          time: 2000,
          principal: 'ben',
          request: 'second',
          context: 'second',
        })
        addCall(store, { tenant: 'other', request: 'third', writes: ['file/a/b'] })
        const refused = { ...read, seq: addReceipt(store, { verdict: 'deny' }) }
        store.addRefusedCall(refused)
        const outcome = {
          seq: addReceipt(store, { kind: 'outcome' }),
          time: 2000,
          status: 'ok',
          untrusted: true,
        }
        store.addOutcome(read, outcome)

        expect([...store.eventsOf('req')]).toEqual([{ record: read, outcome }])
        expect(store.event(refused.seq)).toEqual({ record: refused })
        expect(store.runningCalls().map(({ request }) => request)).toEqual(['second', 'third'])
        const calls = (query) =>
          store
            .calls({ tenant: 'acme', sinceTime: 0, wants: () => true, ...query })
            .map(({ record }) => record)
        expect(calls({})).toEqual([read, write])
        for (const query of [
          { principal: 'ben' },
          { sinceTime: 1001 },
          { limit: 1 },
          { wants: ({ does }) => does.includes('write') },
        ])
          expect(calls(query)).toEqual([write])
        const writers = (resource, afterSeq = 0) =>
          store.writers('acme', resource, afterSeq, outcome.seq).map(({ seq }) => seq)
        expect(['file/a', 'file/a/b', 'file/a/b/c'].flatMap((resource) => writers(resource))).toEqual([
          write.seq,
          write.seq,
          write.seq,
        ])
        expect([...writers('file/a/bc'), ...writers('file/a', write.seq)]).toEqual([])
      })
    })

    test('a search finds the same before the index has reached a receipt and after', async () => {
      const { store, reader } = await fresh()
      const calls = await store.transact(() =>
        Array.from({ length: 2 * SEGMENT_RECEIPTS + 300 }, (_, n) =>
          addCall(store, {
            ...{
              time: 1000 + n,
              tenant: n % 2 ? 'acme' : 'other',
              principal: `p${n % 7}`,
              request: `r${n % 900}`,
            },
            ...{ tool: `mail.t${n % 3}`, targets: [{ kind: 'email', value: `to${n % 501}@x.example` }] },
            reads: [`file:/a/${n % 11}/b`],
          }),
        ),
      )
      const stop = await store.transact(() => addReceipt(store, { kind: 'stop', tenant: undefined }))
      const erased = calls[5]
      await store.transact(() => store.eraseEvidence(erased.seq))
      const to = (call) => call !== erased && call.targets[0].value
      const [afterSeq, beforeSeq] = [calls[2000].seq, calls[4200].seq]
      const cases = [
        [{ target: 'To5@X.example' }, (call) => to(call) === 'to5@x.example'],
        [
          { target: 'to6@x.example', tenant: 'acme' },
          (call) => to(call) === 'to6@x.example' && call.tenant === 'acme',
        ],
        [{ target: 'x.example', tool: 'mail.t1' }, (call) => to(call) && call.tool === 'mail.t1'],
        [{ target: 'nobody@x.example' }, () => false],
        [
          { resource: '/a/3', principal: 'p2' },
          (call) => call.reads[0] === 'file:/a/3/b' && call.principal === 'p2',
        ],
        [{ request: 'r5', tool: 'mail.t2' }, (call) => call.request === 'r5'],
        [{ sinceTime: 3000, untilTime: 3100 }, (call) => call.time >= 3000 && call.time < 3100],
        [{ afterSeq, beforeSeq }, ({ seq }) => afterSeq < seq && seq < beforeSeq],
        [
          { afterSeq, beforeSeq, principal: 'p1' },
          (call) => afterSeq < call.seq && call.seq < beforeSeq && call.principal === 'p1',
        ],
        [{ tenant: 'acme', orNoTenant: true }, (call) => call.tenant === 'acme', stop],
      ]
      const check = async ({ searchIndex }) => {
        for (const [query, isWanted, ...more] of cases) {
          const wanted = [...calls.filter(isWanted).map(({ seq }) => seq), ...more]
          for (const newestFirst of [false, true]) {
            const seqs = []
            for await (const { found } of search(searchIndex, { ...query, newestFirst }))
              seqs.push(...found.map(({ receipt }) => receipt.seq))
            expect(newestFirst ? seqs.reverse() : seqs, JSON.stringify(query)).toEqual(wanted)
          }
        }
      }
      await check(store)
      await store.indexer.catchUp()
      expect(await reader.searchIndex.indexedSeq()).toBe(calls[2 * SEGMENT_RECEIPTS - 1].seq)
      await check(reader)
    })

    test("a reader's snapshot stands still, and makes no writer wait", async () => {
      const { store, reader } = await fresh()
      const seq = await store.transact(() => addReceipt(store, {}, '"seen"'))
      await reader.snapshot(async () => {
        const [{ head }] = await reader.positions()
        await store.transact(() => addReceipt(store))
        const entries = []
        for await (const entry of reader.entries(0)) entries.push(entry)
        expect(entries).toMatchObject([{ seq, evidence: { text: '"seen"' }, seal: seal(head, key) }])
        expect(await reader.chain(head.log, 0, 10)).toMatchObject([{ seq }])
      })
      expect((await reader.positions()).reduce((sum, { head }) => sum + head.size, 0)).toBe(2)
    })
  })
}
