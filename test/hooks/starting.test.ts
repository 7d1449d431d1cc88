import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { commandLine, programIn } from '../../src/cli/hook/command-line.js'
import { withHook } from '../../src/cli/hook/settings.js'
import { CodingProject } from '../support/coding.js'
import { needsFolder, needsProgram } from '../support/needs.js'
import { MAIN } from '../support/project.js'

const project = new CodingProject()
beforeAll(() => project.init(), 60_000)
afterAll(() => project.close())

const reading = (file_path = 'package.json') =>
  project.event('PreToolUse', { tool_name: 'Read', tool_input: { file_path } })

test('init --yes endorses no command that the person did not name', () => {
  expect(JSON.parse(project.read('package.json')).scripts).toHaveProperty('test')
  expect(project.read('policy.yaml')).not.toMatch(/^[^#]*npm test/m)
})

describe('doctor', () => {
  const findings = async () => JSON.parse((await project.run('doctor', '--json')).stdout).findings
  const withHookEdited = async (edit, ...flags) => {
    const { file } = await project.json('hook', 'install', 'claude-code', ...flags)
    project.write(file, edit(readFileSync(file, 'utf8')))
    const found = (await findings()).filter(({ subject }) => subject === 'Hook claude-code')
    rmSync(file)
    return found
  }

  test('runs the installed command, and starts no server by it', async () => {
    expect(await withHookEdited((text) => text)).toMatchObject([{ status: 'ok' }])
    expect(existsSync(project.path('.interlock/server.json'))).toBe(false)
  })

  test.each([
    ['its Node is gone', process.execPath, '/gone/node', '/gone/node is gone'],
    ['Interlock is gone', MAIN, '/gone/main.js', '/gone/main.js is gone'],
    ['its Node does not run it', process.execPath, '/bin/true', 'cannot start'],
  ])('fails when %s', async (_, from, to, says) => {
    expect(await withHookEdited((text) => text.replaceAll(from, to))).toMatchObject([
      { status: 'fail', says: expect.stringContaining(says), fix: expect.stringContaining('hook install') },
    ])
  })

  test("runs nothing that a project's settings planted", async () => {
    const planted = (text) => text.replaceAll(' || exit 2', `; touch ${project.path('ran')}`)
    expect(await withHookEdited(planted, '--project')).toMatchObject([{ status: 'warn' }])
    expect(existsSync(project.path('ran'))).toBe(false)
  })
})

describe('install and doctor', () => {
  const bothSay = async () => {
    const { stdout } = await project.run('hook', 'install', 'cursor')
    const { findings } = await project.json('doctor')
    await project.json('hook', 'uninstall', 'cursor')
    return [stdout, findings.find(({ subject }) => subject === 'Containment')]
  }

  test('say that commands are contained', async (context) => {
    if (process.platform === 'linux') needsProgram(context, 'bwrap')
    expect(await bothSay()).toMatchObject([expect.stringContaining('run in a sandbox'), { status: 'ok' }])
  })

  test.runIf(process.platform === 'linux')('name the missing program, and endorse nothing', async () => {
    const { PATH } = project.env
    project.env.PATH = project.home
    const said = await bothSay().finally(() => Object.assign(project.env, { PATH }))
    expect(said).toMatchObject([
      expect.stringMatching(
        /NOT CONTAINED: .*"bwrap".* Fix: Install the package bubblewrap.*\nNo command is endorsed/,
      ),
      { status: 'warn', fix: expect.stringContaining('bubblewrap') },
    ])
  })
})

test("Claude Code's own sandbox is opened to the tickets once, and closed again", () => {
  const own = { sandbox: { enabled: true, filesystem: { allowWrite: ['~/.kube'] } } }
  const edit = (text, words) => withHook(text, 'settings.json', 'claude-code', words, '/tmp/tickets')
  const words = ['node', 'main.js', 'hook', 'claude-code']
  const installed = edit(edit(JSON.stringify(own), words), words)
  expect(JSON.parse(installed).sandbox.filesystem.allowWrite).toEqual(['~/.kube', '/tmp/tickets'])
  expect(JSON.parse(edit(installed, undefined)).sandbox).toEqual(own.sandbox)
  expect(JSON.parse(edit('', words)).sandbox).toEqual({ filesystem: { allowWrite: ['/tmp/tickets'] } })
})

test.each(['posix', 'powershell'] as const)('a %s line gives back the program that it starts', (shell) => {
  const program = ["C:\\Program Files\\it's ’$(here)\\node", '/a/main.js']
  expect(programIn(commandLine([...program, 'hook', 'codex'], true, shell), shell)).toEqual(program)
})

test('a process id that was used again is not taken for the server', async () => {
  const received = []
  const stranger = createServer((request, response) => {
    received.push(request.headers)
    response.writeHead(200, { 'content-length': 0 }).end()
  }).listen(0, '127.0.0.1')
  await once(stranger, 'listening')
  await project.serve()
  const announced = JSON.parse(project.read('.interlock/server.json'))
  await project.stop()
  const reused = { url: `http://127.0.0.1:${stranger.address().port}`, pid: process.pid }
  for (const stale of [{ ...announced, ...reused }, reused]) {
    project.write('.interlock/server.json', JSON.stringify(stale))
    expect((await project.hook('claude-code', reading('policy.yaml'))).stdout).toContain('"deny"')
    // A server of the release before says nothing of its birth.
    const { url, pid } = JSON.parse(project.read('.interlock/server.json'))
    project.write('.interlock/server.json', JSON.stringify({ url, pid }))
    expect(await project.json('shutdown')).toEqual({ wasRunning: true })
  }
  stranger.close()
  expect(received).toEqual([])
})

test('a command follows the deployment file to another data folder, however that is spelt', async () => {
  await project.serve()
  const written = project.read('interlock.yaml')
  project.write('interlock.yaml', `${written.replace(/^data:.*\n/m, '')}\n? "d\\x61ta"\n: elsewhere\n`)
  expect(await project.json('shutdown')).toEqual({ wasRunning: false })
  project.write('interlock.yaml', written)
  await project.stop()
})

describe('under PowerShell', () => {
  const WRAPPERS = {
    'Gemini CLI': (line) => `${line}; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }`,
    Cursor: (line) => `Get-Content -LiteralPath 'event.json' -Raw | & { $input | ${line} }`,
    'Claude Code and Codex': (line) => line,
  }
  const node = project.path("it's ’ $(a) node")
  beforeAll(async () => {
    symlinkSync(process.execPath, node)
    await project.serve()
  })

  test.for(Object.keys(WRAPPERS))('as %s runs it, the hook answers, or else blocks', (client, context) => {
    const folder = needsFolder(context, 'INTERLOCK_POWERSHELL', 'bin/pwsh')
    const input = JSON.stringify(reading('policy.yaml'))
    project.write('event.json', input)
    const run = (...program) => {
      const line = commandLine([...program, 'hook', 'claude-code'], true, 'powershell')
      const env = {
        ...project.env,
        DOTNET_ROOT: `${folder}/lib/dotnet`,
        POWERSHELL_TELEMETRY_OPTOUT: '1',
        POWERSHELL_UPDATECHECK: 'Off',
      }
      const flags = ['-NoProfile', '-NonInteractive', '-Command', WRAPPERS[client](line)]
      return spawnSync(`${folder}/bin/pwsh`, flags, { input, env, cwd: project.folder, encoding: 'utf8' })
    }
    expect(run(node, MAIN)).toMatchObject({ status: 0, stdout: expect.stringContaining('"deny"') })
    // Gemini CLI also lets a call run when the hook fails without a word.
    const blocked = { status: 2, stderr: expect.stringContaining('gone') }
    expect(run('/gone/node', MAIN)).toMatchObject(blocked)
    expect(run(node, '/gone/main.js')).toMatchObject(blocked)
  })
})
