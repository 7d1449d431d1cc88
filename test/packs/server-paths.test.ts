import { chmodSync, symlinkSync } from 'node:fs'
import { expect, it, onTestFinished } from 'vitest'
import { AGENT, policyText } from '../../src/cli/setup/policy-text.js'
import { needsProgram } from '../support/needs.js'
import { Project, referenceServer, scriptedServer } from '../support/project.js'

const POLICY = policyText({ approver: 'owner', own: ['./src'], packs: { files: { pack: 'filesystem' } } })

async function serve(upstreamIn, files = {}) {
  const project = new Project({
    'policy.yaml': POLICY,
    'src/a.txt': 'a',
    'src/.env': 'KEY=made-up',
    ...files,
  })
  onTestFinished(() => project.close())
  project.env.HOME = project.path('home')
  project.write('interlock.yaml', { holds: { wait: '0s' }, upstreams: { files: upstreamIn(project) } })
  const { call } = await (await project.serve()).agent(AGENT)
  const outcome = ({ verdict, rule, isError, text }) =>
    verdict === 'permit' ? (isError ? text : 'ran') : `${verdict}: ${rule}`
  const ask = async (tool, args) => outcome(await call(`files__${tool}`, args))
  return { project, ask, write: (path) => ask('write_file', { path, content: 'overwritten' }) }
}

it('denies a link that the filesystem server would find under another Unicode form', async () => {
  const { project, ask, write } = await serve(
    ({ folder }) => ({ command: process.execPath, args: [referenceServer('filesystem'), folder] }),
    { 'src/ne\u0301e/plain.txt': 'text' },
  )
  symlinkSync('../policy.yaml', project.path('src/cafe\u0301'))
  symlinkSync('../..', project.path('src/ne\u0301e/up'))
  symlinkSync('../policy.yaml', project.path('src/\u212a'))
  for (const name of ['caf\u00e9', 'n\u00e9e/up/policy.yaml', 'K'])
    expect(await write(project.path(`src/${name}`)), name).toMatch(/^deny/)
  expect(project.read('policy.yaml')).toBe(POLICY)
  expect(await ask('read_text_file', { path: project.path('src/n\u00e9e/plain.txt') })).toBe('ran')
  expect(await write(project.path('src/\u00e9t\u00e9.txt'))).toBe('ran')
})

/** It mounts the project as `docker run` would, in a namespace in which nothing else can be written. */
const DOCKER = `#!/bin/sh
exec bwrap --unshare-net --die-with-parent --ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \\
  --ro-bind "$NODE" "$NODE" --ro-bind "$MODULES" "$MODULES" --bind "$PWD" /projects/shop --chdir / "$NODE" "$SERVER" /projects
`

it.for([[['-v', '.:/projects/shop']], [['--mount', 'type=bind,src=FOLDER,dst=/projects/shop']]])(
  'maps the paths of a filesystem server in a container with %j',
  async ([mount], context) => {
    needsProgram(context, 'bwrap')
    const server = referenceServer('filesystem')
    const env = { NODE: process.execPath, SERVER: server, MODULES: server.replace(/(?<=node_modules).*/, '') }
    const { project, ask, write } = await serve(
      (project) => {
        chmodSync(project.path('docker'), 0o700)
        const flags = mount.map((each) => each.replace('FOLDER', project.folder))
        return {
          command: './docker',
          args: ['run', '-i', '--rm', ...flags, 'mcp/filesystem', '/projects'],
          env,
        }
      },
      { docker: DOCKER },
    )
    symlinkSync('/projects/shop/policy.yaml', project.path('src/link'))
    for (const path of [
      '/projects/shop/policy.yaml',
      'shop/policy.yaml',
      '/projects/x/../shop/policy.yaml',
      '/projects/shop/src/link',
    ])
      expect(await write(path), path).toBe('deny: protected-path')
    expect(await ask('move_file', { source: '/projects', destination: '/projects/shop/src/all' })).toBe(
      'deny: protected-path',
    )
    expect(project.read('policy.yaml')).toBe(POLICY)

    // After untrusted input, only an own folder is written freely.
    expect(await ask('read_text_file', { path: '/projects/shop/src/a.txt' })).toBe('ran')
    expect(await write('/projects/shop/src/a.txt')).toBe('ran')
    expect(project.read('src/a.txt')).toBe('overwritten')
    expect(await write('/projects/shop/b.txt')).toBe('hold: untrusted-steering')
  },
)

it("has doctor name GitHub's search when its toolset is off", async () => {
  const project = new Project({
    'github.json': JSON.stringify([{ name: 'list_issues', inputSchema: { type: 'object' } }]),
    'interlock.yaml': { upstreams: { github: scriptedServer('github') } },
    'policy.yaml': policyText({
      approver: 'owner',
      packs: { github: { pack: 'github', covered: ['list_issues'] } },
    }),
  })
  onTestFinished(() => project.close())
  project.env.HOME = project.folder
  const { code, stdout } = await project.run('doctor')
  expect(stdout).toMatch(/github\.search_repositories is not offered.*"repos"/s)
  expect(code).toBe(1)
})
