// What a coding agent's commands have of the machine's files.
import { mkdirSync } from 'node:fs'
import { delimiter, dirname, resolve } from 'node:path'
import { InterlockError } from '../../base/errors.js'

import { realPath } from '../../deployment/real-path.js'
import { controlsOf, git } from '../git.js'
import { followed, isEmptyOrGone, leadsToUnnamed, sureEntryAt, unnamedError } from '../listing.js'
import {
  entryAt,
  exists,
  isFolder,
  isLink,
  isPlaceholder,
  isWithin,
  isWithinAny,
  realPaths,
} from '../paths.js'
import { privateFolders } from '../ticket.js'
import { IS_LINUX, type Walls } from '../walls.js'
import { linkedIn, standInsFor } from './covered.js'
import { cachesIn, secretsAround, sieve } from './home.js'
import { allBut, type Openings, openOutside } from './openings.js'
import { OWN_PROGRAMS, type OwnFiles } from './own-files.js'
import { controlsFound } from './repositories.js'
import { holdsFor, seenFrom } from './rules.js'
import type { SecretFiles } from './secret-files.js'
import type { Look, Survey } from './survey.js'

const MAX_FOLDERS = 200_000
const CLIENT_FOLDERS = ['.claude', '.codex', '.cursor', '.gemini']
const CHECKS_OUT = /\bgit\b.*\s(?:pull|merge|rebase|checkout|switch|reset|stash|cherry-pick|revert|restore)\b/
/** Such a command at the start of a line, in a form that every shell reads alike and that names no program. */
export const LEADING_CHECKOUT =
  /^git (?:pull|merge|rebase|checkout|switch)(?: (?:\w[\w./-]*|-q|--(?:quiet|(?:no-)?rebase|ff-only|no-edit|autostash)))*(?: 2>&1)?(?= *(?:&&|;))/
const SYSTEM_SECRETS = ['/etc/shadow', '/etc/gshadow']

export interface Setting {
  home: string
  /** What commands may write unasked. */
  folders: string[]
  /** The person's other folders, whose secrets are looked for too. */
  ownFolders: string[]
  /** Where the conversation began. */
  cwd: string
  ownFiles: OwnFiles
  survey: Survey
}

export interface View {
  walls: Walls
  /** The folders that were searched, and what was in them. */
  roots: string[]
  look: Look
  /** What must stay as it is, whether or not a mount can cover it. */
  guarded: string[]
  /** Those of them that a program outside obeys, as real paths. Some that git's settings name may not exist. */
  obeyed: string[]
  links: Record<string, string>
  /** A sandbox with another value of this is unsafe to go on using. */
  essence: string
  strays(): string[]
}

export interface Wishes {
  /** Files too large for a snapshot to keep. */
  readOnly: readonly string[]
  isReadOnly: boolean
  openings?: Openings
}

/** A sweep has no limit, or a command could hide a file behind the folders that it made. */
export async function lookAt(
  { survey }: Setting,
  roots: readonly string[],
  maxFolders = Infinity,
): Promise<Look> {
  const look = await survey.look(roots, { maxFolders, isWritable: true })
  // Codex's own sandbox makes empty folders with such names for the length of each command. One may be gone by now.
  const matters = (folder: string) => survey.rules.isHookSetting(folder) || !isEmptyOrGone(folder)
  if (look.isWhole)
    return {
      ...look,
      secretFolders: look.secretFolders.filter(matters),
      startUpFolders: look.startUpFolders.filter(matters),
    }
  throw new InterlockError(
    'too-large',
    `${roots.join(', ')} holds over ${maxFolders} folders. Work in a smaller one.`,
  )
}

/** A loop of links leads nowhere. */
const realFoldersOf = (paths: string[]) => [...new Set(paths.map(followed))].filter((path) => !isLink(path))

function checkGuardable({ failure, secretFolders, unnamed: [first] }: Look): void {
  const unnamed = first ?? secretFolders.find(leadsToUnnamed)
  if (failure) throw new InterlockError('refused', failure)
  if (unnamed) throw unnamedError(unnamed)
}

/** Where a client or an editor may have been started. */
const startsOf = ({ folders, cwd }: Setting) =>
  [...new Set([...folders, cwd])].filter((each) => isWithinAny(each, folders) && !each.endsWith('/.git'))

/** An open editor obeys its settings as soon as they are written, so their folder is read-only as a whole. */
const editorFoldersOf = (setting: Setting) =>
  startsOf(setting)
    .map((folder) => `${folder}/.vscode`)
    .filter((folder) => setting.survey.rules.startsUp(`${folder}/settings.json`))

/**
 * Makes the folders whose files a running client, editor or git would obey, so that a mount can cover them. Git lists
 * no empty folder. Returns those that it made.
 */
export function makeRoomForMounts(setting: Setting): string[] {
  const { folders } = setting
  const hooks = folders
    .flatMap(controlsOf)
    .filter((path) => path.endsWith('/hooks') && isWithinAny(path, folders))
  const clients = startsOf(setting).flatMap((folder) => CLIENT_FOLDERS.map((name) => `${folder}/${name}`))
  return [...clients, ...editorFoldersOf(setting), ...hooks].filter((path) => {
    try {
      return !exists(path) && mkdirSync(path) === undefined
    } catch {
      // What Interlock cannot make, a command cannot either.
      return false
    }
  })
}

const frozenIn = (look: Look) =>
  [
    ...look.startUpFolders,
    ...look.startUpFiles.filter((path) => isLink(path) || !isWithinAny(path, look.startUpFolders)),
    ...controlsFound(look),
  ].filter((path) => !isPlaceholder(path))

/** Whether a sweep would look at the path, or at what is put there. */
export function isSwept({ folders, survey }: Setting, path: string): boolean {
  const { startsUp } = survey.rules
  const seen = seenFrom(folders.find((folder) => isWithin(path, folder)) ?? '/', survey.rules)(path)
  return !/\/\.git(?:$|\/(?!.*(?:config|hooks)))/.test(path) && (startsUp(seen) || holdsFor(startsUp, seen))
}

/** Whether a change at the path may bring a start-up file, or a folder of secrets. */
export function callsForSweep(setting: Setting, path: string): boolean {
  const { leadsToStartUp, isSecret } = setting.survey.rules
  return (
    isSwept(setting, path) ||
    leadsToStartUp(path) ||
    holdsFor(isSecret, path) ||
    /\/\.git(?:\/commondir)?$/.test(path)
  )
}

/** Those of a call's writes that are start-up files, and those that the usual sandbox would refuse. */
export function sortWrites(setting: Setting, usual: View, writes: readonly string[], isPlain: boolean) {
  const { home, folders, ownFiles, survey } = setting
  const { isHookSetting } = survey.rules
  const own = [
    ...realPaths([...ownFiles.frozen, ...ownFiles.hidden]),
    ...privateFolders(),
    '/dev',
    '/proc',
    '/sys',
  ]
  const isPrivate = (path: string) =>
    IS_LINUX && isWithin(path, '/tmp') && !isWithinAny(path, [home, ...folders, ...usual.walls.readable])
  // A job may have put a link in a path's place since the call was judged.
  const named = writes
    .filter((path) => realPath(path) === path)
    .filter(
      (path) => !isWithinAny(path, own) && !isHookSetting(path) && !isWithin(home, path) && !isPrivate(path),
    )
  const { frozen, writable } = usual.walls
  const holdsFrozen = (path: string) =>
    isPlain &&
    !folders.includes(path) &&
    !path.endsWith('/.git') &&
    frozen.some((each) => isWithin(each, path))
  const refused = named.filter(
    (path) => !isWithinAny(path, writable) || isWithinAny(path, frozen) || holdsFrozen(path),
  )
  return { startUp: named.filter((path) => isSwept(setting, path)), refused }
}

/** Git would stop halfway at a read-only file. So it may change these, and the sweep then checks what it wrote. */
export function checkedOutBy(command: string, { look }: View, setting: Setting): string[] {
  if (!CHECKS_OUT.test(command)) return []
  const { survey } = setting
  const settings = look.startUpFolders.filter(survey.rules.isHookSetting)
  return [...look.startUpFolders, ...look.startUpFiles, ...editorFoldersOf(setting)].filter(
    (path) =>
      !isWithinAny(path, settings) &&
      !isLink(path) &&
      !isPlaceholder(path) &&
      !survey.rules.isHookSetting(path),
  )
}

export async function viewOf(
  setting: Setting,
  own: { folder: string; secretFiles: SecretFiles; edge: Walls['edge'] },
  { readOnly, isReadOnly, openings = { paths: [], isPlain: false } }: Wishes,
): Promise<View> {
  const { home, folders, survey } = setting
  const caches = cachesIn(home)
  const usual = [...(isReadOnly ? [] : folders), ...caches.writable, `${own.folder}/tmp`]
  const beyond = isReadOnly ? [] : openings.paths.filter((path) => !isWithinAny(path, usual))
  const outside = openOutside({ ...openings, paths: beyond }, usual)
  const writable = [...new Set([...usual, ...outside.writable])]
  const roots = [...folders, ...beyond.filter(isFolder)]
  const look = await lookAt(setting, roots, MAX_FOLDERS)
  const skipped = [...roots, ...caches.writable, ...privateFolders()]
  const elsewhere = [home, ...setting.ownFolders].filter((path) => !isWithinAny(path, roots))
  const around = await secretsAround(survey, home, elsewhere, skipped)
  for (const each of [look, around]) checkGuardable(each)

  const { secretFiles } = own
  const ownHidden = realPaths(setting.ownFiles.hidden)
  const secrets = { look, around, secretFiles, writable }
  const secretFolders = realFoldersOf([
    ...look.secretFolders,
    ...around.secretFolders,
    ...linkedIn(secrets, 'secretFolders'),
  ])
  const unseen = [...ownHidden.filter(isFolder), ...secretFolders, ...privateFolders()]

  const isSieved = IS_LINUX && home !== '/' && !isWithinAny(home, writable)
  const rest = isSieved ? sieve(home, survey.rules, unseen) : { readable: [], links: {} }
  const inTemporary = [home, setting.cwd, ...roots, ...outside.writable, ...OWN_PROGRAMS]
    .flatMap((path) => /^\/tmp\/[^/]+/.exec(path)?.[0] ?? [])
    .filter((path) => path !== home && !isWithinAny(path, unseen))
  const programs = OWN_PROGRAMS.filter((path) => isWithinAny(path, caches.hidden))
  const readable = [...new Set([...inTemporary, ...rest.readable, ...programs, own.folder])]
  const hidden = [
    ...(IS_LINUX ? ['/tmp'] : []),
    ...(isSieved ? [home] : []),
    ...unseen,
    ...caches.hidden,
    ...SYSTEM_SECRETS,
  ]

  const { standIns, near } = await standInsFor(setting, secrets, {
    ownHidden,
    unseen,
    hidden,
    readable,
    opened: openings.paths,
  })

  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .filter((each) => isWithinAny(each, caches.writable))
  const fixed = [
    ...setting.ownFiles.frozen,
    ...setting.ownFiles.hidden,
    ...caches.frozen,
    ...onPath,
    ...readOnly,
  ]
  const opens = (path: string) =>
    openings.paths.some((each) => isWithin(each, path) || (openings.isPlain && isWithin(path, each)))
  const found = [
    ...frozenIn(look),
    ...editorFoldersOf(setting).filter(isFolder),
    ...(await namedByGit(setting)),
  ]
  const startUp = found.flatMap((path) => (opens(path) ? allBut(path, openings.paths) : path))
  const guarded = [...new Set([...fixed, ...startUp, ...outside.neighbours])]
  const realStartUp = realPaths(startUp)
  const obeyed = [...realPaths(setting.ownFiles.frozen), ...ownHidden, ...realStartUp].filter((path) =>
    isWithinAny(path, writable),
  )
  const neighbours = outside.neighbours.filter((path) => !isLink(path))
  const frozen = [...new Set([...realPaths(fixed), ...realStartUp, ...realPaths(neighbours)])].filter(
    (path) => isWithinAny(path, writable) && sureEntryAt(path),
  )

  const walls = {
    ...{ writable, frozen, standIns, hidden, edge: own.edge },
    readable: readable.filter((path) => !standIns.some(({ realPath }) => realPath === path)),
  }
  const essence = JSON.stringify([folders, isReadOnly, fixed, realFoldersOf(look.secretFolders), near])
  return { walls, roots, look, guarded, obeyed, links: rest.links, essence, strays: outside.strays }
}

const namedFiles = new Map<string, { version: string; paths: string[] }>()

/** The settings that a repository includes, and its folder of hooks, wherever they are. */
async function namedByGit({ folders, home }: Setting): Promise<string[]> {
  const inHome = (path: string) => path.replace(/^~(?=\/)/, () => home)
  const each = folders.map(async (folder) => {
    const config = controlsOf(folder)[0]
    if (!config) return []
    const version = String(entryAt(config)?.ctimeMs)
    if (namedFiles.get(folder)?.version !== version) {
      const listed = (await git(folder, ['config', '--list', '-z', '--show-origin'])) ?? ''
      const named = listed.matchAll(/(?:^|\0)(?:file:|core\.hookspath\n)([^\0]+)/g)
      // An included file that does not exist is nobody's origin yet.
      const included = listed.matchAll(/file:([^\0]+)\0include(?:if\.[^\n]*)?\.path\n([^\0]+)/g)
      const paths = [
        ...Array.from(named, ([, path = '']) => resolve(folder, inHome(path))),
        ...Array.from(included, ([, file = '', path = '']) => resolve(folder, dirname(file), inHome(path))),
      ]
      if (namedFiles.size > 1000) namedFiles.clear()
      namedFiles.set(folder, { version, paths: [...new Set(paths)] })
    }
    return namedFiles.get(folder)?.paths ?? []
  })
  return (await Promise.all(each)).flat()
}
