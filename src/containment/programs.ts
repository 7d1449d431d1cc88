import { existsSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'

const SYSTEM_FOLDER = /^\/(?:(?:usr\/(?:local\/)?)?s?bin|opt\/homebrew\/bin|run\/current-system\/sw\/bin)\/?$/

/** A PATH with the system's folders first, since a contained command can write others, such as `.venv/bin`. */
export function systemFirst(path = process.env.PATH ?? ''): string {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder))
  const system = folders.filter((folder) => SYSTEM_FOLDER.test(folder))
  return [...new Set([...system, ...folders])].join(delimiter)
}

/** Where a program that is to run outside the sandbox is. */
export function programPath(name: string, path?: string): string | undefined {
  return systemFirst(path)
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((file) => isAbsolute(file) && existsSync(file))
}

/** One word of a POSIX shell. */
export const quoted = (word: string) => `'${word.replaceAll("'", String.raw`'\''`)}'`
