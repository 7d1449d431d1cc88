import { existsSync, mkdirSync, readdirSync, rmSync, truncateSync } from 'node:fs'
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { CodingProject } from '../support/coding.js'
import { withQuickCommands } from '../support/in-process-cli.js'
import { referenceServer } from '../support/project.js'

const project = withQuickCommands(new CodingProject())
const exists = (name) => existsSync(project.path(name))
const remove = (name) => rmSync(project.path(name), { recursive: true })

beforeAll(async () => {
  const filesystem = { command: process.execPath, args: [referenceServer('filesystem'), project.folder] }
  project.write('.mcp.json', JSON.stringify({ mcpServers: { filesystem } }))
  await project.init()
  project.write('interlock.yaml', `${project.read('interlock.yaml')}snapshots: { file: 1MB }\n`)
  // A policy from before snapshots names no approver for their rule.
  project.write(
    'policy.yaml',
    project.read('policy.yaml').replace(/,\s*too-large-to-keep|\n *- too-large-to-keep/, ''),
  )
  expect(project.read('policy.yaml')).not.toContain('too-large-to-keep')
  await project.serve()
}, 60_000)
afterAll(() => project.close())

let count = 0
let session_id: string
beforeEach(() => {
  session_id = `session-${++count}`
})

/** Hands the call to the hook, and unless it is refused makes its change in the client's place. */
async function call(tool_name, tool_input, change = () => {}, fields = {}) {
  const use = { session_id, tool_name, tool_input, tool_use_id: `use-${++count}`, ...fields }
  const reply = await project.post(project.event('PreToolUse', use))
  const { permissionDecision: verdict, permissionDecisionReason: reason } = reply
    ? JSON.parse(reply).hookSpecificOutput
    : {}
  if (verdict === 'deny') return reason
  change()
  await project.post(project.event('PostToolUse', { ...use, tool_response: 'ok' }))
  return undefined
}
const UNATTENDED = { permission_mode: 'bypassPermissions' }
const editing = (name, change, fields) =>
  call('Write', { file_path: project.path(name), content: 'x' }, change, fields)

test('undo last brings back what a command destroyed, whatever its text said, and can be undone', async () => {
  project.write('drafts/plan.md', 'A day of work')
  expect(
    await call('Bash', { command: 'ls' }, () => ['drafts', '.env', '.git'].forEach(remove)),
  ).toBeUndefined()
  await call('Bash', { command: 'pwd' })
  expect((await project.run('undo')).stdout).toMatch(
    /^\d+ .* ls\n +deleted \.env\n +deleted drafts\/plan\.md\n/,
  )

  const { code, stdout } = await project.run('undo', 'last')
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^Took back call \d+: ls\nRestored \d+ files/)])
  expect([project.read('drafts/plan.md'), exists('.env')]).toEqual(['A day of work', true])
  project.git('status')

  const redone = await project.json('undo', /undo (\d+)/.exec(stdout)[1])
  expect(exists('drafts')).toBe(false)
  await project.json('undo', String(redone.receipt))
})

test("an edit is undone by its receipt, after a yes at the client's prompt too, and with no server", async () => {
  const name = '.github/workflows/ci.yml'
  const before = project.read(name)
  await editing(name, () => project.write(name, 'on: never'))
  await editing('notes/new.md', () => project.write('notes/new.md', 'later'))
  const [, listed] = await project.api('snapshots/list')
  expect(listed).toMatchObject({
    tool: 'coding.edit',
    changes: [{ path: project.path(name), change: 'changed' }],
  })
  await project.stop()
  expect(await project.json('undo', String(listed.call))).toMatchObject({ restored: 1, removed: 0, left: [] })
  expect([project.read(name), exists('notes/new.md')]).toEqual([before, true])
  await project.serve()
})

test("the filesystem server's writes and moves are undone, and not by an agent", async () => {
  const agent = await project.agent('desktop')
  const [source, destination] = [project.path('docs/api.md'), project.path('docs/moved.md')]
  expect((await agent.call('filesystem__write_file', { path: source, content: 'gone' })).verdict).toBe(
    'permit',
  )
  await agent.call('filesystem__move_file', { source, destination })
  for (const credential of [agent.token, project.credential('desktop')])
    await expect(project.api('snapshots/undo', { call: 'last' }, credential)).rejects.toMatchObject({
      code: 'refused',
    })
  await project.api('snapshots/undo', { call: 'last' })
  expect([project.read('docs/api.md'), exists('docs/moved.md')]).toEqual(['gone', false])
  await project.api('snapshots/undo', { call: 'last' })
  expect(project.read('docs/api.md')).toBe('# API\n')
})

test('wrong input is named', async () => {
  expect(await project.run('undo', '999999')).toMatchObject({
    stderr: expect.stringContaining('No files are kept'),
  })
  expect(await project.run('undo', 'lost')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"last"'),
  })
})

describe('a file that is too large to keep', () => {
  const makeLarge = (name) => {
    project.write(name, '')
    truncateSync(project.path(name), 2 ** 21)
  }

  test('holds the calls that would lose it, from the first on, and no others', async () => {
    makeLarge('data/huge.bin')
    const held = expect.stringContaining('too-large-to-keep')
    expect(await call('Bash', { command: 'rm -rf data' }, undefined, UNATTENDED)).toEqual(held)
    expect(await editing('data/huge.bin', undefined, UNATTENDED)).toEqual(held)
    expect(await editing('data/small.txt', undefined, UNATTENDED)).toBeUndefined()
    expect(await call('Bash', { command: 'ls data' }, undefined, UNATTENDED)).toBeUndefined()

    const { id } = (await project.json('holds')).find(({ tool }) => tool === 'coding.edit')
    await project.json('approve', id)
    expect(await editing('data/huge.bin', undefined, UNATTENDED)).toBeUndefined()
    remove('data')
  })

  test('is not overwritten through the gateway', async () => {
    makeLarge('video.mp4')
    const agent = await project.agent('desktop')
    const writing = agent.call('filesystem__write_file', { path: project.path('video.mp4'), content: 'x' })
    const isOurs = ({ tool }) => tool === 'filesystem.write_file'
    await expect.poll(async () => (await project.json('holds')).some(isOurs), { timeout: 30_000 }).toBe(true)
    await project.json('reject', (await project.json('holds')).find(isOurs).id)
    expect((await writing).verdict).toBe('deny')
    expect(project.read('video.mp4')).toHaveLength(2 ** 21)
    remove('video.mp4')
  })
})

test('the log replays without the files, and a backup leaves the snapshots out', async () => {
  const [folder, keys, backup] = ['export', 'keys.json', 'backup'].map((name) => `${project.home}/${name}`)
  await project.json('export', folder)
  project.write(keys, (await project.run('keys', '--json')).stdout)
  expect(await project.run('verify', folder, '--keys', keys, '--replay')).toMatchObject({ code: 0 })
  expect((await project.run('log')).stdout).toMatch(/undo +the files of call \d+, by operator/)
  await project.json('backup', backup)
  expect(readdirSync(backup)).not.toContain('snapshots')
})

test('a call whose snapshot fails is denied, and reading goes on', async () => {
  await project.stop()
  remove('.interlock/snapshots')
  mkdirSync(project.path('.interlock/snapshots/snapshots.db'), { recursive: true })
  await project.serve()
  const agent = await project.agent('desktop')
  const path = project.path('README.md')
  expect((await agent.call('filesystem__write_file', { path, content: 'x' })).verdict).toBe('deny')
  expect((await agent.call('filesystem__read_text_file', { path })).text).toContain('# Shop')
  expect(await call('Bash', { command: 'ls' })).toContain('could not be kept first')
})
