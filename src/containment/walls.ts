// The only file that asks sandbox-runtime for a sandbox. It uses the library's wrapper for each system, and not its
// manager, which is one global object with one network policy and puts placeholder files in the working folder.
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process'
import { entryAt, exists, isWithin } from './paths.js'
import { programPath, quoted } from './programs.js'

export const IS_LINUX = process.platform === 'linux'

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
  edge?: { opening: Opening; password?: string; trustBundle: string }
  /** A second way out, for `interlock run`. */
  gateway?: Opening
}

/** Where the library's second relay listens inside a Linux sandbox. */
const SECOND_RELAY_PORT = 1080

export const portInside = (gateway: Opening) => (typeof gateway === 'number' ? gateway : SECOND_RELAY_PORT)

/** The library puts exceptions back with the read-only ones on top. Hiding a folder makes it put that one back last. */
const buriedIn = ({ writable, readable }: Walls) =>
  writable.filter(
    (path) => entryAt(path)?.isDirectory() && readable.some((each) => each !== path && isWithin(path, each)),
  )

async function wrap(walls: Walls, command: string): Promise<{ line: string; release(): void }> {
  const { writable, frozen, hidden, readable, standIns, edge, gateway } = walls
  const common = {
    ...{ command, binShell: '/bin/sh', needsNetworkRestriction: true, allowGitConfig: true },
    ...{ caCertPath: edge?.trustBundle, proxyAuthToken: edge?.password, maskedFileBinds: standIns },
    readConfig: {
      denyOnly: [],
      literalDenyOnly: IS_LINUX ? [...hidden, ...buriedIn(walls)] : hidden,
      literalAllowWithinDeny: readable,
    },
    writeConfig: {
      allowOnly: IS_LINUX ? [] : ['/dev/stdout', '/dev/stderr', '/dev/null', '/dev/tty', '/dev/fd'],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      // The library would leave a placeholder for a path that does not exist.
      literalDenyWithinAllow: frozen.filter(exists),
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
  if (!library.getLinuxDependencyStatus().hasSeccompApply)
    throw new Error(`There is no filter of system calls for the processor ${process.arch}.`)
  const line = await library.wrapCommandWithSandboxLinux({
    ...common,
    ...{ bwrapPath: programPath('bwrap'), socatPath: programPath('socat') },
    ...{ httpSocketPath: edge?.opening as string, socksSocketPath: (gateway ?? edge?.opening) as string },
  })
  return { line, release: () => library.cleanupBwrapMountPoints() }
}

/** Starts a program within the walls. It has this environment, and the library's variables for the edge. */
export async function startWithin(
  walls: Walls,
  words: string[],
  options: { stdio: StdioOptions; env?: Record<string, string> },
): Promise<ChildProcess> {
  const { line, release } = await wrap(walls, `exec ${words.map(quoted).join(' ')}`)
  const env = { PATH: '/usr/bin:/bin', ...options.env }
  // Detached, it outlives a terminal's Ctrl-C.
  const child = spawn('/bin/sh', ['-c', `exec ${line}`], { ...options, env, cwd: '/', detached: true })
  return child.once('close', release)
}
