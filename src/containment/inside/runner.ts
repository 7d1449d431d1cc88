// The first program in the sandbox of `interlock run`. It starts the agent on the caller's own standard streams.
import { spawn } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { Socket } from 'node:net'
import { constants } from 'node:os'
import { createInterface } from 'node:readline'

const CONTROL_FD = 3
const CANNOT_START = 127
const SIGNAL_BASE = 128
const FOR_THE_EDGE = /^https?_proxy$|_CA_|_CERT|_CAINFO$/i

const [program = '', ...args] = process.argv.slice(2)
const declared = JSON.parse(process.env.INTERLOCK_ENV ?? '{}')
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => FOR_THE_EDGE.test(name))),
  ...declared,
}
if (process.platform === 'linux') mkdirSync(env.HOME, { recursive: true })

const control = new Socket({ fd: CONTROL_FD })
await new Promise((resolve) => control.write('confined\n', resolve))

const child = spawn(program, args, { stdio: 'inherit', detached: true, env, cwd: env.PWD })
child.on('error', (error) => {
  console.error(
    `${JSON.stringify(program)} cannot be started in the sandbox (${error.message}). List its folder under sandbox.readable.`,
  )
  process.exit(CANNOT_START)
})
child.on('exit', (code, signal) =>
  process.exit(code ?? SIGNAL_BASE + constants.signals[signal as NodeJS.Signals]),
)
// The sandbox passes no signals on, so they come by name. The whole group gets them, as from a terminal.
createInterface(control)
  .on('line', (signal) => child.pid && process.kill(-child.pid, signal))
  .on('close', () => child.pid && process.kill(-child.pid, 'SIGKILL'))
