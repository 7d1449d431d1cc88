import { expect, onTestFinished, test } from 'vitest'
import { Project } from '../support/project.js'

test('the first run plays the story and honest work through a real gateway, and can be run again', async () => {
  const project = new Project({ 'mine/notes.txt': 'Mine.' })
  onTestFinished(async () => {
    await project.run('shutdown', '--config', 'interlock-demo/interlock.yaml')
    await project.close()
  })
  await project.run('demo')
  const { code, stdout } = await project.run('demo')
  expect(code).toBe(0)
  const verdicts = [...stdout.matchAll(/^ {2}(permit|hold|deny) /gm)].map(([, verdict]) => verdict)
  expect(verdicts.join(' ')).toBe('permit permit permit deny permit permit permit permit permit hold')
  expect(stdout).toContain('The mail server received mail for: team@example.com\n')
  expect(stdout).toMatch(/http:\/\/127\.0\.0\.1:\d+\/console\/\S+\n$/)
  expect(project.read('interlock-demo/work/report.txt')).toBe('We have 3 customers.')

  expect((await project.run('demo', 'mine')).code).toBe(2)
  expect(project.read('mine/notes.txt')).toBe('Mine.')
})
