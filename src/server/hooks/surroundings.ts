// What a translation looks up about the paths of a call. All of it goes into the call's arguments, and so on record.
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { ticketsFolder } from '../../containment/ticket.js'
import { hostOfUrl, parseUrl } from '../../contracts/urls.js'
import type { Read } from '../../monitor/door.js'
import type { Folders } from './folders.js'
import { isWithin, statOf } from './machine.js'
import { secrecyOf } from './secret-files.js'

const MAX_PATHS = 2000
/** The sandboxes keep their state in a temporary folder. */
const TICKETS = process.platform === 'win32' ? undefined : ticketsFolder()

/** A client's call as one of the coding pack's tools. */
export interface Translated {
  tool: 'read' | 'search' | 'edit' | 'fetch' | 'web_search' | 'shell' | 'other'
  args: JsonObject
}

export interface Surroundings {
  read: Read
  /** Interlock's own. */
  port: number
  cwd: string
  folders: Folders
  /** When an agent's program first ran in a sandbox. Such a program writes files that no call names. */
  programsSince?: number
  /** The commands that the person has just asked for in plain words. */
  asked?: readonly string[]
  /** Absent where nothing can contain a command. */
  sandbox?: { folders: readonly string[]; caches: readonly string[]; hides(path: string): boolean }
}

/** Each path as written and with its links followed, since either may be the one that a pack knows. */
export function resolved(paths: Iterable<string>, { read, cwd }: Surroundings): string[] {
  const given = [...paths]
  if (given.length > MAX_PATHS) throw new InterlockError('invalid', `The call names over ${MAX_PATHS} paths.`)
  const readings = given.map((path) => read.paths.resolve(path, [cwd]))
  if (TICKETS && readings.some(({ real }) => isWithin(real, TICKETS)))
    throw new InterlockError('invalid', `${TICKETS} is Interlock's own.`)
  return [...new Set(readings.flatMap(({ absolute, real }) => [absolute, real]))]
}

/** The arguments of a call that reads these resolved paths. A file that is missing shows nothing, unless a command may make it first, or the client knows it by name alone. */
export function reading(reads: string[], around: Surroundings, isOnlyRead = true) {
  const { programsSince = Infinity, cwd, folders, sandbox } = around
  const mayBeAProgramsWork = (path: string) => {
    const stats = statOf(path)
    return stats !== undefined && (stats.isDirectory() ? Date.now() : stats.ctimeMs) >= programsSince
  }
  const showsNothing = (path: string) =>
    sandbox?.hides(path) || (!statOf(path) && (sandbox !== undefined || (isOnlyRead && folders.isOwn(path))))
  return { reads, ...secrecyOf(reads, cwd, showsNothing), changed: reads.some(mayBeAProgramsWork) }
}

/** The arguments of a call that changes these resolved paths. */
export function changing(paths: string[], deletes: string[], { folders, cwd }: Surroundings) {
  return { changes: paths, ...folders.sort(paths, deletes, cwd) }
}

const GITHUB = ['github.com', 'api.github.com', 'raw.githubusercontent.com']

/** The hosts that a question about these addresses names. One site may answer under several. */
export function sitesOf(urls: Iterable<string>): string[] {
  const hosts = [...urls].map((url) => hostOfUrl(parseUrl(url) ?? '')).filter(Boolean)
  return [...new Set(hosts.flatMap((host) => (GITHUB.includes(host) ? GITHUB : host)))]
}

/** A host has too many spellings to check, so the port alone decides. */
export const namesPort = (texts: Iterable<string>, port: number) =>
  [...texts].some((text) => new RegExp(`[:/ ]0*${port}(?!\\d)`).test(text))
