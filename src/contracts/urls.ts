import { IPV4 } from './hosts.js'

const UNSAFE = /[\s\p{C}\p{Default_Ignorable_Code_Point}\\]/u
const WEB_SCHEME = /^https?:\/\//i
const HOST = /^(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$/
/** Clients and servers disagree on whether these climb. */
const ENCODED_DOT_SEGMENT = /^[^?#]*\/(?:%2e(?:%2e|\.)?|\.%2e)(?:[/?#]|$)/i
const SCP_REMOTE = /^[\w-]+@([\w.-]+):(?!\d+(?:\/|$))\/?([\w.~/-]+)$/
const SSH_REMOTE = /^ssh:\/\/(?:[\w-]+@)?([\w.-]+)(?::22|(:\d+))?\/([\w.~/-]+)$/i

function parseWebUrl(address: string, hasScheme: boolean): string | undefined {
  const authority = /^[^/?#]*/.exec(address)?.[0]
  if (!authority || /[@%]/.test(authority) || ENCODED_DOT_SEGMENT.test(address)) return undefined
  const url = URL.parse(`http://${address}`)
  if (!url) return undefined
  const host = url.hostname.endsWith('.') ? url.hostname.slice(0, -1) : url.hostname
  if (!HOST.test(host)) return undefined
  // Without a scheme, `tel:5550` and `1.5` would pass for hosts.
  const looksLikeHost = IPV4.test(host) ? authority.startsWith(host) : /[.[]|^localhost$/.test(host)
  if (!hasScheme && !looksLikeHost) return undefined
  const port = url.port === '' || url.port === '443' ? '' : `:${url.port}`
  const rest = url.pathname + url.search + url.hash
  return host + port + (rest === '/' ? '' : rest)
}

function parseRemote(authority: string, path: string): string | undefined {
  if (/(?:^|\/)\.\.?(?:\/|$)/.test(path)) return undefined
  return parseWebUrl(`${authority}/${path.replace(/(?<=[^/.])\.git\/?$/, '')}`, true)
}

/** `host[:port][/path][?query][#fragment]`, for a web address or a git remote. */
export function parseUrl(text: string): string | undefined {
  if (UNSAFE.test(text)) return undefined
  const scheme = WEB_SCHEME.exec(text)?.[0]
  if (scheme) return parseWebUrl(text.slice(scheme.length), true)
  const scp = SCP_REMOTE.exec(text)
  if (scp) return parseRemote(scp[1] ?? '', scp[2] ?? '')
  const ssh = SSH_REMOTE.exec(text)
  if (ssh) return parseRemote(`${ssh[1]}${ssh[2] ?? ''}`, ssh[3] ?? '')
  return /^[^/?#]*:\//.test(text) ? undefined : parseWebUrl(text, false)
}

/** The host of what `parseUrl` returned. */
export function hostOfUrl(value: string): string {
  return /^(?:\[[^\]]*\]|[^:/]*)/.exec(value)?.[0] ?? ''
}
