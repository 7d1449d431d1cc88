import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import picomatch from 'picomatch'
import type { Search } from '../../contracts/shell/footprint.js'
import type { DataFolder } from '../../deployment/data-folder.js'
import type { Deployment } from '../../deployment/deployment.js'
import { realPath } from '../../deployment/real-path.js'
import { isIgnored, slashed, statOf, thisMachine } from './machine.js'

const MAX_FILE_BYTES = 1024 * 1024
const PLAIN_GLOB = /^(?:\*\*\/)?\*?[\w.{},-]{1,100}$/

/** The files in the folder that are not ordinary source, and whose text the search could show. */
export function sensitiveFilesIn(
  search: Search,
  { data, ownFiles: [, ...secretFiles] }: Deployment,
): string[] {
  const folder = slashed(realPath(search.folder))
  const holds = (path: string) => `${slashed(realPath(path))}/`.startsWith(folder.replace(/\/?$/, '/'))
  const own = [...(holds(data.path) ? keysIn(data) : []), ...secretFiles.filter(holds)]
  const names = thisMachine.namesIn(folder)
  const settings = names.filter((name) => name.startsWith('.env') && couldShow(search, `${folder}/${name}`))
  // Ripgrep's own ignore files can take back what git ignores.
  const obeysGit = search.skipsIgnored && !names.some((name) => /^\.(?:rg)?ignore$/.test(name))
  const shown = settings.filter((name) => !obeysGit || !isIgnored(folder, name))
  return [...own.filter((file) => couldShow(search, file)), ...shown.map((name) => `${folder}/${name}`)]
}

function keysIn({ path }: DataFolder): string[] {
  const folders = ['credentials', 'keys', 'backups'].map((name) => join(path, name))
  return folders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
    )
}

/** Case is folded, so that the answer cannot be used to spell out a key. */
function couldShow({ names, literals }: Search, file: string): boolean {
  const fits = (glob: string) =>
    !PLAIN_GLOB.test(glob) || picomatch.isMatch(basename(file), glob, { dot: true, nocase: true })
  const stats = statOf(file)
  if (!stats?.isFile() || (names.length > 0 && !names.some(fits))) return false
  if (!literals || stats.size > MAX_FILE_BYTES) return true
  const text = readFileSync(file, 'utf8').toLowerCase()
  return literals.some((literal) => text.includes(literal.toLowerCase()))
}
