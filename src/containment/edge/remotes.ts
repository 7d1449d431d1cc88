// A project's remotes and registries: the places that the person chose by setting the project up.
import { resolve } from 'node:path'
import { parseUrl } from '../../contracts/urls.js'
import { bytesOf, git, type Pins, pinsOf, realOrNothing } from '../git.js'
import { exists, isWithinAny } from '../paths.js'

export interface Remote {
  checkout: string
  /** The settings there name programs that the edge runs outside. */
  pins: Pins
  name: string
  /** Without any password. For a repository on this machine, its real path. */
  url: string
  isForPush: boolean
}

/** One that a contained command could write is left out, since its hooks would run outside. */
export async function remotesOf(folders: readonly string[], writable: readonly string[]): Promise<Remote[]> {
  const isPersons = ({ GIT_COMMON_DIR: common }: Pins) =>
    !isWithinAny(common, writable) || folders.some((each) => common === each || common === `${each}/.git`)
  const each = folders
    .flatMap((checkout) => {
      const pins = exists(`${checkout}/.git`) ? pinsOf(checkout) : undefined
      // A worktree's own folder may hold further settings.
      return pins && isPersons(pins) ? { checkout, pins: { ...pins, GIT_DIR: pins.GIT_COMMON_DIR } } : []
    })
    .map(async ({ checkout, pins }) =>
      Array.from(
        ((await git({ checkout, pins }, ['remote', '-v'])) ?? '').matchAll(
          /^(\S+)\t(.+?) \((fetch|push)\)/gm,
        ),
        ([, name = '', written = '', way]) => {
          const local = /^(?:file:\/\/)?([./].*)$/.exec(written)?.[1]
          const url = local
            ? (realOrNothing(resolve(checkout, local)) ?? '')
            : written.replace(/^(https?:\/\/)[^/]*@/, '$1')
          const isInReach =
            local && [url, resolve(checkout, local)].some((path) => isWithinAny(path, writable))
          return isInReach || !url ? [] : [{ checkout, pins, name, url, isForPush: way === 'push' }]
        },
      ),
    )
  return (await Promise.all(each)).flat(2)
}

/** One spelling of a repository's address, whichever transport it names. */
export const repositoryOf = (url: string) =>
  url.startsWith('/') ? url : (parseUrl(url) ?? url).replace(/(?:\.git)?\/*$/, '').toLowerCase()

const REGISTRY_VARIABLE =
  /^(?:(?:npm_config|yarn|corepack_npm)_\w*registry\w*|(?:pip|uv)_\w*index\w*|goproxy|cargo_registries_\w+_index)$/i
const REGISTRY_FILES = [
  '.npmrc',
  '.yarnrc',
  '.yarnrc.yml',
  '.config/pip/pip.conf',
  '.pip/pip.conf',
  '.cargo/config.toml',
]
/** A cloud's metadata is there, and a project's settings may be a stranger's. */
const LINK_LOCAL = /^(?:169\.254\.|\[f[de]|metadata)/
const REGISTRY_LINE = /^[^#;\n]*(?:registry|index)[^\n]*/gim

/** Only files that no contained command can write are read. */
export function registriesOf(env: Record<string, string>, home: string, folders: readonly string[]): URL[] {
  const files = [
    ...REGISTRY_FILES.map((name) => `${home}/${name}`),
    ...folders.flatMap((folder) => REGISTRY_FILES.slice(0, 3).map((name) => `${folder}/${name}`)),
    ...['/etc/pip.conf', '/etc/npmrc', resolve(process.execPath, '../../etc/npmrc')],
  ]
  const lines = [
    ...Object.entries(env).flatMap(([name, value]) => (REGISTRY_VARIABLE.test(name) ? value : [])),
    ...files.flatMap(
      (file) =>
        bytesOf(realOrNothing(file) ?? file)
          ?.toString()
          .match(REGISTRY_LINE) ?? [],
    ),
  ]
  return lines
    .flatMap((line) => line.match(/https?:\/\/[^\s"',|]+/g) ?? [])
    .flatMap((text) => URL.parse(text) ?? [])
    .filter(({ hostname }) => !LINK_LOCAL.test(hostname))
}
