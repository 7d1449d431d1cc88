import { lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, sep } from 'node:path'

const MAX_LINKS = 40

export const entryAt = (path: string | Buffer) => {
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

/** Three ASCII characters have another form too: the Kelvin sign is a `K`. */
const MAY_HAVE_OTHER_FORM = /[^ -~]|[K;`]/

function namesLike(name: string, folder: string): string[] {
  if (entryAt(join(folder, name))) return [name]
  try {
    const sought = name.normalize('NFC')
    return MAY_HAVE_OTHER_FORM.test(name)
      ? readdirSync(folder).filter((each) => each.normalize('NFC') === sought)
      : []
  } catch {
    return []
  }
}

/** Whether a real path meets a link once a missing name is looked for in other Unicode forms, as some servers do. */
export function hasLinkInOtherForm(path: string): boolean {
  if (!MAY_HAVE_OTHER_FORM.test(path) || entryAt(path)) return false
  const [root = '', ...names] = path.split(sep)
  let reached = [`${root}${sep}`]
  for (const name of names) {
    reached = reached.flatMap((folder) => namesLike(name, folder).map((each) => join(folder, each)))
    if (reached.some((each) => entryAt(each)?.isSymbolicLink())) return true
  }
  return false
}
