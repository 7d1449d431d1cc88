import { existsSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import type { Cancellation } from '../../base/cancellation.js'
import { formatDuration } from '../../base/duration.js'
import { answered, textBlock } from '../answered.js'
import type { Child } from '../child.js'
import type { Redact } from '../redact.js'
import type { UpstreamOutcome } from '../upstream.js'
import type { Command } from './spec.js'

/** On Windows anything but an existing .exe is started by cmd.exe, which would read the arguments. */
export function windowsProgram(program: string, searchPath: string): string {
  const name = /\.exe$/i.test(program) ? program : `${program}.exe`
  const places = isAbsolute(name) ? [name] : searchPath.split(delimiter).map((folder) => join(folder, name))
  const found = places.find((place) => isAbsolute(place) && existsSync(place))
  if (found) return found
  throw new Error(`There is no ${name}. A script needs a shell, so name its interpreter as the program.`)
}

/** Feeds a started command and waits for its end. One that had to be ended may have done any part of its work. */
export async function outcomeOf(
  child: Child,
  { timeoutMs, maxOutputBytes }: Command,
  { input, cancellation, redact }: { input: string; cancellation: Cancellation; redact: Redact },
): Promise<UpstreamOutcome> {
  let interruption: string | undefined
  const interrupt = (reason: string) => {
    interruption ??= reason
    child.process.kill()
    child.stop()
  }
  let outputBytes = 0
  const collect = (stream: NodeJS.ReadableStream) => {
    const chunks: Buffer[] = []
    stream.on('data', (chunk: Buffer) => {
      outputBytes += chunk.length
      if (outputBytes <= maxOutputBytes) chunks.push(chunk)
      else interrupt(`The command wrote more than the limit of ${maxOutputBytes} bytes.`)
    })
    return () => redact(Buffer.concat(chunks).toString())
  }
  const [stdout, stderr] = [collect(child.process.stdout), collect(child.process.stderr)]
  // A command need not read its input.
  child.process.stdin.on('error', () => {}).end(input)
  const timer = setTimeout(
    interrupt,
    timeoutMs,
    `The command did not end within ${formatDuration(timeoutMs)}.`,
  )
  const stopListening = cancellation.onCancel(interrupt)
  if (cancellation.reason !== undefined) interrupt(cancellation.reason)
  await child.ended
  clearTimeout(timer)
  stopListening()

  const { exitCode, signalCode } = child.process
  if (interruption !== undefined || exitCode === null)
    return { status: 'unknown', reason: interruption ?? `The command was ended by ${signalCode}.` }
  const remarks = [stderr(), exitCode === 0 ? '' : `Exit code ${exitCode}.`].filter(Boolean)
  return answered({ content: [stdout(), ...remarks].map(textBlock), isError: exitCode !== 0 })
}
