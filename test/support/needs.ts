import { spawnSync } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'

// `.ci/run` installs every outside program and sets this, so that nothing is skipped there.
const mustRun = process.env.INTERLOCK_TESTS_MUST_RUN === '1'

/** Skips the running test, with the reason, when a program is not on the PATH. */
export function needsProgram(context, program) {
  if (!spawnSync(program, ['--version'], { input: '' }).error) return
  if (mustRun) throw new Error(`${program} is not installed`)
  context.skip(`${program} is not installed`)
}

/** The folder that a variable names. Skips the running test, with the reason, when it is not set. */
export function needsFolder(context, variable, contents) {
  const folder = process.env[variable]
  if (folder) return realpathSync(folder)
  const reason = `set ${variable} to a folder with ${contents}`
  if (mustRun) throw new Error(reason)
  context.skip(reason)
}

/** The path of a file of public test data. Skips the running test, with the reason, when there is none. */
export function needsTestData(context, path) {
  const folder = process.env.INTERLOCK_TEST_DATA
  if (!folder) context.skip(`set INTERLOCK_TEST_DATA to a folder that holds ${path}`)
  const file = join(folder, path)
  if (!existsSync(file)) throw new Error(`INTERLOCK_TEST_DATA has no ${path}`)
  return file
}
