import { isDeepStrictEqual } from 'node:util'
import { parse, TomlError, type TomlTable } from 'smol-toml'
import { InterlockError } from '../../base/errors.js'
import { canonicalJson } from '../../base/json.js'
import { sha256 } from '../../receipts/chain.js'
import type { Installed } from './settings.js'

/** What Codex does by default without calling any hook, and the setting that ends it. */
export const UNSEEN = [
  { name: 'web_search', off: 'disabled', what: 'searches the web' },
  { name: 'features.unified_exec_tty', off: false, what: 'types into a running command' },
]
const MARK = ' # interlock hook'
const FEATURES = /^[ \t]*\[[ \t]*["']?features["']?[ \t]*\].*\r?\n/gm

export function configIn(toml: string, file: string): TomlTable {
  try {
    return parse(toml, { integersAsBigInt: 'asNeeded' })
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    // The rest of its message quotes the file, which may hold keys.
    const cause = error.message.split('\n', 1)[0]?.replace(/^Invalid TOML document: /, '')
    throw new InterlockError('invalid', `Cannot read ${file} as TOML. Line ${error.line}: ${cause}.`)
  }
}

export const valueAt = (config: unknown, path: string[]) =>
  path.reduce((table, key) => (table as TomlTable | undefined)?.[key], config)

/** All but Interlock's settings, which no edit may change. Undefined for text that does not parse. */
function restOf(toml: string) {
  try {
    const { web_search, features, ...rest } = configIn(toml, '')
    const { unified_exec_tty, ...otherFeatures } = (features ?? {}) as TomlTable
    return [rest, otherFeatures]
  } catch {
    return undefined
  }
}

/** The text with each of those switched off, unless the person has set it. Lines are added, so that comments stay. */
export function withUnseenOff(toml: string, file: string): string {
  const rest = restOf(toml)
  const newline = toml.includes('\r\n') ? '\r\n' : '\n'
  let edited = toml
  for (const { name, off } of UNSEEN) {
    const path = name.split('.')
    if (valueAt(configIn(edited, file), path) !== undefined) continue
    const lineFor = (key?: string) => `${key} = ${JSON.stringify(off)}${MARK}${newline}`
    const ended = /[^\n]$/.test(edited) ? edited + newline : edited
    const underHeadings = [...ended.matchAll(FEATURES)]
      .map((heading) => heading.index + heading[0].length)
      .map((at) => ended.slice(0, at) + lineFor(path.at(-1)) + ended.slice(at))
    // Where a line belongs depends on how the file spells the table, so the parser picks.
    const fitting = [
      ...underHeadings,
      `${ended}[features]${newline}${lineFor(path.at(-1))}`,
      lineFor(name) + edited,
    ].find((text) => isDeepStrictEqual(restOf(text), rest) && valueAt(configIn(text, file), path) === off)
    if (fitting === undefined)
      throw new InterlockError(
        'invalid',
        `Cannot add ${name} = ${JSON.stringify(off)} to ${file}. Set it there yourself, and run this again.`,
      )
    edited = fitting
  }
  return edited
}

export function withUnseenRestored(toml: string, file: string): string {
  if (!toml.includes(MARK)) return toml
  configIn(toml, file)
  const edited = toml.replace(new RegExp(`^.*${MARK}(?:\r?\n|$)`, 'gm'), '')
  if (isDeepStrictEqual(restOf(edited), restOf(toml))) return edited
  throw new InterlockError(
    'invalid',
    `In ${file}, a line of your own ends with "${MARK.trim()}". Change it, and run this again.`,
  )
}

/** Codex keeps the digest of each hook that the person has reviewed, under the hook's place in its file. */
export function isTrusted(config: TomlTable, file: string, { event, at, hook }: Installed): boolean {
  const name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase()
  const state = (key: string) => valueAt(config, ['hooks', 'state', `${file}:${name}:${at.join(':')}`, key])
  const digest = sha256(canonicalJson({ event_name: name, hooks: [{ async: false, ...hook }] }))
  return state('trusted_hash') === `sha256:${digest}` && state('enabled') !== false
}
