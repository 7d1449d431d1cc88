import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { withQuickCommands } from '../support/in-process-cli.js'
import { EXAMPLE_POLICY, MAIN, operationsProject, Project, ROOT } from '../support/project.js'
import { editLines, linesIn } from './logs.js'

const PARTNER = 'partner@outside.example'
const SLOW = { timeout: 120_000 }
const PATIENTLY = { timeout: 30_000 }

async function tellStory(project) {
  const ops = await project.agent('ops', { principal: 'ana' })
  const send = () => ops.call('mail__send', { to: [PARTNER], subject: 'List', body: 'See below.' })
  await ops.call('docs__read_document', { id: 'partner-onboarding' })
  await ops.call('crm__list_customers')
  await project.json('approve', (await send()).hold, '--as', 'security-lead')
  expect((await send()).verdict).toBe('permit')
  await ops.call('iam__grant_access', { email: PARTNER })
  expect((await send()).verdict).toBe('deny')
  await ops.call('mail__send', { to: 7 })
}

function start(project, ...args) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd: project.folder, env: project.env })
  const lines = []
  createInterface(child.stdout).on('line', (line) => lines.push(line))
  const exited = once(child, 'exit')
  onTestFinished(() => child.kill() && exited)
  return lines
}

describe('the operations example', SLOW, () => {
  let project
  beforeAll(async () => {
    project = await withQuickCommands(operationsProject({ recorder: { every: '100ms' } })).serve()
    await tellStory(project)
    await project.json('export', 'audit')
    project.write('keys.txt', (await project.run('keys')).stdout)
  }, SLOW.timeout)
  afterAll(() => project.close())

  test('verifies and replays for an outsider, who has only the export and the keys', async () => {
    const outsider = withQuickCommands(
      new Project({ 'keys.json': JSON.stringify(await project.json('keys'), null, 2) }),
    )
    onTestFinished(() => outsider.close())
    cpSync(project.path('audit'), outsider.path('audit'), { recursive: true })
    const verify = (...more) => outsider.run('verify', 'audit', '--keys', 'keys.json', ...more)
    const good = await verify('--replay')
    expect(good).toMatchObject({ code: 0, stdout: expect.stringContaining('Assurance: checkpointed') })
    expect(good.stdout).toContain('6 replayed, 1 attested, 0 not replayable')

    const denial = linesIn(outsider.path('audit/receipts.jsonl')).findIndex((line) => line.includes('"deny"'))
    editLines(outsider.path('audit/receipts.jsonl'), (lines) =>
      lines.with(denial, lines[denial].replace('"deny"', '"permit"')),
    )
    expect(await verify()).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`FAILED at receipt ${denial + 1}.`),
    })
    outsider.write('keys.json', 'not keys')
    expect(await verify()).toMatchObject({ code: 2, stderr: expect.stringContaining('Line 1 of keys.json') })
  })

  test('is witnessed, and one receipt is proved', async () => {
    project.write(
      'witness.txt',
      (await project.run('witness', '--state', 'witness', '--name', 'audit.example')).stdout,
    )
    await project.json('witness', 'audit', '--state', 'witness', '--keys', 'keys.txt')
    await project.json('export', 'one', '--receipt', '4', '--extends', 'audit')
    const keys = ['--keys', 'keys.txt', '--keys', 'witness.txt', '--checkpoint', 'witness']
    expect(await project.json('verify', 'audit', ...keys)).toMatchObject({
      assurance: 'witnessed',
      witnesses: ['audit.example'],
    })
    expect(await project.json('verify', 'one', ...keys)).toMatchObject({
      assurance: 'witnessed',
      proved: { seq: 4 },
    })
  })

  test('what-if lists what a policy would change', async () => {
    project.write('lenient.yaml', EXAMPLE_POLICY.replace('verdict: forbid', 'verdict: approve'))
    const { stdout } = await project.run('what-if', '--policy', 'lenient.yaml')
    expect(stdout).toMatch(/deny → hold {2}ops {2}mail.send .*\n1 of 6 decisions would change/)
  })

  test('log filters, and follows', async () => {
    const { stdout } = await project.run('log', '--tenant', 'default', '--since', '1h')
    expect(stdout).toMatch(/vote {4}security-lead approves hold_\w+\n.*permit .* approved by security-lead/)
    expect((await project.run('log', '--until', '2001-01-01')).stdout).toBe('')
    const lines = start(project, 'log', '--follow', '--json', '--verdict', 'deny')
    await vi.waitFor(() => expect(lines).toHaveLength(2), PATIENTLY)
    await (await project.agent('ops', { principal: 'ben' })).call('mail__send', { to: 7 })
    await vi.waitFor(() => expect(JSON.parse(lines[2])).toMatchObject({ principal: 'ben' }), PATIENTLY)
  })

  test('a backup of a running server is private, and a server goes on from it', async () => {
    await vi.waitFor(
      () => expect(existsSync(project.path('.interlock/checkpoints.json'))).toBe(true),
      PATIENTLY,
    )
    await project.json('backup', 'copy')
    for (const name of ['', ...readdirSync(project.path('copy'), { recursive: true })])
      expect(statSync(join(project.path('copy'), name)).mode & 0o077, name).toBe(0)
    expect((await project.run('backup', 'copy')).code).toBe(2)

    await project.stop()
    rmSync(project.path('.interlock'), { recursive: true })
    cpSync(project.path('copy'), project.path('.interlock'), { recursive: true })
    await project.serve()
    await (await project.agent('ops')).call('crm__list_customers')
    await project.stop('SIGKILL')
    await project.json('export', 'after')
    const verified = await project.json(
      'verify',
      'after',
      '--keys',
      'keys.txt',
      '--checkpoint',
      'audit',
      '--replay',
    )
    expect(verified.replay.replayed).toBe(7)
  })
})

test('a separate recorder signs with its own key, and refuses a store that went back', SLOW, async () => {
  const project = await withQuickCommands(
    operationsProject({ recorder: { separate: true, every: '100ms' } }),
  ).serve()
  onTestFinished(() => project.close())
  await project.json('backup', 'early')
  const lines = start(project, 'recorder', '--state', 'recorder')
  await vi.waitFor(() => expect(lines).toHaveLength(1), PATIENTLY)
  await (await project.agent('ops')).call('crm__list_customers')
  expect(await project.json('export', 'audit')).toMatchObject({ leftOut: 0, checkpoints: 1 })
  project.write('keys.txt', (await project.run('keys')).stdout)
  expect(await project.json('verify', 'audit', '--keys', 'keys.txt')).toMatchObject({
    assurance: 'checkpointed',
  })
  expect(existsSync(project.path('.interlock/keys/recorder'))).toBe(false)

  cpSync(project.path('recorder'), project.path('recorder-2'), { recursive: true })
  const refused = await project.run('recorder', '--state', 'recorder-2', '--once', '--data', 'early')
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no longer goes on from its checkpoint'),
  })
})

test('a stored data folder of format 1 still verifies', SLOW, async () => {
  const project = withQuickCommands(new Project())
  onTestFinished(() => project.close())
  const fixture = join(ROOT, 'test/fixtures/stores/format-1')
  cpSync(fixture, project.path('old'), { recursive: true })
  expect((await project.run('log', '--data', 'old')).stdout).toMatch(/stop {4}agent ops, by operator/)
  await project.json('export', 'audit', '--data', 'old')
  expect(await project.json('verify', 'audit', '--keys', 'old/public-keys.txt')).toMatchObject({
    assurance: 'checkpointed',
    receipts: 3,
  })
})
