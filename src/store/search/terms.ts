import { foldAliases } from '../../contracts/aliases.js'
import { isNamedKey, keysAbove } from '../../contracts/resources.js'
import { parseOneTarget } from '../../contracts/targets.js'
import type { CallRecord } from '../../history/events.js'
import type { DecisionReceipt, Receipt } from '../../receipts/receipt.js'

// Stored indexes hold these terms. A change to how one is spelt needs a migration that empties the index.

/** How many of the folders, or of the domains, above a value also lead to it. */
const MAX_LEVELS = 16
const GITHUB = 'github.com/'

/** What a search can ask for, the most selective first. */
export const FIELDS = [
  'action',
  'target',
  'resource',
  'hold',
  'rule',
  'tool',
  'principal',
  'agent',
  'verdict',
  'kind',
  'tenant',
] as const

export type Field = (typeof FIELDS)[number]

/** One spelling for a target, whether a contract parsed it or a person typed it. */
function targetTerm(text: string): string {
  const typed = text.trim()
  const path = parseOneTarget('path', typed)
  if (path) return path.toLowerCase()
  // A bare IP address or version number is left to the folding, as every other name is.
  const url = typed.includes('/') ? parseOneTarget('url', typed) : undefined
  return foldAliases(url ?? typed.replace(/^\*?@(?=[^@]+\.)|^\*\./, ''))
}

function domainsOf(host: string): string[] {
  const labels = host.split('.').slice(-MAX_LEVELS)
  return /^\d+$/.test(labels.at(-1) ?? '')
    ? [host]
    : labels.slice(1).map((_, at) => labels.slice(at).join('.'))
}

const withFolders = (key: string) => [key, ...keysAbove(key).slice(0, MAX_LEVELS).filter(Boolean)]

/** A target is also found by what contains it: its folders, its site, and its domains. */
export function termsOfTarget({ kind, value }: CallRecord['targets'][number]): string[] {
  const term = targetTerm(value)
  if (kind === 'path' || kind === 'name') return withFolders(term)
  if (kind !== 'url') return [term, ...(term.includes('@') ? domainsOf(term.replace(/^.*@/s, '')) : [])]
  const page = term.replace(/\/*[?#].*/s, '')
  const repository = page.startsWith(GITHUB) ? withFolders(page.slice(GITHUB.length)) : []
  return [term, ...withFolders(page), ...repository, ...domainsOf(page.replace(/(?::\d+)?(?:\/.*)?$/s, ''))]
}

function resourceTerm(text: string): string {
  const path = parseOneTarget('path', text.trim())
  return (path ? `file:${path}` : text.trim()).normalize('NFC').toLowerCase().replace(/\/$/, '')
}

/** The keys that a call's contract named, without those that stand for a whole upstream. */
export const resourcesOf = ({ reads, writes }: CallRecord) =>
  [...new Set([...reads, ...writes])].filter(isNamedKey)

/** The term that a search for this value looks for. */
export function soughtTerm(field: Field, value: string): string {
  if (field === 'target') return targetTerm(value)
  if (field === 'resource') return resourceTerm(value)
  // MCP clients see "mail.send" as "mail__send".
  return field === 'tool' && !value.includes('.') ? value.replace('__', '.') : value
}

/** The terms that lead to a receipt under one field. `call` is absent once the call was erased. */
export function termsOf(field: Field, receipt: Receipt, call: CallRecord | undefined): readonly string[] {
  switch (field) {
    case 'target':
      return call?.targets.flatMap(termsOfTarget) ?? []
    case 'resource':
      return call ? resourcesOf(call).flatMap((key) => [...withFolders(key), key.replace(/^[^:]*:/, '')]) : []
    case 'action':
      return call?.does.includes('read') ? [call.action] : []
    case 'tenant':
      return [(receipt as DecisionReceipt).tenant ?? '']
    default: {
      const isOfCalls = field === 'tool' || field === 'verdict'
      const value = isOfCalls && receipt.kind !== 'decision' ? undefined : (receipt as DecisionReceipt)[field]
      return value === undefined ? [] : [value]
    }
  }
}
