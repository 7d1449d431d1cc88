import { spawn } from 'node:child_process'
import { closeSync, constants, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { constants as system } from 'node:os'
import type { Writable } from 'node:stream'
import type { Fifos } from '../fifos.js'
import { type End, type Input, type Start, send } from '../frames.js'
import { entryAt, versionOf } from '../paths.js'
import { quoted } from '../programs.js'

const CANNOT_RUN = 126
const SIGNAL_BASE = 128
/** A job in the background keeps the pipes open, so their end cannot be waited for. */
const DRAIN_MS = 20
const MAX_FILE_BYTES = 8 << 20
const { O_RDONLY, O_WRONLY, O_RDWR, O_NONBLOCK } = constants

/** Real pipes. Node's own are sockets, on which `echo > /dev/stderr` fails. */
function pipeFor(fifos: Fifos, childEnd: number): { fd: number; socket: Socket } {
  const path = fifos.take()
  const both = openSync(path, O_RDWR)
  const fd = openSync(path, childEnd)
  const isOutput = childEnd === O_WRONLY
  const own = openSync(path, (isOutput ? O_RDONLY : O_WRONLY) | O_NONBLOCK)
  closeSync(both)
  rmSync(path)
  return {
    fd,
    socket: new Socket({ fd: own, readable: isOutput, writable: !isOutput }).on('error', () => {}),
  }
}

function wordsFor({ shell, terminal }: Start, cwdFile: string): string[] {
  const script = `eval "unset INTERLOCK_COMMAND; $INTERLOCK_COMMAND"; set -- $?; { pwd -P >| ${quoted(cwdFile)}; } 2>&-; exit $1`
  if (!terminal) return [shell, '-c', script]
  const line = `stty rows ${terminal.rows} cols ${terminal.columns}; exec ${quoted(shell)} -c ${quoted(script)}`
  return process.platform === 'linux'
    ? ['script', '-qec', line, '/dev/null']
    : ['script', '-q', '/dev/null', '/bin/sh', '-c', line]
}

function takeText(file: string): string | undefined {
  const text = entryAt(file)?.isFile() ? readFileSync(file, 'utf8').replace(/\n$/, '') : undefined
  rmSync(file, { force: true })
  return text
}

/** Puts the files in place, and returns what tells which of them have changed since. */
function receive(files: Start['files']): () => End['files'] {
  for (const [path, text] of Object.entries(files)) if (text !== null) writeFileSync(path, text, 'base64')
  const before = Object.keys(files).map((path) => [path, versionOf(path)] as const)
  const fits = (path: string) => entryAt(path)?.isFile() && (entryAt(path)?.size ?? 0) <= MAX_FILE_BYTES
  return () =>
    Object.fromEntries(
      before
        .filter(([path, version]) => versionOf(path) !== version && fits(path))
        .map(([path]) => [path, readFileSync(path, 'base64')]),
    )
}

export interface Job {
  /** Its process group. */
  group: number | undefined
  take(input: Input): void
  /** What it leaves in the background goes on, and that output is dropped. */
  ended: Promise<End>
}

/** Runs one command in a session of its own, and sends its output as frames. */
export function startJob(start: Start, fifos: Fifos, frames: Writable): Job {
  const changedFiles = receive(start.files)
  const stdin = start.hasInput ? pipeFor(fifos, O_RDONLY) : undefined
  const stdout = pipeFor(fifos, O_WRONLY)
  const stderr = start.merges ? stdout : pipeFor(fifos, O_WRONLY)
  const cwdFile = `${process.env.INTERLOCK_PIPES}/cwd-${process.hrtime.bigint()}`
  const [program = '', ...args] = wordsFor(start, cwdFile)
  const child = spawn(program, args, {
    ...{ cwd: start.cwd, detached: true, stdio: [stdin?.fd ?? 'ignore', stdout.fd, stderr.fd] },
    env: { ...start.env, INTERLOCK_COMMAND: start.command },
  })
  for (const pipe of new Set([stdin, stdout, stderr])) if (pipe) closeSync(pipe.fd)

  let hasExited = false
  const outputs = [...new Set([stdout, stderr])].map(({ socket }, at) =>
    socket.on('data', (chunk) => {
      const isBehind = !send(frames, { [at === 0 ? 'stdout' : 'stderr']: chunk.toString('base64') })
      if (isBehind && !hasExited) socket.pause()
    }),
  )
  const resume = () => outputs.map((socket) => socket.resume())
  frames.on('drain', resume)
  const closed = Promise.all(outputs.map((socket) => new Promise((done) => socket.once('close', done))))

  const exited = new Promise<number>((resolve) => {
    child.on('exit', (code, signal) =>
      resolve(code ?? SIGNAL_BASE + system.signals[signal as NodeJS.Signals]),
    )
    child.on('error', ({ message }) => {
      const words = `Interlock could not start ${program} in ${start.cwd} within the sandbox (${message}).\n`
      send(frames, { stderr: Buffer.from(words).toString('base64') })
      resolve(CANNOT_RUN)
    })
  })
  const ended = exited.then(async (code) => {
    hasExited = true
    resume()
    await Promise.race([closed, new Promise((done) => setTimeout(() => setImmediate(done), DRAIN_MS))])
    for (const socket of outputs) socket.removeAllListeners('data').resume()
    stdin?.socket.destroy()
    return { code, cwd: takeText(cwdFile), files: changedFiles() }
  })
  return {
    group: child.pid,
    ended,
    take(input) {
      if (input.stdin) stdin?.socket.write(input.stdin, 'base64')
      if (input.endsInput) stdin?.socket.end()
      if (input.signal && child.pid && !hasExited) signalGroup(child.pid, input.signal)
    },
  }
}

/** False when no process of the group is left. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal)
  } catch {
    return false
  }
}
