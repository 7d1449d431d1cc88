// Real values go into a request only where a credential belongs. Anywhere else the host might store or publish them.
import { Transform } from 'node:stream'
import type { Secret, StandIns } from '../stand-ins.js'

const CREDENTIAL = /auth|cookie|key|token|secret|pass|credential/i
const MAX_PARSED_BYTES = 1 << 20
const MIN_HIDDEN_CHARS = 6

export interface Outgoing {
  url: URL
  method: string
  headers: Record<string, string>
  body: Buffer
}

export type Swap = Pick<Secret, 'value' | 'standIn'>

const basicOf = (header: string) => /^basic (\S+)$/i.exec(header)?.[1]

/** The request with real values in it, and the secrets that it then carries, put in or not. */
export function withRealValues(request: Outgoing, standIns: StandIns): { request: Outgoing; used: Secret[] } {
  const used = new Set<Secret>()
  const fill = (text: string) =>
    standIns.foundIn(text).reduce((filled, secret) => {
      used.add(secret)
      return filled.replaceAll(secret.standIn, () => secret.value)
    }, text)
  const fillField = (name: string, value: string) =>
    CREDENTIAL.test(name) && standIns.foundIn(value).some(({ standIn }) => standIn === value)
      ? fill(value)
      : value
  const fillForm = (form: string) =>
    form.replace(
      /(?<=^|[?&])([\w.-]+)=([\w-]+)(?=&|$)/g,
      (_, name, value) => `${name}=${encodeURIComponent(fillField(name, value))}`,
    )
  const decoded = (header: string) => Buffer.from(basicOf(header) ?? '', 'base64').toString()
  const fillHeader = (name: string, value: string) => {
    if (!CREDENTIAL.test(name)) return value
    const isInBasic = standIns.foundIn(decoded(value)).length > 0
    return isInBasic ? `Basic ${Buffer.from(fill(decoded(value))).toString('base64')}` : fill(value)
  }

  const values = Object.values(request.headers)
  const texts = [request.url.href, ...values, ...values.map(decoded)].join('\n')
  for (const secret of [...standIns.exposedIn(texts), ...standIns.exposedIn(request.body)]) used.add(secret)
  const url = new URL(request.url)
  url.search = fillForm(url.search)
  const headers = Object.entries(request.headers).map(([name, value]) => [name, fillHeader(name, value)])
  let { body } = request
  if (body.length <= MAX_PARSED_BYTES && standIns.foundIn(body.toString()).length > 0) {
    const type = request.headers['content-type'] ?? ''
    if (type.includes('x-www-form-urlencoded')) body = Buffer.from(fillForm(body.toString()))
    // A field within a string has its quotes escaped, and does not match.
    if (type.includes('json'))
      body = Buffer.from(
        body
          .toString()
          .replace(
            /(?<=[{,]\s*)"([\w.-]+)"\s*:\s*"([\w-]+)"/g,
            (_, name, value) => `"${name}":${JSON.stringify(fillField(name, value))}`,
          ),
      )
  }
  return { request: { ...request, url, headers: Object.fromEntries(headers), body }, used: [...used] }
}

/** The text with stand-ins for the real values. */
export const withStandIns = (text: string, secrets: readonly Swap[]) =>
  secrets
    .filter(({ value }) => value.length >= MIN_HIDDEN_CHARS)
    .reduce(
      (hidden, { value, standIn }) => hidden.replaceAll(Buffer.from(value).toString('latin1'), standIn),
      text,
    )

/** The same for a stream, such as an answer that repeats the key. Only what may begin a value is kept back. */
export function hiding(secrets: readonly Swap[]): Transform {
  const values = secrets.map(({ value }) => Buffer.from(value).toString('latin1'))
  const longest = Math.max(...values.map(({ length }) => length))
  let kept = ''
  return new Transform({
    transform(chunk: Buffer, _, done) {
      const text = withStandIns(kept + chunk.toString('latin1'), secrets)
      let cut = Math.max(text.length - longest, 0)
      while (cut < text.length && !values.some((value) => value.startsWith(text.slice(cut)))) cut++
      kept = text.slice(cut)
      done(null, Buffer.from(text.slice(0, cut), 'latin1'))
    },
    flush: (done) => done(null, Buffer.from(kept, 'latin1')),
  })
}
