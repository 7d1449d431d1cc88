import { homedir } from 'node:os'
import { basename, resolve, sep } from 'node:path'
import { parseEnv } from 'node:util'
import { InterlockError } from '../../base/errors.js'
import { containerRunOf } from '../../deployment/containers.js'
import { readUserFile } from '../../deployment/user-files.js'
import { absolutePath } from '../../policy/folders.js'
import type { ClientEntry, ClientServer } from './client-file.js'
import { type Dialect, dialectOf } from './dialects.js'

/** An entry of `upstreams` in interlock.yaml. */
export interface WrittenUpstream {
  command?: string
  args?: string[]
  cwd?: string
  env?: Record<string, string>
  url?: string
  headers?: Record<string, string>
}

export interface Translation {
  upstream: WrittenUpstream
  /** The variables that it needs, each as the client writes it, so that the client can pass it on. */
  variables: Record<string, string>
}

/** A child gets no other environment, and a desktop app does not have the shell's PATH. */
const ALWAYS_NEEDED = ['PATH', 'HOME', 'USERPROFILE', 'APPDATA', 'LOCALAPPDATA', 'PROGRAMFILES']
const LAUNCHER = /^(npx|npm|pnpm|pnpx|yarn|bunx?|deno|uvx?|pipx|docker|podman|cmd)(\.\w+)?$/i
const LAUNCHERS_NEED =
  /^(https?_proxy|no_proxy|npm_config_registry|UV_(DEFAULT_INDEX|INDEX_URL)|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|DOCKER_HOST|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY)$/i
const MAX_NAME_CHARS = 32

export const literal = (text: string) => text.replaceAll('$', () => '$$')
const refuse = (reason: string) => new InterlockError('invalid', reason)

export function mapValues(record: Record<string, string | null | undefined>, map: (text: string) => string) {
  return Object.fromEntries(
    Object.entries(record).flatMap(([key, text]) => (typeof text === 'string' ? [[key, map(text)]] : [])),
  )
}

/** A valid name for an upstream that is as near as it can be to the client's. */
export function upstreamNameFor(written: string, taken: ReadonlySet<string>): string {
  const words = written
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[^\w-]+/g, '-')
  const trimmed = words
    .replace(/_{2,}/g, '_')
    .replace(/^[-_]+/, '')
    .slice(0, MAX_NAME_CHARS)
  const base = trimmed.replace(/[-_]+$/, '') || 'server'
  let name = base
  for (let count = 2; taken.has(name) || name === 'interlock'; count++) name = `${base}-${count}`
  return name
}

/** Rewrites the client's placeholders as the deployment's, and notes the variables that they need. */
class Placeholders {
  readonly variables: Translation['variables'] = {}
  readonly #dialect: Dialect
  readonly #constants: ReadonlyMap<string, string>

  constructor(
    private readonly source: ClientServer,
    private readonly entry: ClientEntry,
  ) {
    const { file, list, workspace } = source
    this.#dialect = dialectOf(file, list)
    this.#constants = new Map([
      ['workspaceFolder', workspace],
      ['workspaceRoot', workspace],
      ['workspaceFolderBasename', basename(workspace)],
      ['userHome', homedir()],
      ['pathSeparator', sep],
      ['/', sep],
    ])
  }

  /** `own` is the entry's own variables, which a placeholder may name too. */
  text(written: string, own = this.entry.env ?? {}): string {
    const { placeholder } = this.#dialect
    if (!placeholder) return literal(written)
    return written.replace(placeholder, (whole, braced, bare) =>
      this.#rewrite(whole, braced ?? (typeof bare === 'string' ? bare : ''), own),
    )
  }

  /** A variable that the server takes from the person's shell with no placeholder. It need not be set. */
  fromShell(name: string): string {
    const written = this.#dialect.variable?.(name)
    if (written) this.variables[name] = written
    return `\${${name}:-}`
  }

  #rewrite(whole: string, inner: string, own: NonNullable<ClientEntry['env']>): string {
    const constant = this.#constants.get(inner)
    if (constant !== undefined) return literal(constant)
    if (inner.startsWith('file:'))
      return `\${file:${absolutePath(inner.slice(5), { folder: this.source.workspace, home: homedir() })}}`
    const [, variable, fallback = ''] = /^(?:env:)?([A-Za-z_]\w*)(:-.*)?$/.exec(inner) ?? []
    const input = /^input:(.+)/.exec(inner)?.[1]
    const name = input ? `INPUT_${input.replace(/\W/g, '_').toUpperCase()}` : variable
    if (!name) return literal(whole)
    const { [name]: value, ...others } = own
    if (Object.hasOwn(own, name) && typeof value === 'string') {
      // That bridge fills in its headers itself, which keeps the value out of the list of processes.
      const fillsItself =
        inner === name &&
        own === this.entry.env &&
        this.entry.args.some((each) => /^mcp-remote(@|$)/.test(each))
      return fillsItself ? literal(whole) : this.text(value, others)
    }
    this.variables[name] = whole
    return `\${${name}${fallback}}`
  }
}

/** Throws, with the reason, when Interlock cannot reach the server as the client does. */
export function translate(source: ClientServer, entry: ClientEntry): Translation {
  const { workspace } = source
  const placeholders = new Placeholders(source, entry)
  const { variables } = placeholders
  const text = (written: string) => placeholders.text(written)
  const path = (written: string, folder: string) => {
    const filled = text(written)
    return filled.startsWith('${') ? filled : absolutePath(filled, { folder, home: literal(homedir()) })
  }

  const { type, url, command } = entry
  if (type === 'sse' || (type === undefined && /^[^?#]*\/sse\/?([?#]|$)/.test(url ?? '')))
    throw refuse('It uses the legacy SSE transport, which Interlock does not support.')
  if (command === undefined) {
    if (url === undefined) throw refuse('It has neither a "command" nor a "url".')
    const headers = mapValues(entry.headers ?? {}, text)
    for (const [header, [prefix, name]] of Object.entries(entry.headersFromShell ?? {}))
      headers[header] = prefix + placeholders.fromShell(name)
    return {
      upstream: { url: text(url), headers: Object.keys(headers).length > 0 ? headers : undefined },
      variables,
    }
  }

  const cwd = path(entry.cwd ?? '.', literal(workspace))
  const envFile = entry.envFile && path(entry.envFile, literal(workspace)).replaceAll('$$', '$')
  const given = { ...carriedOver(command, entry), ...(envFile && readEnvFile(envFile)) }
  const fromShell = [
    ...(entry.passedOn ?? []),
    ...(containerRunOf(command, entry.args)?.passedOn ?? []),
  ].filter(
    (name) =>
      /^[A-Za-z_]\w*$/.test(name) && given[name] === undefined && !Object.hasOwn(entry.env ?? {}, name),
  )
  // A variable's own name in its value means the shell's.
  const own = Object.entries(entry.env ?? {}).flatMap(([name, value]) => {
    const { [name]: _, ...others } = entry.env ?? {}
    return value === null ? [] : [[name, placeholders.text(value, others)]]
  })
  const upstream = {
    command: /[\\/]/.test(command) ? path(command, cwd) : text(command),
    args: entry.args.map(text),
    cwd,
    env: {
      ...mapValues(given, literal),
      ...Object.fromEntries([...fromShell.map((name) => [name, placeholders.fromShell(name)]), ...own]),
    },
  }
  return { upstream, variables }
}

function carriedOver(command: string, entry: ClientEntry): NodeJS.ProcessEnv {
  const isLauncher = LAUNCHER.test(basename(command))
  const names = [
    ...ALWAYS_NEEDED,
    ...Object.keys(process.env).filter((name) => isLauncher && LAUNCHERS_NEED.test(name)),
  ]
  // Windows takes "Path" and "PATH" for one variable.
  const configured = Object.keys(entry.env ?? {}).map((name) => name.toUpperCase())
  return Object.fromEntries(
    names.filter((name) => !configured.includes(name.toUpperCase())).map((name) => [name, process.env[name]]),
  )
}

function readEnvFile(file: string): NodeJS.ProcessEnv {
  const text = readUserFile(resolve(file))
  if (text === undefined) throw refuse(`Its envFile ${file} does not exist.`)
  return parseEnv(text) as NodeJS.ProcessEnv
}
