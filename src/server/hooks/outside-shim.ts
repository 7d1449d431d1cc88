// Runs inside a sandbox in the place of a program such as `gh` or `docker`, as `outside-shim NAME ARGS…`. It hands
// its exact arguments to the server, and relays what the real program prints. Nothing here is trusted.
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { askEdge } from '../../containment/inside/edge.js'
import type { Frame, Order } from './outside.js'

const CANNOT_RUN = 126
const TAKES_FILE = /^(?:-F|--(?:body-file|notes-file|input))$/

function fail(error: Error): never {
  process.stderr.write(`Interlock could not run ${process.argv[2]} outside the sandbox. ${error.message}\n`)
  process.exit(CANNOT_RUN)
}

/** The file that gh is to send is read here, where /tmp is the conversation's own and secrets are stand-ins. */
function withFileRead(given: string[]): Pick<Order, 'words' | 'input'> {
  const words = given.flatMap(
    (word) => /^(--(?:body-file|notes-file|input))=(.*)$/s.exec(word)?.slice(1) ?? word,
  )
  const isField = (at: number) => words[1] === 'api' && /^(?:-F|--field)$/.test(words[at - 1] ?? '')
  const at = words.findIndex((word, index) =>
    isField(index) ? /^[^=]*=@/.test(word) : TAKES_FILE.test(words[index - 1] ?? ''),
  )
  const named = words[at]
  if (words[0] !== 'gh' || named === undefined) return { words: given }
  const start = isField(at) ? named.indexOf('=@') + 2 : 0
  const file = named.slice(start)
  return {
    words: words.with(at, `${named.slice(0, start)}-`),
    input: readFileSync(file === '-' ? 0 : file, 'utf8'),
  }
}

process.on('uncaughtException', fail)
const order: Order = { ...withFileRead(process.argv.slice(2)), cwd: process.cwd(), variables: process.env }
const request = askEdge('run').on('error', fail)
request.write(`${JSON.stringify(order)}\n`)
if (order.input === undefined) process.stdin.pipe(request)
else request.end()

process.exitCode = CANNOT_RUN
request.on('response', async (response) => {
  for await (const line of createInterface({ input: response })) {
    const { stdout, stderr, code }: Frame = line.startsWith('{') ? JSON.parse(line) : fail(new Error(line))
    const [stream, bytes] = stdout === undefined ? [process.stderr, stderr] : [process.stdout, stdout]
    if (bytes) await new Promise((written) => stream.write(Buffer.from(bytes, 'base64'), written))
    if (code !== undefined) process.exitCode = code
  }
  process.exit()
})
