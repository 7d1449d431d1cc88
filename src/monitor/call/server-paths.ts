/** Where a path leads for a stdio server, which may see the files otherwise than Interlock does. */
import { readlinkSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, posix } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type ContainerRun, containerRunOf } from '../../deployment/containers.js'
import { entryAt } from '../../deployment/real-path.js'
import type { PathEvidence } from '../../history/events.js'
import { absolutePath } from '../../policy/folders.js'
import type { Paths } from './paths.js'

const MAX_LINKS = 40
/** A folder after one of these flags is where the server keeps its own things. */
const OWN_FOLDER_FLAG = /^--?[\w-]*(?:output|user-data|profile|cache|log)/
/** Stands before a path that exists only inside a container. */
const CONTAINER = '/(container)'
const CONTAINER_HOME = '/root'

const isWithin = (path: string, folder: string) => path === folder || path.startsWith(posix.join(folder, '/'))

const worstGuard = (readings: readonly PathEvidence[]) =>
  (['inside', 'above'] as const).find((guard) => readings.some(({ guarded }) => guarded === guard))

export class ServerPaths {
  /** Where it may take a relative path from, the likeliest first. */
  readonly #bases: string[]
  readonly #container: { mounts: ContainerRun['mounts']; bases: string[] } | undefined

  constructor(
    private readonly paths: Paths,
    { command, args, cwd }: { command: string; args: readonly string[]; cwd: string },
  ) {
    const here = (text: string) => absolutePath(text, { folder: cwd, home: homedir() })
    const isFolder = (path: string) =>
      entryAt(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory()
    const served = args.filter((_, at) => !OWN_FOLDER_FLAG.test(args[at - 1] ?? ''))
    this.#bases = [
      ...new Set([...served.map(here).filter(isFolder), cwd, ...args.map(here).filter(isFolder)]),
    ]

    const mounts = containerRunOf(command, args)?.mounts.map((each) => ({
      ...each,
      outside: here(each.outside),
    }))
    // The server's own arguments come last, after the engine's `--workdir`.
    const isWorkdir = (at: number) => /^(?:-w|--workdir)$/.test(args[at - 1] ?? '')
    const folders = args.map((each, at) => ({ each, at })).filter(({ each }) => /^\/[^:]*$/.test(each))
    const bases = [
      ...folders.filter(({ at }) => !isWorkdir(at)).map(({ each }) => each),
      ...folders.map(({ each }) => each),
      ...(mounts ?? []).map(({ inside }) => inside),
      '/',
    ]
    this.#container = mounts && { mounts, bases: [...new Set(bases)] }
  }

  resolve(text: string): PathEvidence {
    // Some servers take `~` for the name of a folder. A container can also have mounts that its command does not show.
    const spellings = text.startsWith('~') ? [text, `./${text}`] : [text]
    const direct = spellings.map((each) => this.paths.resolve(each, this.#bases))
    const [first, ...others] = this.#container ? spellings.flatMap((each) => this.#contained(each)) : direct
    const likeliest = first as PathEvidence
    const guarded = worstGuard([likeliest, ...others, ...(posix.isAbsolute(text) ? direct : [])])
    return { ...likeliest, guarded, isNew: entryAt(likeliest.real) ? undefined : true }
  }

  #contained(given: string): PathEvidence[] {
    const { mounts = [], bases = [] } = this.#container ?? {}
    const text = /^file:\/\//i.test(given)
      ? fileURLToPath(given)
      : given.replace(/^~(?=\/|$)/, CONTAINER_HOME)
    return (posix.isAbsolute(text) ? ['/'] : bases).map((base) => {
      const absolute = posix.resolve(base, text)
      const real = this.#followed(absolute)
      if (this.#followed(posix.isAbsolute(text) ? text : `${base}/${text}`) !== real)
        throw new Error('A path has ".." after a link, so it could mean two files. Write it without "..".')
      const [asWritten, followed] = [absolute, real].map((path): PathEvidence => {
        const outside = this.#outside(path)
        if (outside !== undefined) return this.paths.resolve(outside, ['/'])
        return { absolute: CONTAINER + path, real: CONTAINER + path }
      }) as [PathEvidence, PathEvidence]
      const beneath = mounts.filter(({ inside }) => isWithin(inside, real))
      const holdsGuarded = beneath.some(({ outside }) => this.paths.resolve(outside, ['/']).guarded)
      const guarded = worstGuard([asWritten, followed]) ?? (holdsGuarded ? 'above' : undefined)
      return { absolute: asWritten.absolute, real: followed.real, guarded }
    })
  }

  /** This machine's path for one in the container. */
  #outside(path: string): string | undefined {
    const mount = this.#container?.mounts.find(({ inside }) => isWithin(path, inside))
    return mount && join(mount.outside, posix.relative(mount.inside, path))
  }

  /** Follows links as the container would, in which an absolute one leads elsewhere than it does here. */
  #followed(path: string): string {
    const names = path.split('/').reverse()
    let [reached, links] = ['/', 0]
    for (let name = names.pop(); name !== undefined; name = names.pop()) {
      const next = posix.resolve(reached, name)
      const isMount = this.#container?.mounts.some(({ inside }) => inside === next)
      const outside = isMount ? undefined : this.#outside(next)
      if (outside === undefined || !entryAt(outside)?.isSymbolicLink()) {
        reached = next
        continue
      }
      if (++links > MAX_LINKS) throw new Error('A path goes through too many links.')
      const link = readlinkSync(outside)
      if (link.startsWith('/')) reached = '/'
      names.push(...link.split('/').reverse())
    }
    return reached
  }
}
