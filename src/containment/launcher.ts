// What a coding client runs in place of the agent's command. It runs nothing itself: it asks the server to start the
// one command that was admitted, and stands in for it. Named pipes work where a client's own sandbox forbids sockets.
import { type Hello, type Output, onFrames, pass, send } from './frames.js'

const fs = process.getBuiltinModule('node:fs')
const { Socket } = process.getBuiltinModule('node:net')
const { O_RDONLY, O_WRONLY, O_NONBLOCK, W_OK } = fs.constants

const CANNOT_RUN = 126
const SIGNAL_BASE = 128
const SIGPIPE = 13
const HEARTBEAT_MS = 1000
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const

function fail(reason: string): never {
  fs.writeSync(2, `Interlock ${reason}\n`)
  process.exit(CANNOT_RUN)
}

function open(ticket: string) {
  try {
    const down = fs.openSync(`${ticket}.down`, O_RDONLY | O_NONBLOCK)
    const up = fs.openSync(`${ticket}.up`, O_WRONLY | O_NONBLOCK)
    return [new Socket({ fd: down, writable: false }), new Socket({ fd: up, readable: false })] as const
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    fail(
      code === 'EPERM' || code === 'EACCES'
        ? `did not run this command: the client's own sandbox does not permit writing ${ticket}.up.`
        : 'did not run this command: its permit has been used or has ended. Send the command again.',
    )
  }
}

function isReadOnly(folder: string): boolean {
  try {
    fs.accessSync(folder, W_OK)
    return false
  } catch (error) {
    return (
      (error as NodeJS.ErrnoException).code === 'EROFS' || (error as NodeJS.ErrnoException).code === 'EPERM'
    )
  }
}

const [ticket = '', key = ''] = process.argv.slice(2)
const [down, up] = open(ticket)
const [input, output, errors] = [fs.fstatSync(0), fs.fstatSync(1), fs.fstatSync(2)]
const isTerminal = input.isCharacterDevice() && process.stdin.isTTY && process.stdout.isTTY
const hello: Hello = {
  ...{ key, env: process.env as Hello['env'], cwd: process.cwd(), isReadOnly: isReadOnly('.') },
  hasInput: !input.isCharacterDevice() || process.stdin.isTTY === true,
  merges: output.ino === errors.ino && output.dev === errors.dev && output.ino !== 0,
  terminal: isTerminal ? { rows: process.stdout.rows, columns: process.stdout.columns } : undefined,
}
send(up, hello)

for (const signal of SIGNALS) process.on(signal, () => send(up, { signal }))
if (isTerminal) process.stdin.setRawMode(true)
if (hello.hasInput)
  process.stdin
    .on('data', (chunk: Buffer) => pass(process.stdin, up, { stdin: chunk.toString('base64') }))
    .on('end', () => send(up, { endsInput: true }))
    .on('error', () => send(up, { endsInput: true }))

let unwritten = 0
let code: number | undefined
const leaveIfDone = () => unwritten === 0 && code !== undefined && process.exit(code)
const lose = () => code === undefined && fail('stopped while this command ran.')

function print(to: NodeJS.WriteStream, base64: string): void {
  const bytes = Buffer.from(base64, 'base64')
  // The client's terminal adds the carriage returns again.
  const shown = isTerminal ? Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1') : bytes
  unwritten++
  const isBehind = !to.write(shown, (error) => {
    if (error) process.exit(SIGNAL_BASE + SIGPIPE)
    if (--unwritten === 0) down.resume()
    leaveIfDone()
  })
  if (isBehind) down.pause()
}

onFrames<Output>(down, ({ stdout, stderr, end }) => {
  if (stdout) print(process.stdout, stdout)
  if (stderr) print(process.stderr, stderr)
  code ??= end?.code
  leaveIfDone()
})
down.on('error', lose).on('end', lose)
// Not every system reports the end of a named pipe, but all refuse a write that nobody can read.
up.on('error', () => down.isPaused() || setTimeout(lose, HEARTBEAT_MS))
setInterval(() => send(up, {}), HEARTBEAT_MS)
