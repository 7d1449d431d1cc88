import { resolve } from 'node:path'
import type { Limits } from './policy.js'

/** A path as the person who wrote it in a file meant it. */
export function absolutePath(text: string, { folder, home }: { folder: string; home: string }): string {
  return /^~([\\/]|$)/.test(text) ? resolve(home, `.${text.slice(1)}`) : resolve(folder, text)
}

export function withAbsoluteFolders(limits: Limits, from: { folder: string; home: string }): Limits {
  const mapValues = <From, To>(record: Readonly<Record<string, From>>, map: (value: From) => To) =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]))
  return mapValues(limits, (byArgument) =>
    mapValues(byArgument, (limit) =>
      limit.under
        ? { ...limit, under: limit.under.map((text) => absolutePath(text, from).replaceAll('\\', '/')) }
        : limit,
    ),
  )
}
