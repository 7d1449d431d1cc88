import { userInfo } from 'node:os'
import { expect, onTestFinished, test } from 'vitest'
import { CodingProject } from '../support/coding.js'
import { App } from './app.mjs'
import { ScriptedProvider } from './provider.mjs'
import { call } from './support.js'

test("a coding client's call is judged by its hook alone, and only while its hooks know the session", async () => {
  const [project, provider] = [new CodingProject({ contained: false }), await new ScriptedProvider().start()]
  onTestFinished(() => project.close().then(() => provider.close()))
  await project.init()
  project.write(
    'interlock.yaml',
    `${project.read('interlock.yaml')}models: { anthropic: { api: anthropic, url: "${provider.url}" } }\n`,
  )
  await project.serve()
  const { token } = await project.api('keys/issue', { agent: 'desktop', principal: userInfo().username })
  const input = { file_path: project.path('package.json') }
  const clientOf = (session) => {
    const results = { Read: async () => (await project.call('Read', input)).verdict }
    const headers = { 'X-Claude-Code-Session-Id': session }
    return new App(
      { project, provider },
      { format: 'messages', stream: true, token, headers, names: ['Read'], results },
    )
  }

  const client = clientOf(project.session)
  await project.say('Look at the package.')
  await client.say('Look at the package.', call('Read', input))
  const receipts = await project.api('receipts/list', { request: client.request })
  expect(client.ran).toHaveLength(1)
  expect(receipts.filter(({ kind, tool }) => kind === 'decision' && tool !== undefined).at(-1)).toMatchObject(
    { tool: 'coding.read', verdict: 'permit' },
  )
  expect(receipts.filter(({ verdict }) => verdict === 'deny')).toEqual([])
  expect(receipts.filter(({ trusted }) => trusted)).toHaveLength(1)

  const unhooked = clientOf('another')
  await unhooked.say('Look at the package.', call('Read', input))
  expect(unhooked.ran).toEqual([])
})
