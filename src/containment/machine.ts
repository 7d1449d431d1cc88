// What a Linux sandbox is told of the machine before each command, since it has its own network and its own /tmp.
import { createReadStream, readFileSync, writeFileSync } from 'node:fs'
import { bytesOf } from './git.js'
import { entryAt, exists, versionOf } from './paths.js'
import { IS_LINUX } from './walls.js'

const LISTENING = /^ *\d+: (?:0+|0100007F|0+1000000|0+FFFF00000100007F):([0-9A-F]{4}) \S+ 0A /gm
const CONNECTED = /: \S+ \S+ 0[^A] /
const ROWS_BYTES = 600
const MAX_PORTS = 200
const NAMED_FILE = /(?<![\w./-])\/tmp\/\w[\w.@+-]*(?![\w./-])/g
const MAX_FILES = 8

/** Listeners come first, and the kernel takes tens of milliseconds over the rest. */
async function listenersIn(table: string): Promise<string> {
  let text = ''
  for await (const chunk of createReadStream(table, { encoding: 'latin1', highWaterMark: ROWS_BYTES })) {
    text += chunk
    if (CONNECTED.test(text.slice(-2 * ROWS_BYTES))) break
  }
  return text
}

/** The ports on which something listens at this machine's loopback address. */
export async function listeningPorts(): Promise<number[]> {
  // An empty table takes the longest, and the kernel's count is quick.
  const isUsed = (six: string) =>
    exists(`/proc/net/tcp${six}`) &&
    !/^TCP6?: inuse 0\b/m.test(readFileSync(`/proc/net/sockstat${six}`, 'latin1'))
  const tables = await Promise.all(
    (IS_LINUX ? ['', '6'] : []).filter(isUsed).map((six) => listenersIn(`/proc/net/tcp${six}`)),
  )
  const rows = tables.flatMap((table) => [...table.matchAll(LISTENING)])
  return [...new Set(rows.map(([, port = '']) => Number.parseInt(port, 16)))].slice(0, MAX_PORTS)
}

/** The client's own tools see the machine's /tmp, so the files there that a command names are copied in and out. */
export class TemporaryFiles {
  readonly #copiedOut = new Map<string, string>()

  constructor(private readonly isKeptOut: (path: string) => boolean) {}

  namedIn(command: string, copiedIn: Map<string, string>): Record<string, string | null> {
    const named = IS_LINUX ? [...new Set(command.match(NAMED_FILE))].slice(0, MAX_FILES) : []
    const textOf = (path: string) => {
      const isNew = copiedIn.get(path) !== versionOf(path) && entryAt(path)?.uid === process.getuid?.()
      copiedIn.set(path, versionOf(path))
      return (isNew && bytesOf(path)?.toString('base64')) || null
    }
    return Object.fromEntries(
      named.filter((path) => !this.isKeptOut(path)).map((path) => [path, textOf(path)]),
    )
  }

  /** No file is overwritten that did not come from the sandbox. */
  takeOut(
    named: Record<string, unknown>,
    copiedIn: Map<string, string>,
    changed: Record<string, string> = {},
  ): void {
    for (const path of Object.keys(named).filter((each) => typeof changed[each] === 'string')) {
      const isOurs = this.#copiedOut.get(path) === versionOf(path)
      if (!isOurs && exists(path)) continue
      writeFileSync(path, changed[path] as string, {
        encoding: 'base64',
        flag: isOurs ? 'w' : 'wx',
        mode: 0o600,
      })
      for (const versions of [copiedIn, this.#copiedOut]) versions.set(path, versionOf(path))
    }
  }
}
