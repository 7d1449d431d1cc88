import { homedir } from 'node:os'
import { basename, resolve, sep } from 'node:path'
import { parseEnv } from 'node:util'
import { InterlockError } from '../../base/errors.js'
import { readUserFile } from '../../deployment/user-files.js'
import { absolutePath } from '../../policy/folders.js'
import type { ClientEntry, ClientServer } from './client-file.js'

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

const PLACEHOLDER = /\$\{([^{}]{1,200})\}|\$/g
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

/** Throws, with the reason, when Interlock cannot reach the server as the client does. */
export function translate({ file, workspace }: ClientServer, entry: ClientEntry): Translation {
  const variables: Translation['variables'] = {}
  const constants = new Map([
    ['workspaceFolder', workspace],
    ['workspaceRoot', workspace],
    ['workspaceFolderBasename', basename(workspace)],
    ['userHome', homedir()],
    ['pathSeparator', sep],
    ['/', sep],
  ])
  const rewrite = (whole: string, inner = '') => {
    const constant = constants.get(inner)
    if (constant !== undefined) return literal(constant)
    const [, variable, fallback = ''] = /^(?:env:)?([A-Za-z_]\w*)(:-.*)?$/.exec(inner) ?? []
    const input = /^input:(.+)/.exec(inner)?.[1]
    const name = input ? `INPUT_${input.replace(/\W/g, '_').toUpperCase()}` : variable
    if (!name) return literal(whole)
    variables[name] = whole
    return `\${${name}${fallback}}`
  }
  // Claude Desktop fills in nothing.
  const text = (written: string) =>
    basename(file) === 'claude_desktop_config.json' ? literal(written) : written.replace(PLACEHOLDER, rewrite)
  const path = (written: string, folder: string) => {
    const filled = text(written)
    return filled.startsWith('${') ? filled : absolutePath(filled, { folder, home: literal(homedir()) })
  }

  const { type, url, command } = entry
  if (type === 'sse' || (type === undefined && /^[^?#]*\/sse\/?([?#]|$)/.test(url ?? '')))
    throw refuse('It uses the legacy SSE transport, which Interlock does not support.')
  if (command === undefined) {
    if (url === undefined) throw refuse('It has neither a "command" nor a "url".')
    const headers = entry.headers ? mapValues(entry.headers, text) : undefined
    return { upstream: { url: text(url), headers }, variables }
  }

  const cwd = path(entry.cwd ?? '.', literal(workspace))
  const envFile = entry.envFile && path(entry.envFile, literal(workspace)).replaceAll('$$', '$')
  const upstream = {
    command: /[\\/]/.test(command) ? path(command, cwd) : text(command),
    args: entry.args.map(text),
    cwd,
    env: {
      ...mapValues({ ...carriedOver(command, entry), ...(envFile && readEnvFile(envFile)) }, literal),
      ...mapValues(entry.env ?? {}, text),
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
