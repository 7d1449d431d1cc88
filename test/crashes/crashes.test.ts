import { spawnSync } from 'node:child_process'
import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { Branch, crashRounds } from './branch.mjs'
import { brokenIn } from './log.mjs'
import { crashRounds as crashShop } from './shop.js'

test('after kills under load, every effect has a permit, none ran twice, and the log verifies', async () => {
  const audit = await crashRounds(4)
  expect(audit.effects).toBeGreaterThan(100)
  expect(brokenIn(audit)).toEqual([])
}, 180_000)

test('after kills on the model route, every released call has a permit, and an approval has released one', async () => {
  const audit = await crashShop(3)
  expect(audit.released).toBeGreaterThan(10)
  expect(brokenIn(audit)).toEqual([])
}, 180_000)

/** Runs a command with a file system of 8 MiB, which only it can see, as its data folder. */
const ON_SMALL_DISK = [
  'unshare',
  '-Urm',
  'sh',
  '-c',
  'mount -t tmpfs -o size=8m tmpfs .interlock && exec "$@"',
  'sh',
]

test('a full disk denies calls, says why, and is recovered from when there is room again', async (context) => {
  const branch = new Branch()
  onTestFinished(() => branch.close())
  const [program, ...args] = ON_SMALL_DISK
  if (spawnSync(program, [...args, 'true'], { cwd: branch.folder }).status !== 0)
    context.skip('a small disk needs Linux with unprivileged user namespaces')
  await branch.serve(...ON_SMALL_DISK)
  const data = `/proc/${branch.server.pid}/cwd/.interlock`
  await branch.openTask(data)
  const payMany = () => Promise.all(Array.from({ length: 8 }, () => branch.pay()))

  // It fills while calls are under way, with room for a different part of a commit each time.
  for (const spareBytes of [0, 50_000, 130_000, 250_000]) {
    expect((await branch.pay()).answer).toBe('paid')
    writeFileSync(`${data}/spare`, Buffer.alloc(spareBytes))
    expect(() => writeFileSync(`${data}/ballast`, Buffer.alloc(8 << 20))).toThrow('ENOSPC')
    rmSync(`${data}/spare`)
    let denied
    for (let batch = 0; batch < 200 && !denied; batch++)
      denied = (await payMany()).find(({ answer }) => answer !== 'paid' && answer !== 'unknown')
    expect(denied).toMatchObject({ answer: 'unavailable', text: expect.stringContaining('disk is full') })

    rmSync(`${data}/ballast`)
    expect((await branch.pay(denied.number)).answer).toBe('paid')
  }

  // A retry of a call whose outcome could not be recorded waits for that, and gets the first result.
  for (const [number, answer] of branch.answers)
    if (answer === 'unknown') expect((await branch.pay(number)).answer).toBe('paid')
  cpSync(data, branch.path('copy'), { recursive: true })
  expect(brokenIn(await branch.audit(branch.path('copy')))).toEqual([])
}, 180_000)
