import type { Duplex } from 'node:stream'
import { adviceOn } from './advice.js'
import { type Swap, withStandIns } from './edge/secrets.js'
import { type End, type Input, type Output, onFrames, pass, type Start, send } from './frames.js'
import type { Launcher } from './ticket.js'

const KEPT_OUTPUT_CHARS = 8000
const MAX_WAITING_CHARS = 1 << 20

/** One launcher for two commands in a row. Input waits for the second, and a signal goes to whichever runs. */
export function inTwoParts(launcher: Launcher) {
  const waiting: Input[] = []
  let waitingChars = 0
  let wasSignalled = false
  const first: Launcher = {
    ...launcher,
    hello: { ...launcher.hello, hasInput: false },
    onInput: (listener) =>
      launcher.onInput((frame) => {
        wasSignalled ||= frame.signal !== undefined
        if (frame.signal) return listener(frame)
        waiting.push(frame)
        waitingChars += JSON.stringify(frame).length
        if (waitingChars > MAX_WAITING_CHARS) launcher.input.pause()
      }),
  }
  const second: Launcher = {
    ...launcher,
    onInput(listener) {
      launcher.onInput(listener)
      for (const frame of waiting.splice(0)) listener(frame)
    },
  }
  return { first, second, wasSignalled: () => wasSignalled }
}

/** Carries one command between its launcher and the supervisor. There is no `end` if either went away first. */
export function relay(
  launcher: Launcher,
  stream: Duplex,
  start: Start,
  hidden: () => readonly Swap[],
): Promise<{ end?: End; advice: string[]; last: string }> {
  return new Promise((resolve) => {
    let last = ''
    const shown = (base64: unknown) => {
      if (typeof base64 !== 'string') return undefined
      const text = withStandIns(Buffer.from(base64, 'base64').toString('latin1'), hidden())
      last = (last + text.slice(-KEPT_OUTPUT_CHARS)).slice(-KEPT_OUTPUT_CHARS)
      return Buffer.from(text, 'latin1').toString('base64')
    }
    onFrames<Output>(stream, ({ stdout, stderr, end }) => {
      if (end)
        resolve({
          end: { ...end, code: Number(end.code) & 0xff },
          advice: end.code ? adviceOn(last) : [],
          last,
        })
      else pass(stream, launcher.output, { stdout: shown(stdout), stderr: shown(stderr) })
    })
    for (const event of ['end', 'close']) stream.once(event, () => resolve({ advice: [], last }))
    // The supervisor kills a command whose stream closes.
    if (launcher.output.destroyed) return void stream.destroy()
    launcher.output.once('close', () => stream.destroy())
    send(stream, start)
    launcher.onInput((frame) => pass(launcher.input, stream, frame))
  })
}
