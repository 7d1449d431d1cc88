import { execSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { parse } from 'jsonc-parser'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { CodingProject } from '../support/coding.js'
import { withQuickCommands } from '../support/in-process-cli.js'

const project = withQuickCommands(new CodingProject({ contained: false }))
const read = (file) => readFileSync(file, 'utf8')
beforeAll(() => project.init(), 60_000)
afterAll(() => project.close())

const SETTINGS = `{
  // Mine.
  "model": "large",
  "hooks": {
    "Stop": [{ "hooks": [{ "type": "command", "command": "say done" }] }],
  },
}
`

test('doctor says whether a client has the hook, and install leaves no copy of the policy', async () => {
  const hooks = async () =>
    (await project.json('doctor')).findings.filter(({ subject }) => subject.startsWith('Hook'))
  expect(await hooks()).toMatchObject([{ status: 'warn', fix: expect.stringContaining('hook install') }])
  await project.json('hook', 'install', 'claude-code', '--project', '--allow', 'make docs')
  expect(await hooks()).toMatchObject([{ status: 'ok', subject: 'Hook claude-code' }])
  await project.json('hook', 'uninstall', 'claude-code', '--project')
  expect(await hooks()).toMatchObject([{ status: 'warn' }])
  const names = readdirSync(project.folder, { recursive: true })
  expect(names.filter((name) => name.endsWith('.before-interlock-hook'))).toEqual([])
})

test('a hold names the arguments that a command has, and the only approver needs no --as', async () => {
  await project.serve()
  await project.call('WebFetch', { url: 'https://nodejs.org/api/fs.html' })
  await project.call(
    'Bash',
    { command: 'git push --force origin main' },
    { permission_mode: 'bypassPermissions' },
  )
  const { stdout } = await project.run('holds')
  expect(stdout).toContain('Should desktop run coding.shell, which could act outside')
  expect(stdout).toMatch(/empty lists: .*deletes/)
  expect(stdout).not.toContain('deletes, folders')
  const [{ id }] = await project.json('holds')
  expect(await project.json('approve', id)).toMatchObject({ state: 'approved' })
  await project.json('new')
  await project.stop()
})

test('install keeps the rest of the settings, changes nothing a second time, and is undone', async () => {
  const file = `${project.home}/.claude/settings.json`
  mkdirSync(`${project.home}/.claude`)
  writeFileSync(file, SETTINGS)
  const { backup } = await project.json('hook', 'install', 'claude-code')
  expect(read(backup)).toBe(SETTINGS)
  expect(read(file)).toContain('// Mine.')
  expect(parse(read(file)).hooks.Stop).toHaveLength(2)
  expect(parse(read(file)).hooks.PreToolUse[0].hooks[0].onFailure).toBe('block')
  expect((await project.json('hook', 'install', 'claude-code')).changed).toBe(false)

  await project.json('hook', 'uninstall', 'claude-code')
  expect(parse(read(file))).toEqual(parse(SETTINGS))
})

test.each([
  ['codex', ({ hooks }) => hooks.PreToolUse[0].hooks[0].timeout === 30],
  ['cursor', ({ version, hooks }) => version === 1 && hooks.preToolUse[0].failClosed],
  ['gemini', ({ hooks }) => hooks.BeforeTool[0].hooks[0].timeout === 30_000],
])('%s gets its own layout', async (client, fits) => {
  const { file } = await project.json('hook', 'install', client, '--project')
  expect(file.startsWith(project.path(`.${client}`))).toBe(true)
  expect(fits(JSON.parse(read(file)))).toBe(true)
})

test.each([
  ['claude-code', '.claude/settings.json', '{ "disableAllHooks": true }', 'disableAllHooks'],
  ['codex', '.codex/config.toml', '[features]\nhooks = false', 'features.hooks'],
  ['codex', '.codex/config.toml', 'web_search = "live"', 'searches the web'],
  ['gemini', '.gemini/settings.json', '{ "hooksConfig": { "enabled": false } }', 'hooksConfig.enabled'],
  [
    'gemini',
    '.gemini/settings.json',
    '{ "hooksConfig": { "disabled": ["interlock"] } }',
    'hooksConfig.disabled',
  ],
])('install and doctor say when %s has in %s: %j', async (client, file, text, says) => {
  project.write(file, text)
  expect((await project.run('hook', 'install', client, '--project')).stdout).toContain(says)
  expect(await project.run('doctor')).toMatchObject({ code: 1, stdout: expect.stringContaining(says) })
  rmSync(project.path(file))
})

test("of Gemini CLI's rules for a folder, the longest decides", async () => {
  const obstaclesWith = async (rules) => {
    project.write(`${project.home}/.gemini/trustedFolders.json`, JSON.stringify(rules))
    return (await project.json('hook', 'install', 'gemini', '--project')).obstacles.length
  }
  expect(await obstaclesWith({ [project.path('src')]: 'TRUST_PARENT' })).toBe(0)
  expect(await obstaclesWith({ '/': 'TRUST_FOLDER', [project.folder]: 'DO_NOT_TRUST' })).toBe(1)
  expect(await obstaclesWith({ [project.folder.slice(0, -1)]: 'TRUST_FOLDER' })).toBe(1)
})

test("a client's folder of another name keeps its secrets and start-up files", async () => {
  const folder = project.path('work (1)')
  project.env.CODEX_HOME = folder
  await project.json('hook', 'install', 'codex')
  delete project.env.CODEX_HOME
  await project.serve()
  const write = async (name) => (await project.call('Write', { file_path: `${folder}/${name}` })).verdict
  expect([await write('config.toml'), await write('rules/a.rules'), await write('plans/a.md')]).toEqual([
    'deny',
    'ask',
    'permit',
  ])
  writeFileSync(`${folder}/auth.json`, '{ "api_key": "made-up-key-0123456789" }')
  for (const read of [
    ['Read', { file_path: `${folder}/auth.json` }],
    ['Grep', { pattern: 'key', path: folder, output_mode: 'content' }],
  ]) {
    expect((await project.call(...read)).reason, read[0]).toContain('secret-shown')
    await project.json('new')
  }
  rmSync(`${folder}/auth.json`)
  await project.stop()
})

test('what dotfiles are links to is listed, but for a whole project', async () => {
  const kept = `${project.home}/kept`
  for (const folder of ['docker', 'editor/.git']) mkdirSync(`${kept}/${folder}`, { recursive: true })
  mkdirSync(`${project.home}/.config`, { recursive: true })
  for (const file of ['zshrc', 'docker/config.json']) writeFileSync(`${kept}/${file}`, '{}')
  const links = { '.zshrc': 'zshrc', '.docker': 'docker', '.config/nvim': 'editor', '.vimrc': 'missing' }
  for (const [link, target] of Object.entries(links))
    symlinkSync(`${kept}/${target}`, `${project.home}/${link}`)
  await project.json('hook', 'install', 'claude-code', '--project')
  await project.json('hook', 'uninstall', 'claude-code', '--project')
  for (const link of Object.keys(links)) rmSync(`${project.home}/${link}`)
  expect(
    project
      .read('policy.yaml')
      .match(/kept\/.*/g)
      .toSorted(),
  ).toEqual(['kept/docker/config.json', 'kept/zshrc'])
})

test.each([
  ['config.toml', 'hooks.json'],
  ['hooks.json', 'config.toml'],
])("with Codex's %s unreadable, its %s is not written either", async (broken, other) => {
  const folder = `${project.home}/.codex`
  project.write(`${folder}/${broken}`, '[')
  expect(await project.run('hook', 'install', 'codex')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(broken),
  })
  expect(readdirSync(folder)).not.toContain(other)
  rmSync(folder, { recursive: true })
})

test('wrong input changes nothing', async () => {
  project.write(`${project.home}/.gemini/settings.json`, '{\n"a": }')
  expect(await project.run('hook', 'install', 'gemini')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('line 2'),
  })
  expect(read(`${project.home}/.gemini/settings.json`)).toBe('{\n"a": }')
  expect((await project.run('hook', 'install', 'codex', '--allow', 'make; rm $X')).code).toBe(2)
})

test.skipIf(process.platform === 'win32')(
  'the installed command runs, under an awkward name too',
  async () => {
    const config = "it's $(here).yaml"
    renameSync(project.path('interlock.yaml'), project.path(config))
    await project.serve('--config', config)
    await project.call('WebSearch', { query: 'anything' })
    expect((await project.shell('make check')).verdict).toBe('ask')

    const { stdout, stderr } = await project.run(
      'hook',
      'install',
      'codex',
      '--config',
      config,
      '--allow',
      'make check',
      '--json',
    )
    expect(stderr).toContain('run code that the agent wrote')
    const { command } = JSON.parse(read(JSON.parse(stdout).file)).hooks.PreToolUse[0].hooks[0]
    const replyTo = (line) => {
      const input = JSON.stringify(
        project.event('PreToolUse', { tool_name: 'Bash', tool_input: { command: line } }),
      )
      return execSync(command, { input, env: project.env, cwd: project.home, encoding: 'utf8' })
    }
    expect(replyTo('make check')).toBe('')
    expect(replyTo('npm publish')).toContain('"deny"')
  },
)
