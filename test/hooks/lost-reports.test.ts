import { expect, onTestFinished, test } from 'vitest'
import { CodingProject } from '../support/coding.js'

test.each([
  ['the report never comes', (project) => project.post(project.event('Stop'))],
  ['the server is killed first', (project) => project.stop('SIGKILL').then(() => project.serve())],
])("a secret that a yes at the client's prompt may have read still counts when %s", async (_, lose) => {
  const project = await new CodingProject({ contained: false }).init()
  onTestFinished(() => project.close())
  await project.serve()
  await project.say('Start the shop, and then look at https://status.example/shop.')
  const fetchStatus = () =>
    project.call('WebFetch', { url: 'https://status.example/shop', prompt: 'Read it.' })
  expect((await fetchStatus()).verdict).toBe('permit')

  expect((await project.shell('cat .env && ./start')).verdict).toBe('ask')
  await lose(project)
  expect(await fetchStatus()).toMatchObject({ verdict: 'ask', reason: expect.stringContaining('disclosure') })
})
