// Runs inside a sandbox in the place of a program such as `gh` or `docker`, as `outside-shim NAME ARGS…`. It hands
// its exact arguments to the server, and relays what the real program prints. Nothing here is trusted.
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { askEdge } from '../../containment/inside/edge.js'
import { fileSentBy } from '../../contracts/shell/gh-file.js'
import type { Frame, Order } from './outside.js'

const CANNOT_RUN = 126

function fail(error: Error): never {
  process.stderr.write(`Interlock could not run ${process.argv[2]} outside the sandbox. ${error.message}\n`)
  process.exit(CANNOT_RUN)
}

process.on('uncaughtException', fail)
const given = process.argv.slice(2)
// The file is read here, where /tmp is the conversation's own and secrets are stand-ins.
const { file, words = given } = fileSentBy(given) ?? {}
const input = file === undefined ? undefined : readFileSync(file === '-' ? 0 : file, 'utf8')
const order: Order = { words, input, cwd: process.cwd(), variables: process.env }
const request = askEdge('run').on('error', fail)
request.write(`${JSON.stringify(order)}\n`)

process.exitCode = CANNOT_RUN
request.on('response', async (response) => {
  for await (const line of createInterface({ input: response })) {
    const { wantsInput, stdout, stderr, code }: Frame = line.startsWith('{')
      ? JSON.parse(line)
      : fail(new Error(line))
    // Input that was sent sooner could meet a connection closed by a refusal, and the relay would then drop that refusal.
    if (wantsInput) process.stdin.pipe(request)
    const [stream, bytes] = stdout === undefined ? [process.stderr, stderr] : [process.stdout, stdout]
    if (bytes) await new Promise((written) => stream.write(Buffer.from(bytes, 'base64'), written))
    if (code !== undefined) process.exit(code)
  }
  process.exit()
})
