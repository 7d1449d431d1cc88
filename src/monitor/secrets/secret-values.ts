import { isJsonObject, type Json } from '../../base/json.js'
import { DIGEST } from '../../contracts/secrets.js'
import type { Deployment } from '../../deployment/deployment.js'

// Guesses at which values are secret, where nothing says so. A wrong guess hides an ordinary word all through a
// request, so each asks for a telling name or a telling form.

const SECRET_NAME = /pass|pwd|secret|token|key|credential|auth|cookie/i
const SETTING = /^[ \t\d→]{0,16}(?:export )?"?([\w.-]{1,80})"? ?[=:] ?["']?([^\r\n]{4,4096})/gm
const PASSWORD_IN_URL = /:\/\/[^\s/:@]{0,256}:([^\s/@]{4,256})@/g
const LONG_WORD = /[\w+-]{16,}/g
const PATH = /^(?:[/~]|\.\.?\/|[a-z]:[\\/])/i
const VARIABLE = /\$\{([A-Za-z_]\w*)/g
/** After a colon, `secret:` is part of a resource's name. */
const STATED =
  /(?:(?:pass(?:word|phrase|wd)|(?<!:)secret|(?:api|private|secret|access)[ _-]?key|(?:_|access ?|api ?|auth ?)token)["']? ?[:=] ?|pass(?:word|phrase)(?: is)? )["'`]?([^\s"'`]{6,256})/gi
const ADDRESS = /@[\w-]+\.[a-z]|:\/\//i
const MIN_CREDENTIAL_CHARS = 8

/** Passwords in addresses, and long runs of letters and digits. */
function byForm(text: string): string[] {
  const passwords = Array.from(text.matchAll(PASSWORD_IN_URL), ([, password]) => password as string)
  return [
    ...passwords,
    ...(text.match(LONG_WORD) ?? []).filter((word) => /\d/.test(word) && /[a-z]/i.test(word)),
  ]
}

function byName(name: string, value: string): string[] {
  if (!SECRET_NAME.test(name) || value.length < 4 || PATH.test(value) || /^(?:true|false|null)$/.test(value))
    return []
  // Source code is full of lines such as `key: options`.
  const isSetting =
    name === name.toUpperCase() || /pass|secret/i.test(name) || /^\S*\d/.test(value.slice(0, 256))
  return isSetting ? [value] : []
}

/** The values in a result that is labelled secret, such as a `.env` file. */
export function secretValuesIn(value: Json, name = ''): string[] {
  if (value === null || typeof value === 'boolean') return []
  if (Array.isArray(value)) return value.flatMap((item) => secretValuesIn(item, name))
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, each]) => secretValuesIn(each, key))
  const text = String(value)
  const settings = Array.from(text.matchAll(SETTING), ([, key = '', written = '']) =>
    byName(key, written.trimEnd().replace(/["']?[,;]?$/, '')),
  )
  // A result that is one word is the secret itself.
  const whole = name === '' && /^\S{6,}\s*$/.test(text) ? [text.trim()] : byName(name, text)
  return [...whole, ...settings.flat(), ...byForm(text)]
}

/** What a person calls a secret in so many words. It needs a digit, or prose and source code would be full of them. */
export function secretsStatedIn(text: string): string[] {
  return text
    .split(DIGEST)
    .flatMap((part) => [...part.matchAll(STATED), ...part.matchAll(PASSWORD_IN_URL)])
    .map(([, value = '']) => value.replace(/[.,;)]+$/, ''))
    .filter((value) => value.length >= 6 && /\d/.test(value) && !PATH.test(value) && !ADDRESS.test(value))
}

/** The secrets of launchers and OAuth clients, and those that `env` and `headers` take from the environment. */
export function credentialsOf({ settings }: Deployment): string[] {
  const found = (written: unknown, key: string, section: string): string[] => {
    if (typeof written === 'object' && written !== null)
      return Object.entries(written).flatMap(([inner, each]) => found(each, inner, key))
    if (typeof written !== 'string') return []
    const isSecret = ['secret', 'clientSecret', 'botToken', 'appToken'].includes(key) || section === 'headers'
    if (!written.includes('${')) return isSecret && section !== 'headers' ? [written] : []
    return Array.from(written.matchAll(VARIABLE)).flatMap(([, variable = '']) => {
      const value = process.env[variable] ?? ''
      if (PATH.test(value) && !isSecret) return []
      if (isSecret || (section === 'env' && SECRET_NAME.test(`${key} ${variable}`))) return [value]
      return section === 'env' ? byForm(value) : []
    })
  }
  return found(settings, '', '').filter((value) => value.length >= MIN_CREDENTIAL_CHARS)
}
