import { createHmac } from 'node:crypto'
import { basename } from 'node:path'
import { isSecret, secretsIn } from '../contracts/secret-text.js'

export interface Secret {
  name: string
  /** The file that holds it, or `the environment`. */
  source: string
  value: string
  standIn: string
  /** The host that its own file gives it to, as a line of `.npmrc` does. */
  host?: string
}

export const ENVIRONMENT = 'the environment'
const STAND_IN = /standin[0-9a-f]{24}/g
/** Libraries check these before they send a key. */
const PREFIX = /^(?:sk-(?:ant-|proj-)?|[rs]k_(?:live|test)_|gh[pousr]_|github_pat_|xox[a-z]-|npm_|hf_|whsec_)/
const PASSWORD_IN_URL = /(?<=:\/\/[^\s/:@]{0,256}:)[^\s/@]{1,256}(?=@([^\s/]+))/g
const RANDOM_RUN = /(?=[a-z]{0,15}\d)(?=\d{0,15}[a-z])[a-z0-9]{16}/i
const NOT_SECRET_VARIABLE = /^(?:GIT_CONFIG_KEY_\d+|GOPRIVATE)$/
const SETTINGS_FILE =
  /(?:^\.env|\.env$|^\.dev\.vars$|^credentials$|^\.(?:npm|pypi)rc$|\.(?:ya?ml|toml|ini|tfvars)$)/i
/** A name and its value, which may be quoted and then span lines; or else any one line. */
const SETTING =
  /^([ \t]*(?:export[ \t]+)?(\/\/\S+?:\w+|@?[\w.-]{1,80}(?::registry)?)[ \t]*(?:=|:(?=\s))[ \t]*)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\r\n]*?))(?:[ \t]+#.*|[ \t]*)$|^.+$/gm
/** A variable and its value, as a POSIX shell or fish sets it. A value that is worked out is no secret itself. */
const ASSIGNMENT = /\b(?:(\w{1,80})=|set(?: -\w+)+ (\w{1,80}) )["']?([^\s"'`$;()]+)(?=[\s"';]|$)/g
const MAX_SECRETS = 10_000
/** Shorter values turn up in honest text by chance. */
const MIN_RECOGNISED_CHARS = 12

/** The secrets that one sandbox has stand-ins for. A stand-in is the same in every conversation, so copies stay good. */
export class StandIns {
  readonly #secrets = new Map<string, Secret>()

  constructor(
    private readonly key: string,
    /** Whether the person has let the sandbox have the real value. */
    private readonly isRevealed: (secret: Secret) => boolean,
  ) {}

  get all(): Secret[] {
    return [...this.#secrets.values()]
  }

  /** The secrets whose stand-ins are in the text. */
  foundIn(text: string): Secret[] {
    return text.search(STAND_IN) < 0 ? [] : this.all.filter(({ standIn }) => text.includes(standIn))
  }

  /** The secrets whose real values are in the text. */
  exposedIn(text: string | Buffer): Secret[] {
    return this.all.filter(({ value }) => value.length >= MIN_RECOGNISED_CHARS && text.includes(value))
  }

  forEnvironment(env: Record<string, string>): Record<string, string> {
    const shown = (name: string, value: string) =>
      isSecret(name, value) && !NOT_SECRET_VARIABLE.test(name) && !/^\/[\w.-]+\/|^\d{1,6}$/.test(value)
        ? this.#forValue(name, ENVIRONMENT, value)
        : value
    return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, shown(name, value)]))
  }

  /** A secret file's text as the sandbox sees it. Whatever is not understood is left out. */
  forFile(path: string, text: string): string {
    const shown = (name: string, value: string) =>
      isSecret(name, value) || RANDOM_RUN.test(value) ? this.#forValue(name, path, value) : value
    if (path.endsWith('.json')) return forJson(text, shown)
    if (!SETTINGS_FILE.test(basename(path))) return ''
    const lines = text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n')
    return lines.replace(
      SETTING,
      (line, start?: string, name = '', double?: string, single?: string, bare = '') => {
        if (start === undefined || RANDOM_RUN.test(name.replace(/^\/\/.*:/, '')))
          return /^\[[\w .-]{1,80}\]$/.test(line) ? line : ''
        const quote = double !== undefined ? '"' : single !== undefined ? "'" : ''
        return `${start}${quote}${shown(name, double ?? single ?? bare)}${quote}`
      },
    )
  }

  /** A shell's start-up file, with the stand-ins that the variables which it sets have in the environment. */
  forShell(text: string): string {
    const set = text.replace(ASSIGNMENT, (whole, posix, fish, value: string) => {
      const name = posix ?? fish
      const isPath = value.startsWith('~/')
      return isPath
        ? whole
        : `${whole.slice(0, -value.length)}${this.forEnvironment({ [name]: value })[name]}`
    })
    return secretsIn(set)
      .filter((value) => value.search(STAND_IN) < 0)
      .reduce((shown, value) => shown.replaceAll(value, 'standin'), set)
  }

  /** The text with a stand-in for the password of each address in it, which belongs to that address's host. */
  forAddresses(path: string, text: string): string {
    return text.replace(PASSWORD_IN_URL, (value, host) =>
      this.#add({ name: host, source: path, value, host }),
    )
  }

  #forValue(name: string, source: string, value: string): string {
    if (value.search(STAND_IN) >= 0) return value
    // The rest of a database's address is needed to tell where it is.
    const bare = value.replace(PASSWORD_IN_URL, '')
    if (bare !== value && !RANDOM_RUN.test(bare))
      return value.replace(PASSWORD_IN_URL, (password, host) =>
        this.#add({ name, source, value: password, host: value.startsWith('https:') ? host : undefined }),
      )
    return this.#add({ name, source, value, host: /^\/\/([^/]+)/.exec(name)?.[1] })
  }

  #add(found: Omit<Secret, 'standIn'>): string {
    const { name, source, value } = found
    const digest = createHmac('sha256', this.key)
      .update(JSON.stringify([source, name, value]))
      .digest('hex')
    const secret = { ...found, standIn: `${PREFIX.exec(value)?.[0] ?? ''}standin${digest.slice(0, 32)}` }
    if (this.#secrets.size < MAX_SECRETS) this.#secrets.set(secret.standIn, secret)
    return this.isRevealed(secret) ? value : secret.standIn
  }
}

function forJson(text: string, shown: (name: string, value: string) => string): string {
  try {
    const isScalar = (value: unknown) => typeof value === 'string' || typeof value === 'number'
    const replaced = (name: string, value: unknown) => {
      // A member of a list has no name to go by.
      const seen = isScalar(value) && shown(/^\d*$/.test(name) ? 'secret' : name, String(value))
      return seen === false || seen === String(value) ? value : seen
    }
    return JSON.stringify(JSON.parse(text), replaced, 2)
  } catch {
    return ''
  }
}
