import { createRequire } from 'node:module'
import { domainToASCII, domainToUnicode } from 'node:url'

const MAX_DOMAIN_CHARS = 253
const DOMAIN = /^(?:[a-z0-9_][a-z0-9_-]*\.)*[a-z][a-z0-9-]*$/
/** The two IDNA standards send these letters to different domains. */
const DEVIATIONS = /[ßς\u200c\u200d]/
const OCTET = '(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)'
export const IPV4 = new RegExp(`^(?:${OCTET}\\.){3}${OCTET}$`)

/** A domain in lower-case ASCII, unless resolvers could disagree on which one is meant. */
export function parseDomain(text: string): string | undefined {
  if (text.length > MAX_DOMAIN_CHARS) return undefined
  const written = (text.endsWith('.') ? text.slice(0, -1) : text).toLowerCase()
  if (DOMAIN.test(written)) return written
  if (DEVIATIONS.test(written)) return undefined
  const ascii = domainToASCII(written)
  const isFaithful = domainToUnicode(ascii) === written.normalize('NFC')
  return isFaithful && ascii.length <= MAX_DOMAIN_CHARS && DOMAIN.test(ascii) ? ascii : undefined
}

let suffixList: typeof import('tldts') | undefined

/** The list takes tens of milliseconds to load, and most commands never need it. */
function suffixes(): typeof import('tldts') {
  suffixList ??= createRequire(import.meta.url)('tldts') as typeof import('tldts')
  return suffixList
}

/** Whether strangers can register names directly under it, as with `co.uk` or `github.io`. */
export function isPublicSuffix(domain: string): boolean {
  return suffixes().getPublicSuffix(`x.${domain}`, { allowPrivateDomains: true })?.endsWith(domain) ?? true
}

export function isTopLevelDomain(label: string): boolean {
  return suffixes().parse(`x.x.${label}`, { extractHostname: false }).isIcann === true
}
