import { foldAliases } from '../../contracts/aliases.js'
import { isNamedKey, keysAbove } from '../../contracts/resources.js'
import { parseOneTarget } from '../../contracts/targets.js'
import type { CallRecord } from '../../history/events.js'
import type { Receipt } from '../../receipts/receipt.js'

// Stored indexes hold these terms. A change to how one is spelt needs a migration that empties the index.

/** How many of the folders, or of the domains, above a value also lead to it. */
const MAX_LEVELS = 16
const GITHUB = 'github.com/'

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
export function termsOfTarget({ kind, value, unparsed }: CallRecord['targets'][number]): string[] {
  // These two need not be parsed a second time.
  const term = !unparsed && (kind === 'url' || kind === 'email') ? foldAliases(value) : targetTerm(value)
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

const NONE: readonly string[] = []
const one = (value: string | undefined) => (value === undefined ? NONE : [value])
const ofCalls = (receipt: Named, value: string | undefined) =>
  receipt.kind === 'decision' ? one(value) : NONE

type Named = Pick<Receipt, 'kind'> &
  Partial<Record<'hold' | 'request' | 'rule' | 'tool' | 'principal' | 'agent' | 'verdict' | 'tenant', string>>

/** What a search can ask for, the most selective first, with the terms that lead to a receipt. */
export const TERMS = {
  // A read that names a resource is found by that.
  action: (_, call) => (call?.does.includes('read') && !call.reads.some(isNamedKey) ? [call.action] : NONE),
  target: (_, call) => call?.targets.flatMap(termsOfTarget) ?? NONE,
  resource: (_, call) =>
    call ? resourcesOf(call).flatMap((key) => [...withFolders(key), key.slice(key.indexOf(':') + 1)]) : NONE,
  hold: ({ hold }) => one(hold),
  request: ({ request }) => one(request),
  rule: ({ rule }) => one(rule),
  tool: (receipt) => ofCalls(receipt, receipt.tool),
  principal: ({ principal }) => one(principal),
  agent: ({ agent }) => one(agent),
  verdict: (receipt) => ofCalls(receipt, receipt.verdict),
  kind: ({ kind }) => [kind],
  tenant: ({ tenant = '' }) => [tenant],
} satisfies Record<string, TermsOf>

type TermsOf = (receipt: Named, call: CallRecord | undefined) => readonly string[]
export type Field = keyof typeof TERMS
export const FIELDS = Object.keys(TERMS) as Field[]
