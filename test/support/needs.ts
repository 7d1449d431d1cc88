import { spawnSync } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'

/** Skips the running test, with the reason. `.ci/run` installs every outside program, so there it fails instead. */
export function cannotRun(context, reason) {
  if (process.env.INTERLOCK_TESTS_MUST_RUN === '1') throw new Error(reason)
  return context.skip(reason)
}

/** Skips the running test, with the reason, when a program is not on the PATH. */
export function needsProgram(context, program) {
  if (spawnSync(program, ['--version'], { input: '' }).error)
    cannotRun(context, `${program} is not installed`)
}

/** The folder that a variable names. Skips the running test, with the reason, when it is not set. */
export function needsFolder(context, variable, contents) {
  const folder = process.env[variable]
  return folder ? realpathSync(folder) : cannotRun(context, `set ${variable} to a folder with ${contents}`)
}

/** The path of a file of public test data. Skips the running test, with the reason, when there is none. */
export function needsTestData(context, path) {
  const folder = process.env.INTERLOCK_TEST_DATA
  if (!folder) context.skip(`set INTERLOCK_TEST_DATA to a folder that holds ${path}`)
  const file = join(folder, path)
  if (!existsSync(file)) throw new Error(`INTERLOCK_TEST_DATA has no ${path}`)
  return file
}
