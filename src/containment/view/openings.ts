// What one command may write beyond the usual, because its call named the path and was permitted.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { pathsIn } from '../listing.js'
import { entryAt, exists, foldersAbove, isWithin, isWithinAny } from '../paths.js'

const MAX_NEIGHBOURS = 1000

export interface Openings {
  paths: string[]
  /** Whether every program on the line is known, so that it may be trusted with the folder around a path. */
  isPlain: boolean
  makesFolders?: readonly string[]
}

/** All that is in the folder, but for the kept paths and the folders on the way to them. */
export function allBut(folder: string, kept: readonly string[]): string[] {
  if (isWithinAny(folder, kept)) return []
  const leadsOn = (path: string) => entryAt(path)?.isDirectory() && kept.some((each) => isWithin(each, path))
  return pathsIn(folder).flatMap((path) =>
    kept.includes(path) ? [] : leadsOn(path) ? allBut(path, kept) : path,
  )
}

/** For paths outside what is writable. To make, rename or delete one, a command must be able to write its folder. */
export function openOutside({ paths, isPlain, makesFolders }: Openings, writable: readonly string[]) {
  const opened: string[] = []
  const around: string[] = []
  for (const path of paths) {
    const folder = foldersAbove(path).find(exists) as string
    if (isPlain && folder !== '/' && pathsIn(folder).length <= MAX_NEIGHBOURS) {
      around.push(folder)
      continue
    }
    mkdirSync(makesFolders?.includes(path) ? path : dirname(path), { recursive: true })
    if (!exists(path)) writeFileSync(path, '', { flag: 'wx' })
    opened.push(path)
  }
  const kept = [...paths, ...writable]
  const neighbours = () => [...new Set(around.flatMap((folder) => allBut(folder, kept)))]
  const before = neighbours()
  return {
    writable: [...opened, ...around],
    neighbours: before,
    /** What the command made there without naming it. */
    strays: () => neighbours().filter((path) => !before.includes(path)),
  }
}
