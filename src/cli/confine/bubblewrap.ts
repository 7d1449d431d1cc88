import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, rmSync, unwatchFile, watchFile } from 'node:fs'
import type { Server, Socket } from 'node:net'
import { constants, homedir, tmpdir } from 'node:os'
import { basename, delimiter, dirname, isAbsolute, join, normalize } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../../base/errors.js'
import type { Mounts } from './mounts.js'

const INSIDE = '/run/interlock'
const GATEWAY_PORT = 7411
const PROXY_PORT = 7412
const MAX_CONNECTIONS = 512
const WATCH_INTERVAL_MS = 100
const SIGNAL_BASE = 128
const PASSED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGWINCH'] as const
const ISOLATION = [
  '--unshare-all',
  '--unshare-user',
  '--new-session',
  '--die-with-parent',
  '--cap-drop',
  'ALL',
]

const refused = (reason: string) =>
  new InterlockError('refused', `Interlock cannot confine a program here, so it ran nothing. ${reason}`)

/** The path of bubblewrap, once it has shown that it can make the namespaces. */
export function findBubblewrap(): string {
  if (process.platform !== 'linux') throw refused('The sandbox needs Linux.')
  const bubblewrap = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'bwrap'))
    .find((path) => isAbsolute(path) && existsSync(path))
  if (!bubblewrap) throw refused('There is no "bwrap" on the PATH. Install the package bubblewrap.')
  const trial = [...ISOLATION, '--ro-bind', '/', '/', '--proc', '/proc', bubblewrap, '--version']
  const { status, stderr, error } = spawnSync(bubblewrap, trial, { encoding: 'utf8', env: {} })
  if (status === 0) return bubblewrap
  throw refused(`Bubblewrap could not make its namespaces: ${error?.message ?? stderr.trim()}`)
}

export interface Confinement {
  bubblewrap: string
  mounts: Mounts
  gateway: Server
  proxy: Server
  token: string
  env: Record<string, string>
}

/** Runs the command to its end, and returns its exit code. */
export async function runConfined(confinement: Confinement, command: string[]): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), 'interlock-run-'))
  const servers = [
    { server: confinement.gateway, port: GATEWAY_PORT, name: 'gateway' },
    { server: confinement.proxy, port: PROXY_PORT, name: 'proxy' },
  ]
  try {
    for (const { server, name } of servers) {
      server.maxConnections = MAX_CONNECTIONS
      await once(server.listen(join(folder, name)), 'listening')
    }
    const own = [
      [process.execPath, 'bin/node'],
      ...librariesBesideNode().map((path) => [path, `lib/${basename(path)}`]),
      [fileURLToPath(new URL('inside.js', import.meta.url)), 'inside.mjs'],
      ...servers.map(({ name }) => [join(folder, name), name]),
    ] as [string, string][]
    const sockets = Object.fromEntries(servers.map(({ port, name }) => [port, `${INSIDE}/${name}`]))
    return await supervise(confinement, [
      ...[...ISOLATION, ...confinement.mounts.options],
      ...own.flatMap(([path, name]) => ['--ro-bind', path, `${INSIDE}/${name}`]),
      ...['--', `${INSIDE}/bin/node`, `${INSIDE}/inside.mjs`, JSON.stringify(sockets), ...command],
    ])
  } finally {
    for (const { server } of servers) server.close()
    rmSync(folder, { recursive: true, force: true })
  }
}

/** Some builds of Node, such as conda's, load libraries from `../lib`. */
function librariesBesideNode(): string[] {
  // A report would otherwise look up the name of every open connection's peer, and wait for the answers.
  Object.assign(process.report, { excludeNetwork: true })
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] }
  const folder = join(process.execPath, '../../lib')
  return sharedObjects.filter((path) => dirname(normalize(path)) === folder)
}

function environmentOf({ env, token }: Confinement): Record<string, string> {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`
  const direct = '127.0.0.1,localhost'
  return {
    ...{ PATH: `${INSIDE}/bin:/usr/local/bin:/usr/bin:/bin`, HOME: homedir() },
    ...{ HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: direct, no_proxy: direct },
    ...env,
    ...{ INTERLOCK_URL: `http://127.0.0.1:${GATEWAY_PORT}`, INTERLOCK_TOKEN: token },
  }
}

async function supervise(confinement: Confinement, options: string[]): Promise<number> {
  const { bubblewrap, mounts } = confinement
  // The environment is not given as options, which any user can read. Detached, it outlives a terminal's Ctrl-C.
  const child = spawn(bubblewrap, options, {
    env: environmentOf(confinement),
    stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
    detached: true,
  })
  const control = child.stdio[3] as Socket
  let wasConfined = false
  let replaced: string | undefined
  // The sandbox may end with a signal's name still unread.
  control.on('error', () => {})
  control.on('data', () => {
    wasConfined = true
  })
  const pass = (signal: NodeJS.Signals) => control.write(`${signal}\n`)
  for (const signal of PASSED_SIGNALS) process.on(signal, pass)
  for (const path of mounts.covered) {
    watchFile(path, { interval: WATCH_INTERVAL_MS }, (now, before) => {
      if (now.ino === before.ino && now.ino !== 0) return
      replaced ??= path
      child.kill('SIGKILL')
    })
  }
  const [code, signal] = (await once(child, 'close')) as [number | null, NodeJS.Signals]
  for (const each of PASSED_SIGNALS) process.off(each, pass)
  for (const path of mounts.covered) unwatchFile(path)

  if (replaced)
    throw new InterlockError(
      'refused',
      `Interlock ended the run: ${replaced} was replaced, so the sandbox no longer covered it.`,
    )
  if (!wasConfined) throw refused('The sandbox did not start, for the reason above.')
  return code ?? SIGNAL_BASE + constants.signals[signal]
}
