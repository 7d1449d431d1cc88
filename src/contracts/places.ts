import type { Target } from './contract.js'
import { isPublicSuffix, parseDomain } from './hosts.js'
import { parseAddress } from './mail-addresses.js'
import { parseOneTarget } from './targets.js'
import { hostOfUrl } from './urls.js'

/** Somewhere that a policy or a person has declared their own. */
export interface Place {
  /** For display. `parsePlace` reads it back as the same place from any folder, except for a `domain`. */
  text: string
  kind:
    | 'address'
    | 'mail'
    | 'host'
    | 'url'
    | 'path'
    | 'repository'
    | 'account'
    | 'name'
    | 'domain'
    | 'reading'
  /** What `Places` looks up, each as `space:value`. */
  keys: string[]
}

/** A place that a yes to a held call also endorses: for a period, or else for the rest of the request. */
export interface Leave {
  place: Place
  forMs?: number
}

const REPOSITORY = /^([a-z0-9][\w-]*)\/(?!\.\.?$)([\w.-]+|\*)$/i
const GITHUB_REPOSITORY = /^github\.com\/([^/]+\/[^/]+?)(?:\.git)?(?:\/|$)/
/** Dots, slashes and controls that a server may decode, once or twice, after the prefix was checked. */
const MAY_CLIMB = /%(?:2e|2f|5c|25|[01][0-9a-f]|c[01]|e0%80|ef%bc%(?:8e|8f|bc)|u)|\/\.\.[;%]/i
const PATH_MAY_CLIMB = /%(?:25)*(?:2e|2f|5c)|\\\.\.|\.\.\\/i

function place(kind: Place['kind'], text: string, ...keys: string[]): Place {
  return { text, kind, keys }
}

/** A domain, with its `*.` if it has one. */
function parseDomainPattern(text: string): string | undefined {
  if (!text.startsWith('*.')) return parseDomain(text)
  const domain = parseDomain(text.slice(2))
  return domain && !isPublicSuffix(domain) ? `*.${domain}` : undefined
}

function absolutePath(text: string, folder: string, home: string): string | undefined {
  if (/^(?:\/|[a-z]:[\\/])/i.test(text)) return text
  if (/^~(?:[\\/]|$)/.test(text)) return home && `${home}/${text.slice(1)}`
  return /^\.\.?(?:[\\/]|$)/.test(text) ? folder && `${folder}/${text}` : undefined
}

function urlPlace(text: string): Place | undefined {
  const url = text.includes('*') ? undefined : parseOneTarget('url', text)
  if (!url) return undefined
  const prefix = /[?#]/.test(url) ? url : url.replace(/(?<!\/)\/+$/, '')
  const shown = parseOneTarget('url', prefix) ? prefix : `https://${prefix}`
  return prefix === hostOfUrl(url)
    ? place('host', shown, `host:${prefix}`)
    : place('url', shown, `url:${prefix}`)
}

export function parsePlace(written: string, from: { folder: string; home: string }): Place | undefined {
  const text = written.trim()
  if (text.startsWith('read:')) {
    const site = urlPlace(text.slice('read:'.length))
    return site?.kind === 'host' ? place('reading', `read:${site.text}`, `read:${site.keys[0]}`) : undefined
  }
  for (const kind of ['account', 'name'] as const) {
    if (!text.startsWith(`${kind}:`)) continue
    const value = parseOneTarget(kind, text.slice(kind.length + 1))
    return value ? place(kind, `${kind}:${value}`, `${kind}:${value}`) : undefined
  }
  const absolute = absolutePath(text, from.folder, from.home)
  if (absolute !== undefined) {
    const path = parseOneTarget('path', absolute)
    return path ? place('path', path, `path:${path.replace(/\/$/, '')}`) : undefined
  }
  if (/^\*?@/.test(text)) {
    const domain = parseDomainPattern(text.slice(text.indexOf('@') + 1))
    return domain ? place('mail', `@${domain}`, `mail:${domain}`) : undefined
  }
  const address = parseAddress(text)
  if (address) return place('address', address, `email:${address}`)
  if (text.startsWith('*.')) {
    const hosts = parseDomainPattern(text)
    return hosts ? place('host', hosts, `host:${hosts}`) : undefined
  }
  if (REPOSITORY.test(text) && !text.startsWith('localhost/')) {
    const repository = text.toLowerCase().replace(/(?<=[^/])\.git$/, '')
    return place('repository', repository, `repository:${repository}`)
  }
  return urlPlace(text)
}

/** An organisation's domain: mail and URLs at it and its `www.`, and with `*.` at its subdomains too. */
export function domainPlace(text: string): Place | undefined {
  const pattern = parseDomainPattern(text.trim())
  if (!pattern) return undefined
  const domain = pattern.replace('*.', '')
  const hosts = [domain, pattern === domain ? `www.${domain}` : pattern]
  return place('domain', pattern, ...hosts.flatMap((host) => [`mail:${host}`, `host:${host}`]))
}

export class Places {
  readonly #keys: ReadonlySet<string>
  /** No longer prefix can match, which bounds the look-ups for a target of many segments. */
  readonly #longestKeyChars: number

  constructor(readonly all: readonly Place[]) {
    const keys = all.flatMap((place) => place.keys)
    this.#keys = new Set(keys)
    this.#longestKeyChars = keys.reduce((longest, key) => Math.max(longest, key.length), 0)
  }

  covers({ kind, value, unparsed }: Target): boolean {
    if (unparsed || this.#keys.size === 0) return false
    if (this.#keys.has(`${kind}:${value}`)) return true
    switch (kind) {
      case 'email':
        return this.#coversDomain('mail', value.slice(value.indexOf('@') + 1))
      case 'url':
        return this.#coversUrl(value)
      case 'path':
        return this.#coversPrefix('path', value, PATH_MAY_CLIMB)
      case 'name':
        return this.#coversRepository(value)
      case 'account':
        return false
    }
  }

  /** Whether a call with no effect may aim at the target, though no other may. */
  coversReading({ kind, value, unparsed }: Target): boolean {
    return kind === 'url' && !unparsed && this.#keys.has(`read:host:${hostOfUrl(value)}`)
  }

  /** Whether the place adds nothing to these. */
  include({ kind, text, keys }: Place): boolean {
    if (kind === 'path') return this.covers({ kind, value: text })
    if (kind === 'reading' && this.covers({ kind: 'url', value: text.slice('read:'.length) })) return true
    return keys.every((key) => this.#keys.has(key))
  }

  #coversDomain(space: 'mail' | 'host', domain: string): boolean {
    if (this.#keys.has(`${space}:${domain}`)) return true
    const start = domain.length - this.#longestKeyChars
    for (let dot = domain.indexOf('.', start); dot >= 0; dot = domain.indexOf('.', dot + 1)) {
      if (this.#keys.has(`${space}:*${domain.slice(dot)}`)) return true
    }
    return false
  }

  #coversPrefix(space: 'url' | 'path', value: string, mayClimb: RegExp): boolean {
    for (let end = value.indexOf('/'); end >= 0 && end < this.#longestKeyChars; ) {
      if (this.#keys.has(`${space}:${value.slice(0, end)}`) && !mayClimb.test(value.slice(end))) return true
      end = value.indexOf('/', end + 1)
    }
    return false
  }

  #coversUrl(value: string): boolean {
    if (this.#coversDomain('host', hostOfUrl(value))) return true
    const page = /^[^?#]*/.exec(value)?.[0] ?? ''
    if (this.#coversPrefix('url', `${page}/`, MAY_CLIMB)) return true
    const repository = GITHUB_REPOSITORY.exec(page)?.[1]
    return (
      repository !== undefined && !MAY_CLIMB.test(page) && this.#coversRepository(repository.toLowerCase())
    )
  }

  #coversRepository(name: string): boolean {
    const owner = REPOSITORY.exec(name)?.[1]
    if (!owner) return false
    return this.#keys.has(`repository:${name}`) || this.#keys.has(`repository:${owner}/*`)
  }
}
