// What a program under `interlock run` has of the machine's files: the system's, and those that the deployment shares.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, normalize, resolve } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import type { Deployment } from '../../deployment/deployment.js'
import { realPath } from '../../deployment/real-path.js'
import type { Policy } from '../../policy/program/compile.js'
import { controlsOf } from '../git.js'
import { exists, foldersAbove, isLink, isWithin, isWithinAny, realPaths } from '../paths.js'
import { ticketsFolder } from '../ticket.js'
import { IS_LINUX, type Walls } from '../walls.js'
import { OWN_PROGRAMS, ownFilesOf } from './own-files.js'

/** Of /etc, only what programs need in order to start and to check certificates. */
const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...'alternatives ld.so.cache passwd group nsswitch.conf hosts localtime ssl/certs pki/tls/certs pki/ca-trust ca-certificates'
    .split(' ')
    .map((name) => `/etc/${name}`),
]
const KERNEL_FOLDERS = ['/proc', '/sys', '/dev']

const cannotConfine = (reason: string) =>
  new InterlockError('refused', `Interlock cannot confine this run. ${reason}`)

export function wallsForRun(deployment: Deployment, policy: Policy, workingFolder: string): Walls {
  const declared = (key: 'readable' | 'writable' | 'hidden') =>
    deployment.settings.sandbox[key].map((written) => {
      const path = deployment.path(written)
      if (existsSync(path)) return path
      throw new InterlockError(
        'invalid',
        `There is no ${path}, which ${deployment.file} lists under sandbox.${key}.`,
      )
    })
  const own = ownFilesOf(deployment, policy)
  const [writable, readable] = [
    realPaths([workingFolder, ...declared('writable')]),
    realPaths(declared('readable')),
  ]
  const hidden = [...own.hidden, ...declared('hidden')]
  for (const path of [...writable, ...readable]) checkShareable(path, realPaths(hidden))
  for (const path of [...own.frozen, ...hidden]) checkNoLooseLink(resolve(path), writable)
  const readOnly = readable.filter((path) => isWithinAny(path, writable))
  return {
    writable,
    frozen: realPaths([...own.frozen, ...readOnly, ...controlsOf(workingFolder)]).filter(
      (path) => exists(path) && isWithinAny(path, writable),
    ),
    hidden: [...(IS_LINUX ? ['/'] : realPaths([homedir(), ticketsFolder()])), ...realPaths(hidden)],
    readable: [
      ...SYSTEM.filter(exists),
      ...OWN_PROGRAMS,
      ...librariesBesideNode(),
      ...readable,
      ...(IS_LINUX ? [] : writable),
    ],
    standIns: [],
  }
}

/** Some builds of Node, such as conda's, load libraries from `../lib`. */
function librariesBesideNode(): string[] {
  // A report would otherwise look up the name of every open connection's peer, and wait for the answers.
  Object.assign(process.report, { excludeNetwork: true })
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] }
  const folder = join(process.execPath, '../../lib')
  return sharedObjects.map(normalize).filter((path) => dirname(path) === folder)
}

function checkShareable(path: string, hidden: string[]): void {
  if (isWithin(realPath(homedir()), path))
    throw cannotConfine(
      `${path} holds the whole home folder. Work in a folder of the project, and share only what it needs.`,
    )
  const barred = [...hidden, ...KERNEL_FOLDERS].find((folder) => isWithin(path, folder))
  if (barred) throw cannotConfine(`${path} cannot be shared, because ${barred} stays out of sight.`)
}

function checkNoLooseLink(path: string, writable: string[]): void {
  const link = [path, ...foldersAbove(path)].find(
    (each) => isLink(each) && isWithinAny(join(realPath(dirname(each)), basename(each)), writable),
  )
  if (link)
    throw cannotConfine(`${link} is a link that the program could point elsewhere. Name its target instead.`)
}
