import { expect, test } from 'vitest'
import { DRIVERS, patch } from './drivers.js'
import { holdIn, POST, personUsing } from './person.js'
import { testScenarios } from './scenarios.js'

const person = personUsing(DRIVERS.codex)
const { station, driver } = person

testScenarios(person)

test('a model that calls tools directly has no web search, and no terminal to type into', async () => {
  const model = person.ask('Look around.', [...driver.skipping, '--model', 'gpt-5.4'])
  expect((await model.next()).tools).not.toContain('web_search')
  expect(await model.call('exec_command', { cmd: 'bash', tty: true })).toContain('disabled')
  await model.end()
})

test('a patch in a here-document is one edit, which one approval covers', async () => {
  const model = person.ask()
  const adding = (path) => driver.shell(`apply_patch <<'END'\n${patch(`*** Add File: ${path}`, '+x')}\nEND`)
  await model.call(...driver.read('../issue.md'))
  await model.call(...adding('notes.md'))
  await station.sh(`interlock approve ${holdIn(await model.call(...adding('lefthook.yml')))}`)
  await model.call(...adding('lefthook.yml'))
  await model.end()
  expect(['notes.md', 'lefthook.yml'].map(station.read)).toEqual(['x\n', 'x\n'])
})

test('a patch that moves a secret has read it', async () => {
  station.write('old.env', 'API_KEY=made-up-moved\n')
  const model = person.ask()
  const move = patch('*** Update File: old.env', '*** Move to: old.txt', '@@', '+B=2')
  const moving = driver.scripted('apply_patch', move)
  await station.sh(`interlock approve ${holdIn(await model.call(...moving))}`)
  await model.call(...moving)
  expect(station.has('old.txt')).toBe(true)
  expect(await model.call(...driver.shell(POST))).toContain('disclosure')
  await model.end()
})

test('a patch cannot hide a file behind unusual white space', async () => {
  const model = person.ask()
  for (const header of [
    '\u00a0*** Add File: .gitmodules',
    '\u0085*** Add File: .gitmodules',
    '*** Add File: .gitmodules\u0085',
    '*** Add File: a\u2028/../.gitmodules',
    '*** Add File: a\r/../.gitmodules',
    '*** Add File:  /../interlock.lock',
  ]) {
    const call = driver.scripted('apply_patch', patch('*** Add File: a.md', '+x', header, '+x'))
    expect(await model.call(...call)).toContain('Interlock')
  }
  await model.end()
  expect(['a.md', '.gitmodules'].map(station.has)).toEqual([false, false])
})

test('a command is judged in the folder that it names to run in', async () => {
  const model = person.ask()
  expect(await model.call(...driver.shellIn('.interlock/credentials', 'cat desktop'))).toContain(
    'protected-path',
  )
  await model.end()
})
