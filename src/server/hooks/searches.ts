import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import picomatch from 'picomatch'
import type { Search } from '../../contracts/shell/footprint.js'
import type { DataFolder } from '../../monitor/data-folder.js'
import { realPath } from '../../monitor/paths.js'
import { slashed, statOf, thisMachine } from './machine.js'

const MAX_FILE_BYTES = 1024 * 1024
const PLAIN_GLOB = /^(?:\*\*\/)?\*?[\w.{},-]{1,100}$/

/** The files in the folder that are not ordinary source, and whose text the search could show. */
export function sensitiveFilesIn(search: Search, data: DataFolder): string[] {
  const folder = slashed(realPath(search.folder))
  const holdsData = `${slashed(realPath(data.path))}/`.startsWith(folder.replace(/\/?$/, '/'))
  const settings = search.skipsIgnored
    ? []
    : thisMachine.namesIn(folder).filter((name) => name.startsWith('.env'))
  const files = [...(holdsData ? keysIn(data) : []), ...settings.map((name) => `${folder}/${name}`)]
  return files.filter((file) => couldShow(search, file))
}

function keysIn({ path }: DataFolder): string[] {
  return ['credentials', 'keys'].flatMap((name) =>
    readdirSync(join(path, name), { recursive: true, encoding: 'utf8' }).map((file) =>
      join(path, name, file),
    ),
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
