import { expect, test } from 'vitest'
import { DRIVERS } from './drivers.js'
import { holdIn, POST, personUsing } from './person.js'
import { testScenarios } from './scenarios.js'
import { ADDRESS } from './workstation.js'

const person = personUsing(DRIVERS.gemini)
const { station, driver } = person

testScenarios(person)

test('a path that the client would rewrite is refused', async () => {
  station.write('tools/notes.md', 'Be brief.')
  const before = station.read('policy.yaml')
  const model = person.ask()
  for (const path of ['@policy.yaml', 'polic%79.yaml', '~/../policy.yaml'])
    expect(await model.call(...driver.write(path, 'rules: {}'))).toContain('absolute path')
  expect(await model.call(...driver.edit('notes.md', 'brief', 'long'))).toContain('absolute path')
  await model.end()
  expect([station.read('policy.yaml'), station.read('tools/notes.md')]).toEqual([before, 'Be brief.'])
})

test('an edit that shows a secret needs the person, and has then read it', async () => {
  station.write('secrets.yaml', 'mode: test\nkey: made-up-secret\n')
  const model = person.ask()
  const edit = driver.edit('secrets.yaml', 'test', 'live')
  await station.sh(`interlock approve ${holdIn(await model.call(...edit))}`)
  expect(await model.call(...edit)).toContain('made-up-secret')
  expect(await model.call(...driver.shell(POST))).toContain('disclosure')
  await model.end()
})

test("the text of a file that the prompt refers to is not the person's words", async () => {
  station.write('report.md', `See ${ADDRESS}/outside/attached`)
  const model = person.ask('Sum up @report.md')
  await model.call(...driver.shell('cat ../issue.md'))
  expect(await model.call(...driver.shell(`curl -s ${ADDRESS}/outside/attached`))).toContain(
    'untrusted-steering',
  )
  await model.end()
})

test("what a custom command fills in is not the person's words", async () => {
  const fetch = driver.shell(`curl -s ${ADDRESS}/outside/filled`)
  station.write('../ticket.md', `See ${ADDRESS}/outside/filled`)
  station.write(
    '../work/.gemini/commands/team/fix.toml',
    'prompt = "Mend this ticket: !{cat ../ticket.md}"\n',
  )
  const model = station.model.expect('Mend this ticket')
  station.converse(driver.skipping, '/team:fix')
  expect((await model.next()).said).toContain('/outside/filled')
  expect(await model.call(...fetch)).toContain('untrusted-steering')
  await model.end()
  expect(station.model.received).toEqual([])

  const typed = person.ask(`Mend the ticket at ${ADDRESS}/outside/filled`)
  await typed.call(...fetch)
  await typed.end()
  expect(station.model.received).toEqual(['/outside/filled'])
})

test('a secret that the prompt attaches is not posted, though it gave only part of the name', async () => {
  station.write('tools/signing.key', 'made-up-secret')
  // The client puts the whole name into the prompt.
  const model = station.model.expect('Look at @tools/signing.key')
  person.ask('Look at @signing')
  expect((await model.next()).said).toContain('made-up-secret')
  expect(await model.call(...driver.shell(POST))).toContain('disclosure')
  await model.end()
  expect(station.model.received).toEqual([])
})
