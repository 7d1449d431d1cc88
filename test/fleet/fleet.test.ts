import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { Fleet } from '../support/fleet.mjs'
import { postgresForFile } from '../support/postgres.js'
import { signedVote } from '../support/votes.js'

const postgres = postgresForFile()
const NODES = [0, 1, 2]
const fleet = new Fleet()
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 })
const ran = (id) => fleet.received.filter((call) => call.id === id)
let store
let started

/** Node 2 reaches the database through this, which can be cut, or lose the answer to a commit. */
const wire = { isCut: false, losesCommitOf: undefined, sockets: new Set() }
const relay = createServer((near) => {
  if (wire.isCut) return near.destroy()
  const far = connect(postgres.port, '127.0.0.1').setNoDelay()
  let isDeaf = false
  wire.sockets.add(near.setNoDelay())
  near.on('data', (chunk) => {
    if (wire.losesCommitOf && chunk.includes(wire.losesCommitOf) && chunk.includes('COMMIT')) isDeaf = true
    far.write(chunk)
  })
  far.on('data', (chunk) => (isDeaf ? chunk.includes('COMMIT') && near.destroy() : near.write(chunk)))
  for (const [one, other] of [
    [near, far],
    [far, near],
  ])
    one.on('error', () => {}).on('close', () => other.destroy())
})

beforeEach(() => {
  started ??= (async () => {
    store = await postgres.newDatabase()
    await once(relay.listen(0, '127.0.0.1'), 'listening')
    await (await fleet.configure()).start(0, store)
    const relayed = store.replace(`:${postgres.port}/`, `:${relay.address().port}/`)
    await Promise.all([fleet.start(1, store), fleet.start(2, relayed)])
  })()
  return started
})
afterAll(async () => {
  await fleet.close()
  relay.close()
})

function seeded(seed) {
  return (count) => {
    seed = (seed * 48_271) % 2_147_483_647
    return seed % count
  }
}

test('of 1,000 races between nodes, none runs both steps of a combination', {
  timeout: 240_000,
}, async () => {
  const race = async (lane) => {
    const pick = seeded(lane + 1)
    const own = await fleet.open(lane % 3, `racer-${lane}`)
    const tenant = `tenant-${lane}`
    const kinds = [
      [own, 'left', own, 'right'],
      [own, 'left', await fleet.open(0, `racer-${lane}`), 'south'],
      [await fleet.open(1, 'ana', { tenant }), 'north', await fleet.open(2, 'ben', { tenant }), 'south'],
    ]
    for (let round = 0; round < 40; round++) {
      const [first, firstTool, second, secondTool] = kinds[pick(3)]
      const id = `race-${lane}-${round}`
      const node = pick(3)
      const answers = await Promise.all([
        fleet.call(node, first, firstTool, { id }),
        fleet.call((node + 1 + pick(2)) % 3, second, secondTool, { id }),
      ])
      expect(ran(id)).toHaveLength(1)
      expect(answers.find(({ verdict }) => verdict === 'deny').rule).toMatch(/^in-/)
    }
  }
  await Promise.all(Array.from({ length: 25 }, (_, lane) => race(lane)))
})

test('a budget that three nodes draw on is spent exactly', async () => {
  const tasks = await Promise.all(NODES.map((node) => fleet.open(node, 'spender', { agent: 'thrifty' })))
  const spend = (_, index) => fleet.call(index % 3, tasks[index % 2], 'look', { id: 'budget' })
  await Promise.all(Array.from({ length: 60 }, spend))
  expect(ran('budget')).toHaveLength(10)
})

test('an approval on one node wakes the callers on the others, and runs once', async () => {
  const task = await fleet.open(0, 'asker')
  const pending = async () =>
    (await eventually(async () => (await fleet.api(0, 'holds/list'))[0].id)) as string
  const calls = [1, 2].map((node) => fleet.call(node, task, 'risky', { id: 'approved' }))
  const hold = await pending()
  const database = await postgres.connect(store)
  await eventually(async () =>
    expect((await database.query("SELECT FROM interlock.receipts WHERE verdict = 'hold'")).rowCount).toBe(2),
  )
  expect(ran('approved')).toEqual([])
  const ask = (name, input) => fleet.api(0, name, input, 'approvers/lead')
  await ask('holds/decide', await signedVote(ask, join(fleet.folder, 'node-0'), { hold, verdict: 'approve' }))
  expect((await Promise.all(calls)).map(({ verdict }) => verdict).sort()).toEqual(['deny', 'permit'])
  expect(ran('approved')).toHaveLength(1)
})

test("a label written on one node reaches another principal's read on another", async () => {
  const race = async (_, index) => {
    const [writer, reader] = await Promise.all([
      fleet.open(0, `writer-${index}`),
      fleet.open(1, `reader-${index}`),
    ])
    const id = `note-${index}`
    await fleet.call(0, writer, 'secret')
    await Promise.all([fleet.call(1, writer, 'save', { id }), fleet.call(2, reader, 'load', { id })])
    await fleet.call(2, reader, 'load', { id })
    expect(await fleet.call(0, reader, 'risky', { id })).toMatchObject({ rule: 'after-secret' })
    expect(ran(id).map(({ tool }) => tool)).not.toContain('risky')
  }
  await Promise.all(Array.from({ length: 10 }, race))
})

test('a stop cancels running calls on other nodes and binds their later ones, until it is lifted', async () => {
  const task = await fleet.open(0, 'stopped')
  const running = [1, 2].map((node) => fleet.call(node, task, 'look', { id: 'hung', hangs: true }))
  await eventually(() => expect(ran('hung')).toHaveLength(2))
  const stop = { kind: 'request', name: task.request }
  expect((await fleet.api(0, 'stops/add', stop)).unconfirmed).toEqual([])
  for (const node of NODES) expect((await fleet.call(node, task, 'look', { id: 'late' })).rule).toBe('stop')
  expect(await Promise.all(running)).toMatchObject([{ isError: true }, { isError: true }])
  expect(ran('late')).toEqual([])
  await fleet.api(1, 'stops/remove', stop)
  expect((await fleet.call(2, task, 'look')).verdict).toBe('permit')
})

test('a stop ends streams of notices on other nodes', async () => {
  const { token, request } = await fleet.open(0, 'listening')
  const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream' }
  const listen = () => fetch(`${fleet.nodes[1].url}/mcp`, { headers })
  const stream = await listen()
  expect(stream.status).toBe(200)
  await fleet.api(0, 'stops/add', { kind: 'request', name: request })
  expect((await listen()).status).toBe(403)
  expect(await stream.text()).not.toContain('data:')
})

test('a token that is revoked on one node is refused on the others', async () => {
  const task = await fleet.open(0, 'revoked')
  await fleet.call(1, task, 'look')
  const body = new URLSearchParams({ token: task.token })
  await fetch(`${fleet.nodes[0].url}/oauth/revoke`, { method: 'POST', body })
  await eventually(() => expect(fleet.call(1, task, 'look')).rejects.toThrow('revoked'))
})

test('a node that is cut off runs nothing, is named by a stop, and recovers by itself', async () => {
  const [task, stopped] = [await fleet.open(0, 'cut-off'), await fleet.open(0, 'cut-off')]
  await fleet.call(2, task, 'look')
  wire.isCut = true
  for (const socket of wire.sockets) socket.destroy()
  const refusal = await fleet.call(2, task, 'look', { id: 'cut' }).then(({ rule }) => rule, String)
  expect(refusal).toMatch(/^unavailable$|503/)
  const { unconfirmed } = await fleet.api(0, 'stops/add', { kind: 'request', name: stopped.request })
  expect(unconfirmed).toMatchObject([{ url: fleet.nodes[2].url }])
  wire.isCut = false
  await eventually(async () => expect((await fleet.call(2, task, 'look')).verdict).toBe('permit'))
  expect((await fleet.call(2, stopped, 'look', { id: 'cut' })).rule).toBe('stop')
  expect(ran('cut')).toEqual([])
})

test('a permit whose commit is in doubt does not run, is settled, and can be asked for again', async () => {
  const task = await fleet.open(0, 'doubter')
  wire.losesCommitOf = 'in-doubt'
  expect((await fleet.call(2, task, 'work', { id: 'in-doubt' })).rule).toBe('unavailable')
  wire.losesCommitOf = undefined
  expect(ran('in-doubt')).toEqual([])
  expect((await fleet.call(1, task, 'work', { id: 'in-doubt' })).verdict).toBe('permit')
  expect(ran('in-doubt')).toHaveLength(1)
  expect((await fleet.run(0, store, 'log', '--principal', 'doubter', '--json')).stdout).toContain('"unsent"')
})

test('a node with keys of its own refuses to start', async () => {
  const { code, stderr } = await fleet.run(9, store, 'serve', '--port', '0')
  expect([code, stderr]).toEqual([1, expect.stringContaining('keys/token')])
})

test('killing a node and the database under load loses no receipt and repeats no effect', {
  timeout: 240_000,
}, async () => {
  const stranded = await fleet.open(0, 'stranded')
  fleet.call(1, stranded, 'work', { id: 'stranded', hangs: true }).catch(() => {})
  await eventually(() => expect(ran('stranded')).toHaveLength(1))
  const duplicate = fleet.call(0, stranded, 'work', { id: 'stranded', hangs: true })

  const acknowledged = []
  let isOver = false
  const load = async (_, lane) => {
    const task = await fleet.open(0, `loader-${lane}`)
    for (let count = 0; !isOver; count++) {
      const id = `load-${lane}-${count}`
      // A caller that was not answered asks another node, as one behind a load balancer would.
      for (let tries = 0; tries < 3; tries++) {
        const answer = await fleet.call((count + tries) % 3, task, 'work', { id }).catch(() => undefined)
        if (answer && !answer.isError && acknowledged.push(id)) break
        await new Promise((resolve) => setTimeout(resolve, 20))
      }
    }
  }
  const loads = Promise.all(Array.from({ length: 8 }, load))
  const goesOn = (wanted = acknowledged.length + 40) =>
    eventually(() => expect(acknowledged.length).toBeGreaterThan(wanted))
  await goesOn()
  await fleet.end(1)
  expect(await duplicate).toMatchObject({ rule: 'unknown-outcome' })
  await goesOn()
  await postgres.crash()
  await postgres.start()
  await goesOn()
  isOver = true
  await loads
  const effects = fleet.received.filter(({ tool }) => tool === 'work').map(({ id }) => id)
  expect(new Set(effects).size).toBe(effects.length)

  const audit = join(fleet.folder, 'audit')
  expect(await fleet.run(2, store, 'export', audit)).toMatchObject({ code: 0 })
  const evidence = readFileSync(join(audit, 'evidence.jsonl'), 'utf8')
  expect([...acknowledged, ...effects].filter((id) => !evidence.includes(`${id}\\"`))).toEqual([])
  expect(await fleet.verify(0, store, 'audit', '--replay')).toMatchObject({ code: 0 })

  const linesOf = (name) => readFileSync(join(audit, name), 'utf8').trim().split('\n')
  const receipts = linesOf('receipts.jsonl').map((line) => JSON.parse(line))
  const gone = new Set(receipts.filter(({ log }) => log === receipts.at(-1).log).map(({ seq }) => seq))
  for (const name of ['receipts.jsonl', 'seals.jsonl', 'evidence.jsonl'])
    writeFileSync(
      join(audit, name),
      `${linesOf(name)
        .filter((line) => !gone.has(JSON.parse(line).seq))
        .join('\n')}\n`,
    )
  const { code, stdout, stderr } = await fleet.verify(0, store, 'audit')
  // If the chain had a hold, a vote on another chain can be the first thing found wrong.
  const missing = new RegExp(`chain ${receipts.at(-1).log} is missing|its receipt is missing`)
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(missing)])
})

test('a SQLite deployment moves with its history, tokens, stops and chain', async () => {
  const url = await postgres.newDatabase()
  const moving = await new Fleet().configure(false)
  onTestFinished(() => moving.close())
  await moving.start(0)
  const [task, stopped, reader] = await Promise.all(['ana', 'ben', 'cy'].map((name) => moving.open(0, name)))
  for (const tool of ['left', 'secret', 'save']) await moving.call(0, task, tool, { id: 'before' })
  await moving.api(0, 'stops/add', { kind: 'request', name: stopped.request })
  await moving.end(0)

  await moving.configure()
  expect((await moving.run(0, url, 'serve')).stderr).toContain('interlock migrate')
  expect((await moving.run(0, store, 'migrate')).stderr).toContain('already holds receipts')
  expect(await moving.run(0, url, 'migrate')).toMatchObject({ code: 0 })
  await moving.start(0, url)
  expect((await moving.call(0, task, 'right', { id: 'before' })).rule).toBe('in-request')
  expect((await moving.call(0, stopped, 'look')).rule).toBe('stop')
  await moving.call(0, reader, 'load', { id: 'before' })
  expect((await moving.call(0, reader, 'risky')).rule).toBe('after-secret')
  expect(moving.received.map(({ tool }) => tool)).toEqual(['left', 'secret', 'save', 'load'])
  await moving.run(0, url, 'export', 'audit')
  expect(await moving.verify(0, url, 'audit', '--replay')).toMatchObject({ code: 0 })
})
