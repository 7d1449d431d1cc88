import { unescape as percentDecoded } from 'node:querystring'
import { fileURLToPath } from 'node:url'
import { isJsonObject, type Json } from '../base/json.js'

export const MAX_PATH_LENGTH = 4096

const PATH_START = /^(?:[\\/]|~(?:[\\/]|$)|\.\.?[\\/]|[a-z]:[\\/]|file:\/\/)/i
const FILE_URL_START = /^file:\/\/[^/]*/i
const PATH_NAME = /(?:path|file|filename|dir|directory|folder|source|destination)s?$/i

/** The arguments that may be paths, though the contract does not say so. */
export function possiblePaths(value: Json | undefined, name = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => possiblePaths(item, name))
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, member]) => possiblePaths(member, key))
  if (typeof value !== 'string' || !(PATH_START.test(value) || PATH_NAME.test(name))) return []
  // It may be no path at all, so it is read as leniently as any program might, and is never an error.
  const [text = ''] = (FILE_URL_START.test(value) ? pathInUrl(value) : value).split('\0', 1)
  // Padding, or a line break in a folder that ".." takes back, must not hide a path.
  const path = isPlausiblePath(text) ? text : tidied(text)
  return isPlausiblePath(path) ? [path] : []
}

const isPlausiblePath = (text: string) => text.length <= MAX_PATH_LENGTH && !text.includes('\n')

/** As `path.normalize`, which takes quadratic time at worst. */
function tidied(text: string): string {
  const names: string[] = []
  for (const name of text.split('/')) {
    if (name === '..' && (names.at(-1) ?? '..') !== '..') names.pop()
    else if (name !== '' && name !== '.') names.push(name)
  }
  return `${text.startsWith('/') ? '/' : ''}${names.join('/')}`
}

function pathInUrl(url: string): string {
  try {
    return fileURLToPath(url)
  } catch {
    return percentDecoded(url.replace(FILE_URL_START, ''))
  }
}
