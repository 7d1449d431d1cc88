// Where git finds settings to obey, in repositories that commands can write.
import { isUtf8 } from 'node:buffer'
import { readlinkSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import {
  bytesOf,
  controlsIn,
  controlsOf,
  gitFoldersOf,
  pointedTo,
  realOrNothing,
  runGit,
  targetIn,
} from '../git.js'
import { followed, leadsToUnnamed, nameOf, pathsIn } from '../listing.js'
import { exists, isFolder, isLink, OWNER_LISTS, reopen, versionOf } from '../paths.js'
import type { Found } from './survey.js'

/** After a name, ".." may leave a link's target and not the link. */
const CLIMBS_BACK = /(?:^|\/)(?!\.\.?(?:\/|$))[^/]+\/(?:.*\/)?\.\.(?:\/|$)/s

/** A checkout, or the git folder of a submodule or a worktree. */
export interface Repository {
  /** Its settings and its folder of hooks. */
  controls: string[]
  /** What sends git to settings that cannot be checked. */
  doubtful: string[]
  /** Without this, git finds no repository there. */
  entrance: string
}

export function checkoutAt(folder: string): Repository {
  const dotGit = `${folder}/.git`
  const own = pointedTo(dotGit, folder) ?? realOrNothing(dotGit) ?? dotGit
  const doubtful = [
    ...(isFolder(dotGit) || !exists(dotGit) || isPlainPointer(dotGit) ? [] : [dotGit]),
    ...[own, folder].flatMap(strayCommondirIn),
    ...[`${own}/modules`, `${own}/worktrees`].filter(isLink),
  ]
  return {
    controls: controlsOf(folder),
    doubtful,
    entrance: exists(dotGit) ? dotGit : `${folder}/HEAD`,
  }
}

/** Git connects such a folder to a checkout again whenever it is asked to. */
export const keptAt = (folder: string): Repository => ({
  controls: isLink(folder) ? [] : controlsIn({ own: folder, common: folder }),
  doubtful: isLink(folder) ? [folder] : strayCommondirIn(folder),
  entrance: folder,
})

export const controlsFound = ({ checkouts, gitFolders }: Found) => [
  ...new Set([...checkouts.flatMap(controlsOf), ...gitFolders.flatMap((folder) => keptAt(folder).controls)]),
]

/** Git writes one for a worktree, and it leads to the repository that keeps the worktree. */
function strayCommondirIn(folder: string): string[] {
  const file = `${folder}/commondir`
  if (!exists(file)) return []
  const isUsual =
    basename(dirname(folder)) === 'worktrees' && pointedTo(file, folder) === resolve(folder, '../..')
  return isUsual && !isLink(file) && isPlainPointer(file) ? [] : [file]
}

/** Whether it names its place outright, or none. By way of a link, such as `/proc/self`, git might arrive elsewhere. */
function isPlainPointer(file: string): boolean {
  const bytes = pointerAt(file)
  if (!bytes || !isUtf8(bytes) || bytes.includes(0)) return false
  const target = isLink(file) ? bytes.toString() : targetIn(file, bytes)
  if (!target) return true
  const place = resolve(dirname(file), target)
  const isDirect = !CLIMBS_BACK.test(target) && followed(place) === place && !leadsToUnnamed(place)
  return isDirect && (isFolder(place) || !exists(place))
}

const pointerAt = (file: string) => (isLink(file) ? readlinkSync(file, 'buffer') : bytesOf(file))

/** The same for as long as the pointer says the same, and leads to the same place. */
export const courseOf = (pointer: string) =>
  JSON.stringify([
    pointerAt(pointer)?.toString('hex') ?? versionOf(pointer),
    followed(pointer),
    gitFoldersOf(dirname(pointer)),
  ])

/** `git status` runs git in each of a checkout's submodules, wherever they are. */
export class Submodules {
  readonly #listed = new Map<string, { version: string; paths: string[] }>()

  async of(checkout: string): Promise<string[]> {
    const own = gitFoldersOf(checkout)[0]?.own
    if (!own || !exists(`${own}/index`)) return []
    reopen(own, OWNER_LISTS)
    const indexes = pathsIn(own).filter((path) => /^(?:index$|sharedindex\.)/.test(basename(path)))
    const version = indexes.map(versionOf).join()
    const known = this.#listed.get(checkout)
    if (known?.version === version) return known.paths
    const { printed, isUnfinished } = await runGit(checkout, ['ls-files', '--stage', '-z'], '', 'latin1')
    if (isUnfinished)
      throw new InterlockError(
        'unavailable',
        `Git did not finish listing the submodules of ${checkout}. Its index may be too large.`,
      )
    // Git fails for the person too, until a command mends what it broke.
    if (printed === undefined) return []
    const paths = Array.from(printed.matchAll(/(?:^|\0)160000 \S+ \d\t([^\0]+)/g), ([, bytes = '']) =>
      [checkout, ...bytes.split('/').map((name) => nameOf(Buffer.from(name, 'latin1')))].join('/'),
    )
    this.#listed.set(checkout, { version, paths })
    return paths
  }
}
