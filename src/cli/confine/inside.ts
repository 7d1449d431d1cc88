// The first program in the sandbox. It is mounted there alone, so it imports nothing of Interlock's.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer, Socket } from 'node:net'
import { constants } from 'node:os'
import { createInterface } from 'node:readline'

const CONTROL_FD = 3
const CANNOT_START = 127
const SIGNAL_BASE = 128

const [socketsByPort = '{}', program = '', ...args] = process.argv.slice(2)

for (const [port, path] of Object.entries<string>(JSON.parse(socketsByPort))) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ path, allowHalfOpen: true })
    near.on('error', () => far.destroy()).pipe(far)
    far.on('error', () => near.destroy()).pipe(near)
  })
  await once(server.listen(Number(port), '127.0.0.1'), 'listening')
}

const control = new Socket({ fd: CONTROL_FD })
await new Promise((resolve) => control.write('confined\n', resolve))

const child = spawn(program, args, { stdio: 'inherit', detached: true })
child.on('error', (error) => {
  console.error(
    `${JSON.stringify(program)} cannot be started in the sandbox (${error.message}). List its folder under sandbox.readable.`,
  )
  process.exit(CANNOT_START)
})
child.on('exit', (code, signal) =>
  process.exit(code ?? SIGNAL_BASE + constants.signals[signal as NodeJS.Signals]),
)
// Bubblewrap passes no signals on, so they come by name. The whole group gets them, as from a terminal.
createInterface(control).on('line', (signal) => child.pid && process.kill(-child.pid, signal))
