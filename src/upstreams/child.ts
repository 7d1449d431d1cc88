import type { ChildProcessWithoutNullStreams } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import spawn from 'cross-spawn'
import { InterlockError, messageOf } from '../base/errors.js'
import type { UpstreamSpec } from './upstream.js'

export type StdioSpec = Extract<UpstreamSpec, { kind: 'stdio' }>

const IS_WINDOWS = process.platform === 'win32'
const INHERITED = IS_WINDOWS
  ? ['PATH', 'PATHEXT', 'COMSPEC', 'SYSTEMROOT', 'SYSTEMDRIVE', 'WINDIR', 'TEMP', 'TMP']
  : ['PATH']
const FATAL_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
/** The time that a child gets at each step: after its input closes, and after SIGTERM. */
const GRACE_MS = 1000

const runningPids = new Set<number>()

export interface Child {
  process: ChildProcessWithoutNullStreams
  /** Says how the child ended, once its output has been read. */
  ended: Promise<string>
  stop(): void
}

/** Starts the command as the leader of a process group that ends when it does, or when this process does. */
export async function startChild(spec: StdioSpec): Promise<Child> {
  const options = { cwd: spec.cwd, env: environmentOf(spec), detached: !IS_WINDOWS, windowsHide: true }
  const child = spawn(spec.command, spec.args, options) as ChildProcessWithoutNullStreams
  let startFault: string | undefined
  // Windows reports a missing command only after the shell that looked for it has started.
  child.on('error', (error) => {
    startFault = cannotStart(spec, error)
  })
  const { pid } = child
  if (pid === undefined) {
    const [error] = await once(child, 'error')
    throw new InterlockError('unavailable', cannotStart(spec, error))
  }
  track(pid)

  let timer: NodeJS.Timeout | undefined
  child.once('exit', () => {
    clearTimeout(timer)
    // Windows finds descendants through a living parent, and may have given its id away by now.
    if (!IS_WINDOWS) signalGroup(pid, 'SIGKILL')
    untrack(pid)
    // A descendant that left the group could hold the pipes open for ever.
    timer = setTimeout(() => {
      for (const stream of child.stdio) stream?.destroy()
    }, GRACE_MS)
  })
  const ended = new Promise<string>((resolve) => {
    child.once('close', (code, signal) => {
      clearTimeout(timer)
      untrack(pid)
      resolve(startFault ?? `The server's process ended with ${signal ?? `exit code ${code}`}.`)
    })
  })
  const stop = () => {
    if (timer || !runningPids.has(pid)) return
    child.stdin.end()
    timer = setTimeout(() => {
      signalGroup(pid, 'SIGTERM')
      timer = setTimeout(signalGroup, GRACE_MS, pid, 'SIGKILL')
    }, GRACE_MS)
  }
  return { process: child, ended, stop }
}

function cannotStart(spec: StdioSpec, error: unknown): string {
  // The system gives one code for a missing program and a missing folder.
  const missing = existsSync(spec.cwd)
    ? 'there is no such program on its PATH or at that path'
    : 'there is no such folder'
  const cause = (error as NodeJS.ErrnoException).code === 'ENOENT' ? missing : messageOf(error)
  return `The command "${spec.command}" could not be started in ${spec.cwd}: ${cause}.`
}

function environmentOf(spec: StdioSpec): NodeJS.ProcessEnv {
  const configured = Object.keys(spec.env).map((name) => (IS_WINDOWS ? name.toUpperCase() : name))
  const inherited = INHERITED.filter((name) => !configured.includes(name))
  return { ...Object.fromEntries(inherited.map((name) => [name, process.env[name]])), ...spec.env }
}

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    if (IS_WINDOWS) spawn.sync('taskkill', ['/pid', String(pid), '/t', '/f'], { windowsHide: true })
    else process.kill(-pid, signal)
  } catch {
    // The group is already empty.
  }
}

function track(pid: number): void {
  if (runningPids.add(pid).size > 1) return
  process.on('exit', killAll)
  for (const signal of FATAL_SIGNALS) process.prependListener(signal, dieOf)
}

function untrack(pid: number): void {
  if (!runningPids.delete(pid) || runningPids.size > 0) return
  process.off('exit', killAll)
  for (const signal of FATAL_SIGNALS) process.off(signal, dieOf)
}

function killAll(): void {
  for (const pid of runningPids) {
    signalGroup(pid, 'SIGKILL')
    untrack(pid)
  }
}

/** A signal that nobody else handles ends this process without an `exit` event. */
function dieOf(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return
  killAll()
  process.kill(process.pid, IS_WINDOWS ? 'SIGTERM' : signal)
}
