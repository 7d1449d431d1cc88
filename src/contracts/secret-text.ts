// Tells a secret by its form, or by the name that it is set under. A wrong yes costs a question, so files of
// examples and fixtures must mostly pass.

const FORMS = [
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\[rn]|[\w-]{1,20}: [^\n]{0,80})*([\w+/=]{40,4096})/g,
  /\b((?:gh[pousr]_|npm_|hf_|dop_v1_|shp(?:at|ss)_)[A-Za-z0-9]{32,255})\b/g,
  /\b((?:github_pat_|glpat-|pypi-AgE|xox[abeprs]-|xapp-|sk-(?:ant|proj|or|svcacct)-|AIza|GOCSPX-|sb_secret_)[\w-]{20,255})/g,
  /\b((?:[rs]k_live_|whsec_|sk-)[A-Za-z0-9]{24,255})\b/g,
  /\b((?:AKIA|ASIA)[A-Z2-7]{16})\b/g,
  /\b(SG\.[\w-]{22}\.[\w-]{43}|AGE-SECRET-KEY-1[A-Z0-9]{58})\b/g,
  /\bhooks\.slack\.com\/services\/T\w{8,12}\/B\w{8,12}\/(\w{24})/g,
]
const SECRET_NAME =
  /pass(?!(?:ed|es|ing|ive|through)(?![a-z]))|pwd|secret|token(?!s|iz)|key(?!board|word|map)|credential|auth(?!or(?!iz))|cookie|private|salt|dsn|webhook|(?<![a-z])pin(?![a-z])/i
/** Such a name says where a secret is, or something about it. */
const ABOUT_A_SECRET =
  /(?:^(?:OLD)?PWD|[_.-](?:file|path|dir|sock|ttl|timeout|length|enabled|url|uri|host|port))$/i
const PASSWORD_IN_URL = /:\/\/[^\s/:@]{0,256}:([^\s/@]{1,256})@/
const PLACEHOLDER =
  /^(?:|true|false|null|none|\$\{\w+\}|\$[A-Z_]+|<[^>]*>|\{\{.*\}\}|\.{3}|\*+|x{3,}|change[_-]?(?:me|it|this)|todo|your[_ -][a-z_ -]*)$/i
const MADE_UP = /example|placeholder|dummy|fake|(.)\1{5}|abcdefg|1234567/i
const RANDOM_RUN = /(?=[\w+/-]{0,64}\d)(?=[\w+/-]{0,64}[a-z])[A-Za-z0-9+]{24}/i
const COMMENT = /^(?:[#;]|\/\/(?!\S*:_)|\[[^\]]*\]$|$)/
const SETTING = /^(?:export )?([\w.@/-]{1,200}(?::[\w-]{1,80}(?==))?)(?:\s*[=:]\s*|\s+|$)(.*)$/
const PLAIN_VALUE = /^(?:[\d.]{1,15}[a-z]{0,2}|[a-z_ ,-]{1,24}|(?:https?:\/\/|\.{0,2}\/)[\w.:/-]{0,120})$/i

const unquoted = (value: string) => value.trim().replace(/^(["'])(.*)\1$/s, '$2')

/** The values that their form alone gives away, such as a private key or a provider's token. */
export function secretsIn(text: string): string[] {
  // `matchAll` copies its pattern, which costs more than searching a short text.
  const found = FORMS.filter((form) => text.search(form) >= 0).flatMap((form) =>
    Array.from(text.matchAll(form), ([, value = '']) => value),
  )
  return found.filter((value) => !MADE_UP.test(value.slice(-32)))
}

/** Whether a variable or a setting holds a secret. */
export function isSecret(name: string, written: string): boolean {
  const value = unquoted(written)
  if (PLACEHOLDER.test(value)) return false
  const password = PASSWORD_IN_URL.exec(value)?.[1]
  if (secretsIn(value).length > 0 || (password !== undefined && !PLACEHOLDER.test(password))) return true
  return (
    SECRET_NAME.test(name) &&
    (!ABOUT_A_SECRET.test(name) || (value.includes('://') && RANDOM_RUN.test(value)))
  )
}

/** A file's lines as names and values. A line that is neither a comment nor a setting has no name. */
export function settingsIn(text: string): [name: string, value: string][] {
  const lines = text.split('\n').map((line) => line.trim())
  return lines
    .filter((line) => !COMMENT.test(line) || /^#\s*\w+=/.test(line))
    .map((line) => SETTING.exec(line.replace(/^#\s*/, '')) ?? [line, '', line])
    .map(([, name = '', value = '']) => [name, unquoted(value.replace(/\s#.*/, ''))])
}

/** Whether a file whose path says that it is secret is sure to hold nothing but plain settings. */
export function holdsNoSecret(text: string): boolean {
  const isPlain = ([name, value]: [string, string]) =>
    // A word alone on its line may be a password, unless it is spelt as an option.
    (value !== '' ||
      /^(?:[A-Z][A-Z\d]*_[A-Z\d_]+|[a-z]+(?:-[a-z]+)+)$/.test(name) ||
      text.includes(`${name}=`)) &&
    name !== '' &&
    !isSecret(name, value) &&
    (PLACEHOLDER.test(value) || (PLAIN_VALUE.test(value) && !SECRET_NAME.test(value)))
  return !RANDOM_RUN.test(text) && settingsIn(text).every(isPlain)
}
