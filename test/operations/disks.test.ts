import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'
import { needsProgram } from '../support/needs.js'
import { MAIN, operationsProject } from '../support/project.js'

async function used() {
  const project = await operationsProject().serve()
  onTestFinished(() => project.close())
  await (await project.agent('ops')).call('crm__list_customers')
  return project
}

/** Runs a command under these mounts, which bind root too. */
const runWith = (project, mounts, ...command) =>
  new Promise((resolve) =>
    execFile(
      'bwrap',
      ['--dev-bind', '/', '/', ...mounts, '--', ...command],
      { cwd: project.folder, env: project.env },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  )

test.for(['SIGTERM', 'SIGKILL'])(
  'a read-only data folder is logged, exported and backed up, after %s',
  async (signal, context) => {
    needsProgram(context, 'bwrap')
    const project = await used()
    await project.stop(signal)
    const data = project.path('.interlock')
    const run = (...args) => runWith(project, ['--ro-bind', data, data], process.execPath, MAIN, ...args)
    expect(await run('log')).toMatchObject({ code: 0, stdout: expect.stringContaining('crm.list_customers') })
    expect(await run('backup', 'copy')).toMatchObject({ code: 0, stderr: '' })
    expect(existsSync(project.path('copy/interlock.db'))).toBe(true)
    expect(await run('export', 'log')).toMatchObject({ code: 0 })
    project.write('keys.txt', (await run('keys')).stdout)
    expect(await project.run('verify', 'log', '--keys', 'keys.txt', '--replay')).toMatchObject({ code: 0 })
  },
)

test('doctor fails while the server cannot write its store', async () => {
  const project = await used()
  const other = new Sqlite(project.path('.interlock/interlock.db')).exec('BEGIN IMMEDIATE')
  onTestFinished(() => void other.close())
  expect(await project.run('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('cannot write'),
  })
})

test('doctor fails on a full disk, with no server running', async (context) => {
  needsProgram(context, 'bwrap')
  const project = operationsProject()
  onTestFinished(() => project.close())
  project.write('.interlock/.keep', '')
  const small = ['--size', '65536', '--perms', '0700', '--tmpfs', project.path('.interlock')]
  expect(await runWith(project, small, process.execPath, MAIN, 'doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('is full'),
  })
})
