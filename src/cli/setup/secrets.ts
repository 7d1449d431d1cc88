import type { UpstreamSpec } from '../../upstreams/upstream.js'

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

export function hide(text: string, secrets: readonly string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text)
}
