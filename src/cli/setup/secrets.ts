import { isAbsolute } from 'node:path'
import type { UpstreamSpec } from '../../upstreams/upstream.js'
import { literal, mapValues, type WrittenUpstream } from './upstream-of.js'

const SECRET_NAME = /token|secret|passw|key|auth|credential|cookie|(?<![a-z])pat(?![a-z])/i
const URL_SECRET = /:\/\/[^\s/:@]{0,200}:([^\s/@]{1,500})@|[?&][\w-]{1,50}=([^\s&#]+)/g
const MIN_SECRET_CHARS = 8

/** The values that look like credentials, by their names and by where they stand. */
export function secretsOf(spec: UpstreamSpec): string[] {
  const [named, texts] = spec.kind === 'stdio' ? [spec.env, spec.args] : [spec.headers, [spec.url]]
  const pairs = [
    ...Object.entries(named),
    ...texts.flatMap((text, index) => {
      const [, name, value] = /^([\w-]+)[=:] ?(.+)$/s.exec(text) ?? []
      const flag = texts[index - 1]
      return [[name, value], flag?.startsWith('-') ? [flag, text] : []]
    }),
  ]
  const values = [
    ...pairs.flatMap(([name = '', value = '']) =>
      SECRET_NAME.test(name) ? [value, value.replace(/^(bearer|basic) +/i, '')] : [],
    ),
    ...[...texts, ...Object.values(named)].flatMap((text) =>
      [...text.matchAll(URL_SECRET)].map(([, password, parameter]) => password ?? parameter ?? ''),
    ),
  ]
  return values.filter((value) => value.length >= MIN_SECRET_CHARS)
}

/** The upstream with `${file:…}` in place of each secret that is written out in it. `keep` returns the file. */
export function withSecretsMoved(
  upstream: WrittenUpstream,
  secrets: readonly string[],
  keep: (secret: string) => string,
): WrittenUpstream {
  const movable = secrets.filter((secret) => secret === secret.trim() && !isAbsolute(secret))
  const moved = (text: string): string => {
    const secret = movable.find((each) => text.includes(literal(each)))
    // One placeholder cannot stand inside another's default.
    if (secret === undefined || text.replaceAll('$$', '').includes('${')) return text
    return text
      .split(literal(secret))
      .map(moved)
      .join(`\${file:${keep(secret)}}`)
  }
  const { args, env, url, headers } = upstream
  return {
    ...upstream,
    args: args?.map(moved),
    env: env && mapValues(env, moved),
    url: url && moved(url),
    headers: headers && mapValues(headers, moved),
  }
}

export function hide(text: string, secrets: readonly string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text)
}
