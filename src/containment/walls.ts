// The only file that asks sandbox-runtime for a sandbox. It uses the library's wrapper for each system, and not its
// manager, which is one global object with one network policy and puts placeholder files in the working folder.
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process'
import { dirname } from 'node:path'
import { pathsIn, sureEntryAt } from './listing.js'
import { entryAt, isFolder, isLink, isWithin, isWithinAny } from './paths.js'
import { programPath, quoted } from './programs.js'

export const IS_LINUX = process.platform === 'linux'

const SERVER_PATH = process.env.PATH ?? ''

/** A Unix socket on Linux, and a loopback port on macOS. */
export type Opening = string | number

/** What a contained program has. All paths are real, and whatever is not listed can be read and not written. */
export interface Walls {
  writable: string[]
  /** Read-only, even within what is writable. */
  frozen: string[]
  /** On Linux, a hidden folder is an empty one that lasts as long as the sandbox. */
  hidden: string[]
  /** Exceptions within what is hidden. */
  readable: string[]
  /** Files that show another's text. macOS cannot do that, and hides them. */
  standIns: { realPath: string; fakePath: string }[]
  edge?: { opening: Opening; password?: string; trustBundle?: string }
  /** A second way out, for `interlock run`. */
  gateway?: Opening
}

/** Where the library's two relays listen inside a Linux sandbox. */
export const EDGE_PORT = 3128
const SECOND_RELAY_PORT = 1080

export const portInside = (gateway: Opening) => (typeof gateway === 'number' ? gateway : SECOND_RELAY_PORT)

/**
 * Within a hidden folder the library puts the read-only exceptions on top of the writable ones. Hiding a buried folder
 * too makes it put that one back last. For a buried file, its folder is hidden and the rest of that is put back.
 */
function unburied(walls: Walls): Walls {
  const buried = (readable: string[]) =>
    walls.writable.filter((path) => readable.some((each) => each !== path && isWithin(path, each)))
  const around = buried(walls.readable).flatMap((path) => (isFolder(path) ? [] : dirname(path)))
  const isPlain = (path: string) =>
    !walls.writable.includes(path) && !isHiddenBy(walls, path) && !isLink(path)
  const readable = [
    ...walls.readable.filter((path) => !around.includes(path)),
    ...around.flatMap(pathsIn).filter(isPlain),
  ]
  return { ...walls, readable, hidden: [...walls.hidden, ...around, ...buried(readable).filter(isFolder)] }
}

async function wrap(walls: Walls, command: string): Promise<{ line: string; release(): void }> {
  const { writable, frozen, hidden, readable, standIns, edge, gateway } = IS_LINUX ? unburied(walls) : walls
  const common = {
    ...{ command, binShell: '/bin/sh', needsNetworkRestriction: true, allowGitConfig: true },
    ...{ caCertPath: edge?.trustBundle, proxyAuthToken: edge?.password, maskedFileBinds: standIns },
    readConfig: {
      denyOnly: [],
      literalDenyOnly: hidden,
      literalAllowWithinDeny: readable,
    },
    writeConfig: {
      allowOnly: IS_LINUX ? [] : ['/dev/stdout', '/dev/stderr', '/dev/null', '/dev/tty', '/dev/fd'],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      // The library would leave a placeholder for a path that does not exist.
      literalDenyWithinAllow: frozen.filter(sureEntryAt),
      // This leaves out the library's own list of start-up files. What is writable stays as listed.
      allowByDefault: true as const,
    },
  }
  if (!IS_LINUX) {
    const library = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js')
    const line = library.wrapCommandWithSandboxMacOS({
      ...common,
      ...{ httpProxyPort: edge?.opening as number, allowLocalBinding: true, allowPty: true },
      allowUnixSockets: writable,
      allowMachLookup: ['com.apple.FSEvents'],
    })
    return { line, release() {} }
  }
  const library = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js')
  // Without its filter the library only warns, and leaves every Unix socket of the machine in reach.
  const { getApplySeccompBinaryPath } = await import(
    '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js'
  )
  const filter = getApplySeccompBinaryPath()
  if (!filter) throw new Error(`There is no filter of system calls for the processor ${process.arch}.`)
  const line = await library.wrapCommandWithSandboxLinux({
    ...common,
    readConfig: { ...common.readConfig, literalAllowWithinDeny: [...readable, filter] },
    ...{ bwrapPath: programPath('bwrap', SERVER_PATH), socatPath: programPath('socat', SERVER_PATH) },
    ...{ httpSocketPath: edge?.opening as string, socksSocketPath: (gateway ?? edge?.opening) as string },
  })
  return { line, release: () => library.cleanupBwrapMountPoints() }
}

/** Whether a real path is in a hidden folder, and in nothing that is put back there. */
export function isHiddenBy(
  { hidden, readable, writable }: Pick<Walls, 'hidden' | 'readable' | 'writable'>,
  path: string,
): boolean {
  const depthIn = (folders: string[]) =>
    Math.max(0, ...folders.map((each) => (isWithin(path, each) ? each.length : 0)))
  return depthIn(hidden) > Math.max(depthIn(readable), depthIn(writable))
}

export const WATCH_MS = 100

export const coveredBy = ({ frozen, hidden, standIns }: Walls) => [
  ...frozen,
  ...standIns.map(({ realPath }) => realPath),
  ...hidden,
]

/** Tells which covered files have been replaced from outside since now, whereupon Linux drops the mounts over them. */
export function watchOver({ frozen, standIns, hidden, readable, writable }: Walls): () => string[] {
  // What is in a hidden folder stays hidden whatever becomes of it.
  const isInSight = (path: string) =>
    isWithinAny(path, [...readable, ...writable]) ||
    !hidden.some((each) => each !== path && isWithin(path, each))
  const covered = IS_LINUX
    ? [...frozen, ...[...standIns.map(({ realPath }) => realPath), ...hidden].filter(isInSight)]
    : []
  const identities = covered.map(identityOf)
  return () => covered.filter((path, at) => identityOf(path) !== identities[at])
}

/** A file that is removed and made again, as git does it, usually gets its old inode number back. */
function identityOf(path: string): string | undefined {
  const entry = entryAt(path)
  return entry && `${entry.ino} ${entry.birthtimeMs}`
}

/** Starts a program within the walls. It has this environment, and the library's variables for the edge. */
export async function startWithin(
  walls: Walls,
  words: string[],
  options: { stdio: StdioOptions; env?: Record<string, string> },
): Promise<ChildProcess> {
  // The library runs `which`, and a contained command may have put one in `.venv/bin`.
  process.env.PATH = `/usr/bin:/bin:${SERVER_PATH}`
  const { line, release } = await wrap(walls, `exec ${words.map(quoted).join(' ')}`).finally(() => {
    process.env.PATH = SERVER_PATH
  })
  const env = { PATH: '/usr/bin:/bin', ...options.env }
  // Detached, it outlives a terminal's Ctrl-C.
  const child = spawn('/bin/sh', ['-c', `exec ${line}`], { ...options, env, cwd: '/', detached: true })
  return child.once('close', release)
}
