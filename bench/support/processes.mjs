// The processes and folders of one part, all of which end with it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

const START_DEADLINE_MS = 60_000
const CLOCK_TICK_US = 10_000
const children = []
const folders = []

export const inBench = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url))

/** A value that is not text is written as JSON. */
export function temporaryFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'interlock-bench-'))
  folders.push(folder)
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content))
  return folder
}

export function start(program, args, cwd) {
  const child = spawn(program, args, { cwd, stdio: ['pipe', 'pipe', 'inherit'] })
  children.push(child)
  return child
}

/** Starts a Node program that prints `{ url }` once it listens. */
export async function startServer(args, cwd) {
  const child = start(process.execPath, args, cwd)
  for await (const line of createInterface(child.stdout)) return { child, url: JSON.parse(line).url }
  throw new Error(`It did not start: node ${args.join(' ')}`)
}

/** Starts a program that must be told its port, and says nothing when it listens. */
export async function startOnPort(program, argsFor, healthPath) {
  const placeholder = createServer().listen(0, '127.0.0.1')
  await once(placeholder, 'listening')
  const { port } = placeholder.address()
  await once(placeholder.close(), 'close')

  const child = start(program, argsFor(port))
  const url = `http://127.0.0.1:${port}`
  const deadlineMs = performance.now() + START_DEADLINE_MS
  while (isRunning(child) && performance.now() < deadlineMs) {
    const response = await fetch(url + healthPath).catch(() => undefined)
    if (response?.ok) return { child, url }
    await sleep(50)
  }
  throw new Error(`It did not start: ${program} ${argsFor(port).join(' ')}`)
}

const isRunning = (child) => child.exitCode === null && child.signalCode === null

export async function stop(child) {
  if (!isRunning(child)) return
  child.kill()
  await once(child, 'exit')
}

/** Gently, so that each can write its profile. */
export async function stopAll() {
  for (const child of children.toReversed()) await stop(child)
}

process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL')
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
})

export const whyNoUsage = existsSync('/proc/self/stat') ? undefined : 'this system has no /proc'

/** Of all its threads, and none of its children. */
export function cpuUs({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ')
  const [userTicks, systemTicks] = fields.slice(11, 13).map(Number)
  return (userTicks + systemTicks) * CLOCK_TICK_US
}

export function residentMb({ pid }) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8')
  const megabytes = (field) => (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1]) * 1024) / 1e6
  return { now: megabytes('VmRSS'), peak: megabytes('VmHWM') }
}
