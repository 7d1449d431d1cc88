import type { Duplex } from 'node:stream'
import { adviceOn } from './advice.js'
import { type Swap, withStandIns } from './edge/secrets.js'
import { type End, type Output, onFrames, pass, type Start, send } from './frames.js'
import type { Launcher } from './ticket.js'

const KEPT_OUTPUT_CHARS = 8000

/** Carries one command between its launcher and the supervisor. There is no `end` if either went away first. */
export function relay(
  launcher: Launcher,
  stream: Duplex,
  start: Start,
  hidden: readonly Swap[],
): Promise<{ end?: End; advice: string[]; last: string }> {
  return new Promise((resolve) => {
    let last = ''
    const shown = (base64: unknown) => {
      if (typeof base64 !== 'string') return undefined
      const text = withStandIns(Buffer.from(base64, 'base64').toString('latin1'), hidden)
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
