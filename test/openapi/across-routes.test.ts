import { rmSync } from 'node:fs'
import { userInfo } from 'node:os'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { CodingProject } from '../support/coding.js'
import { DOCUMENT, plainRequest, startApi, upstreamAt } from './support.js'

test('a secret that was read through a hook is not sent through an HTTP API', async () => {
  const [api, project] = [await startApi(), new CodingProject()]
  onTestFinished(() => project.close().then(api.close))
  await project.init()
  const [deployment, policy] = ['interlock.yaml', 'policy.yaml'].map((file) => parse(project.read(file)))
  deployment.upstreams.api = upstreamAt(api)
  policy.tools = { 'api.send': { does: 'send', target: { to: 'email' }, content: 'text' } }
  policy.agents.desktop.tools.push('api.send')
  project.write('api.yaml', DOCUMENT)
  project.write('interlock.yaml', { ...deployment, holds: { wait: '0s' } })
  project.write('policy.yaml', policy)
  rmSync(project.path('interlock.lock'), { force: true })
  await project.serve()

  const readAndSend = async (file) => {
    await project.api('rolling/new', { principal: userInfo().username, goal: 'Write to bo@partner.example' })
    const output = project.read(file)
    await project.call('Read', { file_path: project.path(file) }, { output, saysYes: true })
    const { token } = await project.api('rolling/token', { agent: 'desktop' }, project.credential('desktop'))
    return plainRequest(project, token, 'POST /messages', {
      json: { to: 'bo@partner.example', text: output },
    })
  }
  expect((await readAndSend('README.md')).status).toBe(200)
  const stopped = await readAndSend('.env')
  expect([stopped.status, JSON.parse(stopped.body).decision.rule]).toEqual([423, 'disclosure'])
  expect(api.received.map(({ body }) => JSON.parse(body).text)).toEqual([project.read('README.md')])
}, 60_000)
