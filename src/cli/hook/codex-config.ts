import { canonicalJson } from '../../base/json.js'
import { sha256 } from '../../receipts/chain.js'
import type { Installed } from './settings.js'

/** What Codex does by default without calling any hook, and the setting that ends it. */
export const UNSEEN = [
  { table: '', key: 'web_search', off: '"disabled"', what: 'searches the web' },
  { table: 'features', key: 'unified_exec_tty', off: 'false', what: 'types into a running command' },
]
const MARK = ' # interlock hook'

const HEADER = /^\s*\[(.+?)\]\s*(?:#.*)?$/
const SETTING = /^\s*([^#=]+?)\s*=\s*("[^"]*"|'[^']*'|[^#\s]*)/

/** A quoted key has two spellings, and a path's backslashes are doubled in one of them. */
const plain = (text: string) => text.replace(/["']/g, '').replaceAll('\\\\', '\\').trim()

/** The one-line values of `config.toml` by dotted key, without their quotes. This is how Codex itself writes them. */
export function valuesIn(toml: string): Map<string, string> {
  const values = new Map<string, string>()
  let table = ''
  for (const line of toml.split(/\r?\n/)) {
    const header = HEADER.exec(line)?.[1]
    const [, key, value = ''] = SETTING.exec(line) ?? []
    if (header) table = `${plain(header)}.`
    else if (key) values.set(table + plain(key), plain(value))
  }
  return values
}

export const nameOf = ({ table, key }: (typeof UNSEEN)[number]) => (table ? `${table}.${key}` : key)

export const unseenIn = (values: Map<string, string>) =>
  UNSEEN.filter((setting) => values.get(nameOf(setting)) !== plain(setting.off))

/** The text with each of those switched off, unless the person has set it. */
export function withUnseenOff(toml: string): string {
  const values = valuesIn(toml)
  const lines = toml.split('\n')
  for (const setting of UNSEEN.filter((each) => !values.has(nameOf(each)))) {
    const line = `${setting.key} = ${setting.off}${MARK}`
    const at = lines.findIndex((each) => plain(HEADER.exec(each)?.[1] ?? '') === setting.table)
    // A table that dotted keys or braces have defined cannot be opened again.
    const isDefined = new RegExp(`^\\s*["']?${setting.table}["']?\\s*[.=]`, 'm').test(toml)
    if (!setting.table) lines.unshift(line)
    else if (at >= 0) lines.splice(at + 1, 0, line)
    else if (!isDefined) lines.push(`[${setting.table}]`, line, '')
  }
  return lines.join('\n')
}

export const withUnseenRestored = (toml: string) => toml.replace(new RegExp(`^.*${MARK}\r?\n`, 'gm'), '')

/** Codex keeps the digest of each hook that the person has reviewed, under the hook's place in its file. */
export function isTrusted(
  values: Map<string, string>,
  file: string,
  { event, at, hook }: Installed,
): boolean {
  const name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase()
  const state = plain(`hooks.state.${file}:${name}:${at.join(':')}`)
  const digest = sha256(canonicalJson({ event_name: name, hooks: [{ async: false, ...hook }] }))
  return (
    values.get(`${state}.trusted_hash`) === `sha256:${digest}` && values.get(`${state}.enabled`) !== 'false'
  )
}
