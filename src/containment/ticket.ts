import { randomBytes } from 'node:crypto'
import {
  accessSync,
  constants,
  mkdirSync,
  mkdtempSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs'
import { Socket } from 'node:net'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../base/errors.js'
import type { Fifos } from './fifos.js'
import { type Hello, type Input, onFrames, send } from './frames.js'
import { entryAt } from './paths.js'
import { quoted } from './programs.js'

const LAUNCHER = fileURLToPath(new URL('launcher.js', import.meta.url))
const LAUNCHING = `${quoted(process.execPath)} ${quoted(LAUNCHER)} `
const LAUNCHED = /^(\S+) \w+ '(.*)'(?: && cd -P \1\.cwd)?$/s
const HEARTBEAT_MS = 1000
/** The launcher stands in for the shell until the client has read where the command ended. */
const FOLDER_KEPT_MS = 60_000

/** Where all of this user's servers keep what their sandboxes need. Clients' own sandboxes let a command write under /tmp. */
export const ticketsFolder = () => `${realpathSync('/tmp')}/interlock-${process.getuid?.()}`

/** Where the launchers' pipes are. On Linux, Gemini CLI's own sandbox hides /tmp, and a pipe needs no writable folder. */
export function pipesFolder(): string {
  try {
    accessSync('/var/tmp', constants.W_OK)
    return process.platform === 'linux'
      ? `${realpathSync('/var/tmp')}/interlock-${process.getuid?.()}`
      : ticketsFolder()
  } catch {
    return ticketsFolder()
  }
}

/** No sandbox sees more of these than its own part. */
export const privateFolders = () => [...new Set([ticketsFolder(), pipesFolder()])]

/** A folder that no other sandbox sees. /tmp is everyone's, so the folder above must prove to be this user's alone. */
export function makePrivateFolder(above = ticketsFolder()): string {
  mkdirSync(above, { recursive: true, mode: 0o700 })
  const entry = entryAt(above)
  if (!entry?.isDirectory() || entry.uid !== process.getuid?.() || entry.mode & 0o077)
    throw new InterlockError('unavailable', `${above} is not this user's alone. Remove it.`)
  return mkdtempSync(`${above}/`)
}

/** The agent's own command, given the one that a ticket put in its place. Any other text is returned as it is. */
export function originalOf(text: string): string {
  const original = text.startsWith(LAUNCHING) ? LAUNCHED.exec(text.slice(LAUNCHING.length))?.[2] : undefined
  return original?.replaceAll(String.raw`'\''`, "'") ?? text
}

/** The launcher, once it has shown its key. */
export interface Launcher {
  hello: Hello
  input: Socket
  output: Socket
  onInput(listener: (frame: Input) => void): void
  /** Where the client's shell is to be afterwards. */
  moveTo(folder: string): void
}

/** Leave to start one command, once. */
export class Ticket {
  /** What the client is to run. The agent's text is there for the person to read, and the launcher ignores it. */
  readonly command: string
  readonly #path: string
  readonly #input: Socket
  #isUsed = false

  constructor(
    fifos: Fifos,
    { command, keepsFolder }: { command: string; keepsFolder?: boolean },
    onLaunch: (launcher: Launcher) => void,
  ) {
    const key = randomBytes(12).toString('hex')
    const path = fifos.take()
    this.#path = path
    renameSync(path, `${path}.up`)
    renameSync(fifos.take(), `${path}.down`)
    this.command = `${LAUNCHING}${path} ${key} ${quoted(command)}${keepsFolder ? ` && cd -P ${path}.cwd` : ''}`
    const fd = openSync(`${path}.up`, constants.O_RDONLY | constants.O_NONBLOCK)
    this.#input = new Socket({ fd, writable: false }).on('error', () => {}).unref()
    this.#input.once('close', () => this.#unlink())

    const early: Input[] = []
    let listener = (frame: Input): unknown => early.push(frame)
    onFrames<Hello & Input>(this.#input, (frame) => {
      if (this.#isUsed) return void listener(frame)
      if (frame.key !== key) throw new Error('The key is wrong.')
      this.#isUsed = true
      this.#input.pause()
      const onInput = (next: (frame: Input) => void) => {
        listener = next
        this.#input.resume()
        for (const each of early.splice(0)) next(each)
      }
      const moveTo = (folder: string) => {
        if (!keepsFolder) return
        symlinkSync(folder, `${path}.cwd`)
        setTimeout(() => rmSync(`${path}.cwd`, { force: true }), FOLDER_KEPT_MS).unref()
      }
      onLaunch({ hello: frame, input: this.#input, output: this.#openOutput(), onInput, moveTo })
    })
  }

  /** Does nothing to a command that has started. */
  revoke(): void {
    if (!this.#isUsed) this.#input.destroy()
    this.#unlink()
  }

  #openOutput(): Socket {
    const fd = openSync(`${this.#path}.down`, constants.O_WRONLY | constants.O_NONBLOCK)
    this.#unlink()
    const output = new Socket({ fd, readable: false }).on('error', () => {})
    const heartbeat = setInterval(() => send(output, {}), HEARTBEAT_MS).unref()
    this.#input.once('close', () => output.destroy())
    return output.once('close', () => {
      clearInterval(heartbeat)
      this.#input.destroy()
    })
  }

  #unlink(): void {
    for (const end of ['up', 'down']) rmSync(`${this.#path}.${end}`, { force: true })
  }
}
