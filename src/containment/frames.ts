// What passes between the launcher, the server and the supervisor: one JSON value a line, with bytes as base64.
import type { Readable, Writable } from 'node:stream'

const MAX_FRAME_CHARS = 32 << 20

/** An agent's `pkill node` must miss the supervisor. */
export const SUPERVISOR_TITLE = 'interlock'

/** The client's side of a command. */
export interface Surroundings {
  env: Record<string, string>
  cwd: string
  hasInput: boolean
  /** Whether output and errors go to one place, and so must keep their order. */
  merges: boolean
  terminal?: { rows: number; columns: number }
}

export interface Hello extends Surroundings {
  key: string
  /** Whether the client's own sandbox forbids writing the working folder. */
  isReadOnly: boolean
}

export interface Start extends Surroundings {
  shell: string
  command: string
  /** The machine's loopback ports, which lead to the edge. */
  ports: number[]
  /** Files of the private /tmp that the command names, with the text of those that come from outside. */
  files: Record<string, string | null>
}

export interface End {
  code: number
  cwd?: string
  /** Those of the named files that the command changed. */
  files?: Record<string, string>
  /** What it made in the home folder, where only the sandbox has it. */
  strays?: string[]
  /** Whether the private /tmp holds more than the named files. */
  usesTmp?: boolean
}

export type Input = { stdin?: string; endsInput?: true; signal?: NodeJS.Signals }
export type Output = { stdout?: string; stderr?: string; end?: End }

export const send = (to: Writable, frame: Hello | Start | Input | Output) =>
  to.writable && to.write(`${JSON.stringify(frame)}\n`)

/** Sends the frame, and pauses its source while the other side is behind. */
export function pass(from: Readable, to: Writable, frame: Input | Output): void {
  if (send(to, frame) || from.isPaused() || !to.writable) return
  const resume = () => {
    to.off('drain', resume).off('close', resume)
    from.resume()
  }
  from.pause()
  to.on('drain', resume).on('close', resume)
}

/** A frame that is malformed or too long, or that makes the listener throw, destroys the stream. */
export function onFrames<Frame>(from: Readable, listener: (frame: Frame) => void): void {
  let rest = ''
  from.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() as string
    try {
      if (rest.length > MAX_FRAME_CHARS) throw new Error('A frame is too long.')
      for (const line of lines) listener(JSON.parse(line))
    } catch (error) {
      from.destroy(error as Error)
    }
  })
}
