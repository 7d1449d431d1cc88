import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import { realPath } from '../../deployment/real-path.js'
import type { View } from './view.js'

const MAX_SEARCHED_ENTRIES = 2_000_000
/** Of /etc, only what programs need in order to start and to check certificates. */
const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...'alternatives ld.so.cache passwd group nsswitch.conf hosts localtime ssl/certs ssl/cert.pem pki/tls/certs pki/ca-trust ca-certificates'
    .split(' ')
    .map((name) => `/etc/${name}`),
]
const KERNEL_FOLDERS = ['/proc', '/sys', '/dev']

const isWithin = (path: string, folder: string) =>
  folder === '/' || path === folder || path.startsWith(`${folder}/`)
const foldersAbove = (path: string): string[] =>
  path === '/' ? [] : [dirname(path), ...foldersAbove(dirname(path))]
const cannotConfine = (reason: string) =>
  new InterlockError('refused', `Interlock cannot confine this run. ${reason}`)

export interface Mounts {
  /** For bubblewrap. */
  options: string[]
  /** What is covered by a mount that the kernel would drop if the file were replaced from outside. */
  covered: string[]
}

export function mountsOf(view: View): Mounts {
  const real = (paths: string[]) => [...new Set(paths.map((path) => realPath(resolve(path))))]
  const [writable, readable, hidden] = [real(view.writable), real(view.readable), real(view.hidden)]
  const shared = [...writable, ...readable]
  for (const path of shared) checkShareable(path, hidden)
  const isWritable = (path: string) => writable.some((folder) => isWithin(path, folder))
  for (const path of [...view.frozen, ...view.hidden]) checkNoLooseLink(resolve(path), isWritable)

  const system = SYSTEM.filter((path) => existsSync(path))
  const isHidden = (path: string) => hidden.some((each) => isWithin(path, each))
  const frozen = real(view.frozen).filter((path) => isWritable(path) && !isHidden(path))
  const masked = [...hidden, ...socketsIn(shared, hidden)].filter(
    (path) => !isHidden(dirname(path)) && [...shared, ...system].some((folder) => isWithin(path, folder)),
  )
  // A mount point cannot be renamed, so no folder on the way to a guarded file can be swapped for another.
  const isReadOnly = (path: string) => [...readable, ...frozen].some((each) => isWithin(path, each))
  const pinned = [...frozen, ...hidden]
    .flatMap(foldersAbove)
    .filter((path) => isWritable(path) && !isReadOnly(path) && !isHidden(path))

  // Of two mounts at one place the later one holds, and an outer one must come before an inner one.
  const binds = new Map([
    ...[...writable, ...pinned].map((path) => [path, '--bind'] as const),
    ...[...readable, ...frozen].map((path) => [path, '--ro-bind'] as const),
  ])
  const options = [
    ...system.flatMap((path) => ['--ro-bind', path, path]),
    ...['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp', '--tmpfs', homedir()],
    ...[...binds].sort(([a], [b]) => a.length - b.length).flatMap(([path, option]) => [option, path, path]),
    ...masked.flatMap((path) =>
      statSync(path).isDirectory()
        ? ['--tmpfs', path, '--remount-ro', path]
        : ['--ro-bind', '/dev/null', path],
    ),
    ...['--chdir', realpathSync(view.workingFolder)],
  ]
  return { options, covered: [...frozen, ...masked] }
}

function checkShareable(path: string, hidden: string[]): void {
  if (isWithin(realPath(homedir()), path))
    throw cannotConfine(
      `${path} holds the whole home folder. Work in a folder of the project, and share only what it needs.`,
    )
  const barred = [...hidden, ...KERNEL_FOLDERS].find((folder) => isWithin(path, folder))
  if (barred) throw cannotConfine(`${path} cannot be shared, because ${barred} stays out of sight.`)
}

function checkNoLooseLink(path: string, isWritable: (path: string) => boolean): void {
  const link = [path, ...foldersAbove(path)].find(
    (each) =>
      lstatSync(each, { throwIfNoEntry: false })?.isSymbolicLink() &&
      isWritable(join(realPath(dirname(each)), basename(each))),
  )
  if (link)
    throw cannotConfine(`${link} is a link that the program could point elsewhere. Name its target instead.`)
}

/** A socket can be connected to even through a read-only mount. */
function socketsIn(shared: string[], hidden: string[]): string[] {
  const sockets = new Set(shared.filter((path) => statSync(path).isSocket()))
  const folders = new Set(shared.filter((path) => statSync(path).isDirectory()))
  let searched = 0
  for (const folder of folders) {
    const entries = hidden.includes(folder) ? [] : entriesOf(folder)
    searched += entries.length
    if (searched > MAX_SEARCHED_ENTRIES)
      throw cannotConfine(`The shared folders hold more than ${MAX_SEARCHED_ENTRIES} files.`)
    for (const entry of entries) {
      if (entry.isSocket() || entry.isFIFO()) sockets.add(join(folder, entry.name))
      else if (entry.isDirectory()) folders.add(join(folder, entry.name))
    }
  }
  return [...sockets]
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return []
    throw cannotConfine(`${folder} cannot be searched for sockets. List it under sandbox.hidden.`)
  }
}
