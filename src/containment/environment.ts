// The variables and the small programs that make a contained command work as it would in the person's own shell.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { basename, relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Remote } from './edge/remotes.js'
import { bytesOf, checkoutOf, git, realOrNothing } from './git.js'
import { pathsIn } from './listing.js'
import { exists, isPlaceholder, isWithinAny } from './paths.js'
import { programPath, quoted, systemFirst } from './programs.js'
import type { View } from './view/view.js'
import { EDGE_PORT, IS_LINUX } from './walls.js'

const HELPER = [process.execPath, fileURLToPath(new URL('inside/helper.js', import.meta.url))]
  .map(quoted)
  .join(' ')
const PRELOAD = fileURLToPath(new URL('inside/preload.cjs', import.meta.url))
/** Set by the library for the edge, or leading to something that is out of reach. */
const REPLACED =
  /_proxy$|^(?:NODE_EXTRA_CA_CERTS|NPM_CONFIG_CAFILE|CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE|NIX_SSL_CERT_FILE|SSL_CERT_FILE|(?:CURL|REQUESTS|AWS)_CA_BUNDLE|(?:PIP|DENO)_CERT|(?:GIT_SSL|CARGO_HTTP)_CAINFO|GIT_CONFIG_PARAMETERS|SSH_AUTH_SOCK|INTERLOCK_\w+)$/i
/** As root, the library cannot mount a /proc for the sandbox's own process ids, so these two must translate them. */
const INNER_IDS = `$(ids=$("$pgrep" "$@" | cut -d ' ' -f 1); for id in $ids; do cmp -s /proc/$id/cmdline /proc/$seen/cmdline || awk '/^NSpid/ && NF > 2 { print $NF }' /proc/$id/status; done 2>&-)`
const BY_NAME = {
  pgrep: `ids=${INNER_IDS}\n[ -n "$ids" ] && echo "$ids"`,
  pkill: `signal=-TERM\ncase $1 in -[0-9]*|-[A-Z][A-Z]*) signal=$1; shift;; esac\nids=${INNER_IDS}\n[ -n "$ids" ] && { kill $signal $ids 2>&-; :; }`,
}
const DIRECT = 'localhost,127.0.0.1,::1,0.0.0.0'

/** Programs that stand first on the PATH inside. Each is this Node script, given its name and then its arguments. */
export interface Shims {
  names: readonly string[]
  script: string
}

export function writeShims(folder: string, shims?: Shims): void {
  mkdirSync(`${folder}/bin`)
  const write = (name: string, body: string) =>
    writeFileSync(`${folder}/bin/${name}`, `#!/bin/sh\n${body}\n`, { mode: 0o700 })
  write('interlock', `exec ${HELPER} interlock "$@"`)
  for (const name of shims?.names ?? [])
    write(name, `exec ${quoted(process.execPath)} ${quoted(shims?.script ?? '')} ${quoted(name)} "$@"`)
  const pgrep = IS_LINUX && programPath('pgrep')
  for (const [name, lines] of Object.entries(pgrep ? BY_NAME : {}))
    write(
      name,
      `read -r seen _ < /proc/self/stat\n[ "$seen" = $$ ] && exec ${quoted(programPath(name) ?? '')} "$@"\npgrep=${quoted(pgrep || '')}\n${lines}`,
    )
  const real = programPath('git')
  if (!real) return
  // These may record a branch's upstream in .git/config, which is read-only.
  const recording = 'checkout|switch|branch|push|config|remote'
  write(
    'git',
    `case $1 in ${recording}) exec ${HELPER} git ${quoted(real)} "$@";; esac\nexec ${quoted(real)} "$@"`,
  )
}

/** What the person has git ignore everywhere. */
export async function ignoredBy(home: string, folder = home): Promise<string> {
  const named = await git(folder, ['config', '--type=path', 'core.excludesFile'])
  const file = named?.trim() || `${process.env.XDG_CONFIG_HOME ?? `${home}/.config`}/git/ignore`
  return bytesOf(realOrNothing(file) ?? file)?.toString() ?? ''
}

/** Keeps `git add` and `git clean` away from stand-ins and mount points too. */
export function ignoredIn({ walls, roots }: View, own: string): string {
  const isEmptyMount = (path: string) =>
    /\/\.(?:claude|codex|cursor|gemini)$/.test(path) && !exists(`${path}/settings.json`)
  const unseen = [
    ...walls.standIns.map(({ realPath }) => realPath),
    ...walls.hidden,
    ...roots.flatMap(pathsIn).filter(isPlaceholder),
    ...walls.frozen.filter(isEmptyMount),
    // Git may write this folder in a sandbox of its own, and must not remove it from under the usual one.
    ...[...roots.map((root) => `${root}/.vscode`), ...walls.frozen].filter(
      (path) => path.endsWith('/.vscode') && pathsIn(path).length === 0,
    ),
  ]
  const lines = unseen
    .filter((path) => isWithinAny(path, roots) && !roots.includes(path))
    .map((path) => `/${relative(checkoutOf(path) ?? '/', path).replace(/[\\*?[\s]/g, '\\$&')}`)
  return [own, ...lines, ''].join('\n')
}

export function writeIgnored(folder: string, text: string): void {
  // Another command's git may be reading it.
  writeFileSync(`${folder}/ignored.next`, text)
  renameSync(`${folder}/ignored.next`, `${folder}/ignored`)
}

const added = (options: string | undefined, more: string) => (options ? `${options} ${more}` : more)

/** Java reads none of the usual variables. The last option is Maven's. */
const javaOptions = (folder: string) =>
  [
    ...['http', 'https'].flatMap((scheme) => [
      `${scheme}.proxyHost=127.0.0.1`,
      `${scheme}.proxyPort=${EDGE_PORT}`,
    ]),
    `javax.net.ssl.trustStore=${folder}/trusted.jks`,
    'aether.connector.http.useSystemProperties=true',
  ]
    .map((setting) => `-D${setting}`)
    .join(' ')

export function environmentOf(
  shown: Record<string, string>,
  { folder, remotes, isPlain }: { folder: string; remotes: readonly Remote[]; isPlain: boolean },
): Record<string, string> {
  const kept = Object.entries(shown).filter(([name]) => !REPLACED.test(name))
  const settings = [
    ['core.excludesFile', `${folder}/ignored`],
    ...remotes
      .filter(({ url }) => url.startsWith('/'))
      .flatMap(({ name }) =>
        ['receive', 'upload'].map((way) => [`remote.${name}.${way}pack`, `${HELPER} local git-${way}-pack`]),
      ),
  ]
  const first = Number(shown.GIT_CONFIG_COUNT) || 0
  return {
    ...Object.fromEntries(kept),
    ...Object.fromEntries(
      settings.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${first + at}`, key],
        [`GIT_CONFIG_VALUE_${first + at}`, value],
      ]),
    ),
    GIT_CONFIG_COUNT: String(first + settings.length),
    ...{ GIT_SSH_COMMAND: `${HELPER} ssh`, GIT_SSH_VARIANT: 'ssh' },
    ...{ NO_PROXY: DIRECT, no_proxy: DIRECT, NODE_USE_ENV_PROXY: '1', TMPDIR: `${folder}/tmp` },
    NODE_OPTIONS: added(shown.NODE_OPTIONS, `--require ${JSON.stringify(PRELOAD)}`),
    ...(IS_LINUX && { JAVA_TOOL_OPTIONS: added(shown.JAVA_TOOL_OPTIONS, javaOptions(folder)) }),
    PATH: `${folder}/bin:${isPlain ? systemFirst(shown.PATH) : shown.PATH}`,
  }
}

/** Clients run the person's shell where it is one of these two. */
export const shellOf = ({ SHELL = '' }: Record<string, string>, wanted?: 'bash') =>
  (basename(SHELL) === 'zsh' && !wanted) || basename(SHELL) === 'bash'
    ? SHELL
    : (programPath('bash') ?? '/bin/sh')
