// The person's home folder, as a contained command has it.
import { mkdirSync, readlinkSync } from 'node:fs'
import { basename } from 'node:path'
import { realOrNothing } from '../git.js'
import { pathsIn, sureRealPath } from '../listing.js'
import { entryAt, exists, isLink, isWithinAny, OWNER_LISTS, reopen } from '../paths.js'
import { IS_LINUX } from '../walls.js'
import { holdsFor, type PathRules } from './rules.js'
import type { Look, Survey } from './survey.js'

/** Where toolchains keep what they download and build. Their programs and settings stay read-only. */
const CACHES = [
  ...['.cache', '.npm', '.cargo/registry', '.cargo/git', 'go/pkg', '.m2/repository', '.gradle/caches'],
  ...['.bun/install/cache', '.yarn/berry', '.local/share/pnpm/store', '.pnpm-store', '.nuget/packages'],
  ...['.ccache', '.pub-cache/hosted', '.composer/cache', 'Library/Caches', 'Library/pnpm/store'],
]
/** A toolchain cannot make these itself, since the folder above is read-only. Each follows the folder that shows a need. */
const FIRST_USED = { '.cache': '', '.npm': '', '.cargo/registry': '.cargo', '.cargo/git': '.cargo' }
/** Programs in caches that run outside: MCP servers, git hooks, and parts of shells. The sandbox gets empty ones. */
const RUN_OUTSIDE = ['.npm/_npx', '.cache/pre-commit', '.cache/uv', '.cache/pnpm/dlx']
const SOURCED =
  /\/(?:p10k-|gitstatus|oh-my-|zsh|zinit|antidote|fish|starship|direnv|mise|n?vim|node$|claude|codex|ms-playwright|puppeteer)[^/]*$/i
/** macOS asks the person before any program may list these. */
const NOT_ENTERED = /\/(?:Library|Desktop|Documents|Downloads|Movies|Music|Pictures|\.Trash)$/
const SHELL_FILE =
  /^\.(?:(?:ba|z|k)shrc|zshenv|z?profile|zlogin|bash_(?:profile|login|aliases)|exports)(?:[._-].*)?$/
const SEARCHED = { folders: 4000, depth: 5, depthInSettings: 3 }

/** The search leaves caches out, but for these, which keep a token. */
const CACHES_WITH_SECRETS = ['.cache/huggingface']

export const isInCache = (path: string, home: string) =>
  isWithinAny(
    path,
    CACHES.map((name) => `${home}/${name}`),
  )

export function cachesIn(home: string): { writable: string[]; frozen: string[]; hidden: string[] } {
  const at = (name: string) => `${home}/${name}`
  const needed = Object.entries(FIRST_USED).flatMap(([name, sign]) => (exists(at(sign)) ? name : []))
  for (const name of [...needed, '.npm/_npx']) {
    try {
      mkdirSync(at(name), { recursive: true })
    } catch {
      // A home folder may be read-only.
    }
  }
  const writable = CACHES.map(at).filter((path) => realOrNothing(path) === path)
  // A command may have closed a cache, to keep what is in it from being found.
  for (const folder of [...writable, at('.cache/pnpm'), ...CACHES_WITH_SECRETS.map(at)])
    reopen(folder, OWNER_LISTS)
  const runOutside = RUN_OUTSIDE.map(at).filter((path) => sureRealPath(path) === path)
  const sourced = pathsIn(at('.cache')).filter((path) => SOURCED.test(path))
  return {
    writable,
    frozen: IS_LINUX ? sourced : [...sourced, ...runOutside],
    hidden: IS_LINUX ? runOutside : [],
  }
}

/** The secrets outside the project, as far as a bounded search finds them. */
export async function secretsAround(
  survey: Survey,
  home: string,
  roots: string[],
  skipped: string[],
): Promise<Look> {
  const enters = (folder: string, depth: number) =>
    depth <= (folder.includes('/.', roots[0]?.length) ? SEARCHED.depthInSettings : SEARCHED.depth) &&
    !isWithinAny(folder, skipped) &&
    (IS_LINUX || depth > 1 || !NOT_ENTERED.test(folder))
  const found = await survey.look(roots, { maxFolders: SEARCHED.folders, restsFrom: 3, enters })
  // The search follows no link, and people keep `.config` among their dotfiles under another name.
  const linked = pathsIn(home).filter((path) => basename(path).startsWith('.') && isLink(path))
  const { isSecret } = survey.rules
  for (const folder of [...linked, ...CACHES_WITH_SECRETS.map((name) => `${home}/${name}`)]) {
    if (holdsFor(isSecret, folder)) continue
    try {
      for (const path of pathsIn(folder).filter(isSecret))
        found[holdsFor(isSecret, path) ? 'secretFolders' : 'secretFiles'].unshift(path)
    } catch {
      found.secretFolders.push(folder)
    }
  }
  return found
}

/** The files in which people set their shell's variables, keys included. */
export const shellFilesIn = (home: string) => [
  ...pathsIn(home).filter((path) => SHELL_FILE.test(basename(path))),
  `${home}/.config/fish/config.fish`,
]

/**
 * On Linux a mount over a file goes when the file is replaced, which clients and shells do to theirs all the time.
 * So the home folder and the clients' own folders are hidden whole, and the rest of what they hold is put back.
 */
export function sieve(home: string, rules: PathRules, secret: readonly string[]) {
  const isClients = (folder: string) =>
    holdsFor(rules.startsUp, folder) &&
    ['settings.json', 'config.toml', 'hooks.json'].some((name) => rules.isHookSetting(`${folder}/${name}`))
  const clients = pathsIn(home).filter((path) => entryAt(path)?.isDirectory() && isClients(path))
  const kept = [
    ...pathsIn(home).filter((path) => !clients.includes(path)),
    ...clients
      .flatMap(pathsIn)
      .filter((path) => entryAt(path)?.isDirectory() && basename(path) !== 'backups'),
  ].filter((path) => !secret.includes(path))

  return {
    readable: kept.filter((path) => !isLink(path)),
    links: Object.fromEntries(kept.filter(isLink).map((path) => [path, readlinkSync(path)])),
  }
}
