import { lstatSync, readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, sep } from 'node:path'

const MAX_LINKS = 40

export const entryAt = (path: string) => {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** Where the path leads, though its end may not exist yet, or may be a link to what does not. */
export function realPath(path: string, linksLeft = MAX_LINKS): string {
  const entry = entryAt(path)
  if (entry && !entry.isSymbolicLink()) return realpathSync.native(path)
  const parent = dirname(path)
  if (parent === path) return path
  const realParent = realPath(parent, linksLeft)
  if (!entry) return join(realParent, basename(path))
  if (linksLeft === 0) throw new Error('A path goes through too many links.')
  const link = readlinkSync(path)
  return realPath(isAbsolute(link) ? link : `${realParent}${sep}${link}`, linksLeft - 1)
}
