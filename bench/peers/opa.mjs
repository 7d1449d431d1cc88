import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { startOnPort, temporaryFolder } from '../support/processes.mjs'

const OPA = process.env.OPA ?? 'opa'

export const whyNoOpa =
  spawnSync(OPA, ['version']).status === 0
    ? undefined
    : `"${OPA}" does not run: put opa on the PATH, or name it in $OPA`

export function compileToWasm(rego, entrypoint) {
  const cwd = temporaryFolder({ 'policy.rego': rego })
  execFileSync(OPA, ['build', '--target', 'wasm', '--entrypoint', entrypoint, 'policy.rego'], { cwd })
  execFileSync('tar', ['-xzf', 'bundle.tar.gz'], { cwd, stdio: 'pipe' })
  return readFileSync(join(cwd, 'policy.wasm'))
}

/** On loopback. The version check is its only connection to the outside. */
export function startOpa(rego) {
  const policy = join(temporaryFolder({ 'policy.rego': rego }), 'policy.rego')
  const flags = [
    '--server',
    '--skip-version-check',
    '--log-level',
    'error',
    '--optimize-store-for-read-speed',
  ]
  return startOnPort(OPA, (port) => ['run', ...flags, '--addr', `127.0.0.1:${port}`, policy], '/health')
}
