import { isJsonObject, type Json, type JsonObject, writeJson } from '../base/json.js'
import type { UpstreamOutcome, UpstreamSpec } from './upstream.js'

/** Shorter values, such as `true` or `info`, are settings, and hiding them would garble every line. */
const MIN_SECRET_CHARS = 8
const MAX_LINE_CHARS = 2000

export type Redact = (text: string) => string

/** Hides the upstream's credentials in a text. */
export function redactorFor(spec: UpstreamSpec): Redact {
  const values = Object.values(spec.kind === 'stdio' ? spec.env : spec.headers)
  const tokens = values.flatMap((value) => /^(?:bearer|basic) +(\S+)$/i.exec(value.trim())?.[1] ?? [])
  // A key of several lines reaches the log one line at a time.
  const parts = values.flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())])
  const secrets = [...parts.filter((part) => part.length >= MIN_SECRET_CHARS), ...tokens]
  const spellings = new Set(secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]))
  const longestFirst = [...spellings].sort((a, b) => b.length - a.length)
  const hide = (text: string, secret: string) => text.replaceAll(secret, '[redacted]')
  return (text) => [...(spec.bearer?.recentTokens ?? []), ...longestFirst].reduce(hide, text)
}

type Answered = Extract<UpstreamOutcome, { status: 'answered' }>

/** A server may quote a token in a result, which the agent reads and the log keeps. */
export function redactAnswer(outcome: Answered, redact: Redact): Answered {
  if (redact(outcome.text) === outcome.text) return outcome
  const clean = (value: Json): Json => {
    if (typeof value === 'string') return redact(value)
    if (Array.isArray(value)) return value.map(clean)
    if (!isJsonObject(value)) return value
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [redact(key), clean(each as Json)]))
  }
  const result = clean(outcome.result) as JsonObject
  return { status: 'answered', result, text: writeJson(result) }
}

/** One short line that cannot steer a terminal. Redact first: a secret that is cut in two is not found. */
export function asLogLine(text: string): string {
  const line = text.slice(0, MAX_LINE_CHARS).replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, ' ')
  return text.length > MAX_LINE_CHARS ? `${line}…` : line
}
