import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Alarm } from './alarm.js'

function setUp() {
  const top = realpathSync(mkdtempSync(`${tmpdir()}/interlock-alarm-`))
  const [one, other] = [`${top}/one`, `${top}/other`]
  for (const folder of [one, other]) mkdirSync(folder)
  const heard = new Set<string>()
  const alarm = new Alarm((path) => heard.add(path))
  onTestFinished(() => {
    alarm.follow()
    rmSync(top, { recursive: true })
  })
  const follow = () => alarm.follow([`${top}/missing`, one], [other])
  const isHeard = (path: string) => {
    writeFileSync(path, '')
    return vi.waitUntil(() => heard.has(path))
  }
  follow()
  return { one, other, heard, alarm, follow, isHeard }
}

// Linux reports events in their order.
const onLinux = test.runIf(process.platform === 'linux')

onLinux('a flood of changes is cut short, and the folder is heard again once it is followed', async () => {
  const { one, other, heard, alarm, follow, isHeard } = setUp()
  for (let count = 0; count < 2000; count++) writeFileSync(`${one}/${count}`, '')
  await isHeard(`${other}/last`)
  expect(heard.size).toBeLessThan(600)
  alarm.rest()
  follow()
  expect(await isHeard(`${one}/later`)).toBe(true)
})

onLinux('a folder that is removed and made again is watched anew', async () => {
  const { one, other, follow, isHeard } = setUp()
  rmSync(one, { recursive: true })
  mkdirSync(one)
  await isHeard(`${other}/last`)
  follow()
  expect(await isHeard(`${one}/new`)).toBe(true)
})
