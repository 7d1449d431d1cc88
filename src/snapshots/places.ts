import { readdirSync, type Stats } from 'node:fs'
import { dirname, sep } from 'node:path'
import { LRUCache } from 'lru-cache'

/** Begins a name that is not UTF-8. Its bytes follow in hexadecimal. */
const UNDECODABLE = '\ufffd'

const CLOCK_STEP_MS = { fine: 25, wholeSeconds: 2000 }

const listings = new LRUCache<string, { inode: number; changed: number; names: string[] }>({
  maxSize: 500_000,
  sizeCalculation: ({ names }) => names.length + 1,
})

/** The time of change, or zero if a second write within this step of the file system's clock could leave it as it is. */
export function settledTimeOf({ ctimeMs }: Stats): number {
  const step = ctimeMs % 1000 === 0 ? CLOCK_STEP_MS.wholeSeconds : CLOCK_STEP_MS.fine
  return Date.now() - ctimeMs > step ? ctimeMs : 0
}

export const withSeparator = (folder: string) => (folder.endsWith(sep) ? folder : `${folder}${sep}`)

export const isWithin = (path: string, outer: string) =>
  path === outer || path.startsWith(withSeparator(outer))

export const overlap = (one: string, other: string) => isWithin(one, other) || isWithin(other, one)

/** The folders above a path, nearest first. */
export function foldersAbove(path: string): string[] {
  const parent = dirname(path)
  return parent === path ? [] : [parent, ...foldersAbove(parent)]
}

export function outermost(paths: Iterable<string>): string[] {
  const all = new Set(paths)
  return [...all].filter((path) => !foldersAbove(path).some((folder) => all.has(folder)))
}

/**
 * Makes the folder the working one, and throws if a link led anywhere else. Node has no `openat`, and this stands
 * for it: a bare name then means an entry of that very folder, whatever running code does to the path meanwhile.
 */
export function enter(folder: string): void {
  process.chdir(folder)
  if (process.cwd() !== folder) throw new Error(`${folder} leads through a link.`)
}

/** The names in the working folder, whose status was just taken. They change only along with its time. */
export function namesHere(stats: Stats): string[] {
  const known = listings.get(process.cwd())
  if (known?.changed === stats.ctimeMs && known.inode === stats.ino) return known.names
  const listing = { inode: stats.ino, changed: settledTimeOf(stats), names: readNames() }
  listings.set(process.cwd(), listing)
  return listing.names
}

function readNames(): string[] {
  const names = readdirSync('.')
  if (!names.some((name) => name.includes(UNDECODABLE))) return names
  return readdirSync('.', 'buffer').map((bytes) => {
    const name = bytes.toString()
    return name.includes(UNDECODABLE) ? `${UNDECODABLE}${bytes.toString('hex')}` : name
  })
}

export const onDisk = (name: string): string | Buffer =>
  name[0] === UNDECODABLE ? Buffer.from(name.slice(1), 'hex') : name
