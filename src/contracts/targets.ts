import { posix } from 'node:path'
import type { Target, TargetKind } from './contract.js'
import { parseAddressList, visibleAddresses } from './mail-addresses.js'
import { hostOfUrl, parseUrl } from './urls.js'

const MAX_CHARS: Record<TargetKind, number> = {
  email: 65_536,
  url: 65_536,
  path: 4096,
  account: 320,
  name: 1024,
}
const DRIVE = /^[a-z]:[\\/]/i
/** Windows drops trailing spaces and dots, which can turn such a segment into `..`. */
const DISGUISED_DOTS = /\/(?!\.\.?(?:\/|$))[. ]+(?:\/|$)/

function parsePath(text: string): string | undefined {
  const drive = DRIVE.test(text) ? text.slice(0, 2).toUpperCase() : ''
  const rooted = drive ? text.slice(2).replaceAll('\\', '/') : text
  if (!rooted.startsWith('/') || rooted.includes('\0')) return undefined
  if (drive && DISGUISED_DOTS.test(rooted)) return undefined
  const path = posix.normalize(rooted.normalize('NFC'))
  return drive + (path.length > 1 && path.endsWith('/') ? path.slice(0, -1) : path)
}

function parseAccount(text: string): string | undefined {
  // Where an account is a mail address, a hyphen tells two people apart.
  const compact = text.replace(text.includes('@') ? /\p{Zs}/gu : /[\p{Zs}-]/gu, '')
  // ASCII only, since upper-casing turns `ß` and `ſ` into the letters of another account.
  return /\p{C}/u.test(compact) ? undefined : compact.replace(/[a-z]+/g, (letters) => letters.toUpperCase())
}

function parseName(text: string): string | undefined {
  return /\p{Cc}/u.test(text) ? undefined : text.toLowerCase().normalize('NFC')
}

/** Unlike `trim`, this leaves a byte-order mark, which a tool would not drop either. */
function trimSpace(text: string): string {
  return text.includes('\ufeff') ? text : text.trim()
}

const PARSERS: Record<TargetKind, (text: string) => string | string[] | undefined> = {
  email: (text) => parseAddressList(trimSpace(text)),
  url: (text) => parseUrl(trimSpace(text)),
  path: parsePath,
  account: (text) => parseAccount(trimSpace(text)),
  name: (text) => parseName(trimSpace(text)),
}

/** Never empty: what cannot be parsed whole is one unparsed target, then any addresses still seen in it. */
export function parseTargets(kind: TargetKind, text: string): Target[] {
  const parsed = text.length <= MAX_CHARS[kind] && PARSERS[kind](text)
  if (Array.isArray(parsed)) return parsed.map((value) => ({ kind, value }))
  if (parsed) return [{ kind, value: parsed }]
  const seen = kind === 'email' ? visibleAddresses(text.slice(0, MAX_CHARS.email)) : []
  return [{ kind, value: text, unparsed: true }, ...seen.map((value) => ({ kind, value }))]
}

/** The normalised value of a text that is exactly one target of the kind. */
export function parseOneTarget(kind: TargetKind, text: string): string | undefined {
  const parsed = text.length <= MAX_CHARS[kind] && PARSERS[kind](text)
  if (Array.isArray(parsed)) return parsed.length === 1 ? parsed[0] : undefined
  return parsed || undefined
}

/** The domain of a mail address, or the host of a URL without its port. */
export function hostOf({ kind, value, unparsed }: Target): string | undefined {
  if (unparsed) return undefined
  if (kind === 'email') return value.slice(value.indexOf('@') + 1)
  return kind === 'url' ? hostOfUrl(value) : undefined
}
