import { spawnSync } from 'node:child_process'
import { type Dirent, readdirSync, readFileSync, type Stats, statSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { posix, sep } from 'node:path'
import { programPath } from '../../containment/programs.js'
import type { Machine } from '../../contracts/shell/footprint.js'
import { BRANCH, isMerge, questionsAbout, TAG } from '../../contracts/shell/releases.js'
import { absolute } from '../../contracts/shell/words.js'
import { realPath } from '../../deployment/real-path.js'

const GIT_PATIENCE_MS = 2000
const MAX_TEXT_BYTES = 1024 * 1024
const MAX_FOLDERS_SEARCHED = 20_000
const NOT_SEARCHED = /^(?:\.git|node_modules|\.venv)$/
const LEFTOVER = /(?:\.(?:orig|rej|bak|tmp|log|pyc|swp|DS_Store)|~)$/

export const slashed = (path: string) => path.split(sep).join('/')
export const isWithin = (path: string, folder: string) => `${path}/`.startsWith(folder.replace(/\/?$/, '/'))

/** A path as a client takes it. */
export const pathFrom = (cwd: string, name: string) =>
  absolute(slashed(name).replace(/^~(?=\/|$)/, thisMachine.home), slashed(cwd))

/** The folder and those above it, nearest first. */
export function foldersUpFrom(folder: string): string[] {
  const above = posix.dirname(folder)
  return above === folder || above === '.' ? [folder] : [folder, ...foldersUpFrom(above)]
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}

/** The nearest folder that is a repository's work tree. A repository of dot files in the home folder does not count. */
export const repositoryAround = (path: string) =>
  foldersUpFrom(path).find((folder) => statOf(`${folder}/.git`) && !isWithin(realHome, folder))

/** Whether the path lies in a temporary folder. A home or a project that is kept there is not temporary. */
export function isTemporary(path: string, kept: readonly string[] = []): boolean {
  const root = TEMPORARY_FOLDERS.find((folder) => isWithin(path, folder))
  if (root === undefined || path === root) return false
  const top = `${root}/${path.slice(root.length + 1).split('/', 1)[0]}`
  return ![realHome, thisMachine.home, ...kept].some(
    (folder) => isWithin(folder, top) || isWithin(path, folder),
  )
}

/** One call's analysis asks the same thing several times, and never waits, so answers are kept until it ends. */
const answers = new Map<string, string | undefined>()

/** Git itself is asked, because includes and `insteadOf` change what a remote means. Undefined when it fails. */
function askGit(folder: string, ...args: string[]): string | undefined {
  const key = JSON.stringify([folder, args])
  if (answers.size === 0) queueMicrotask(() => answers.clear())
  if (!answers.has(key)) {
    const options = { encoding: 'utf8', timeout: GIT_PATIENCE_MS, windowsHide: true } as const
    const all = ['-C', folder, '-c', 'core.fsmonitor=false', '--no-optional-locks', ...args]
    const { status, stdout } = spawnSync(programPath('git') ?? 'git', all, options)
    answers.set(key, status === 0 ? stdout : undefined)
  }
  return answers.get(key)
}

const git = (folder: string, ...args: string[]) =>
  (askGit(folder, ...args) ?? '').split(/\r?\n|\0/).filter(Boolean)

const hasRef = (folder: string, ref: string) =>
  !ref.includes('\0') && askGit(folder, 'show-ref', '--verify', '--quiet', ref) !== undefined

export const ignoredAmong = (folder: string, paths: string[]) =>
  paths.length > 0 ? git(folder, 'check-ignore', '--no-index', '--', ...paths) : []

/** The repository around the folder, or for a linked worktree, the one that it belongs to. */
export function mainRepositoryOf(folder: string): string | undefined {
  const root = repositoryAround(folder)
  if (root === undefined || statOf(`${root}/.git/HEAD`)) return root && thisMachine.realPath(root)
  const [common = ''] = git(root, 'rev-parse', '--path-format=absolute', '--git-common-dir')
  return thisMachine.realPath(common.endsWith('/.git') ? posix.dirname(common) : root)
}

export const thisMachine: Machine = {
  home: slashed(homedir()),
  exists: (path) => statOf(path) !== undefined,
  isFolder: (path) => statOf(path)?.isDirectory() ?? false,
  realPath: (path) => slashed(realPath(path)),
  namesIn: (folder) => entriesOf(folder).map(({ name }) => name),
  find(root, fits) {
    const found: string[] = []
    const folders = [posix.normalize(`${root}/`)]
    for (const folder of folders) {
      if (folders.length > MAX_FOLDERS_SEARCHED) return undefined
      for (const entry of entriesOf(folder)) {
        if (fits(entry.name)) found.push(folder + entry.name)
        if (entry.isDirectory() && !NOT_SEARCHED.test(entry.name)) folders.push(`${folder}${entry.name}/`)
      }
    }
    return found
  },
  textOf(path) {
    const stats = statOf(path)
    try {
      return stats?.isFile() && stats.size <= MAX_TEXT_BYTES ? readFileSync(path, 'utf8') : undefined
    } catch {
      return undefined
    }
  },
  holdsUnsavedWork(folder, paths, kinds) {
    const project = repositoryAround(folder) ?? folder
    const present = paths
      .map((path) => posix.normalize(path))
      .filter((path) => statOf(path) && !LEFTOVER.test(path) && !isTemporary(path, [project]))
    if (paths.length > 0 && present.length === 0) return false
    if (kinds === 'all' && present.some((path) => statOf(`${path}/.git`)?.isDirectory())) return true
    const untracked = `--untracked-files=${kinds === 'changed' ? 'no' : 'all'}`
    const status = askGit(
      folder,
      '--literal-pathspecs',
      'status',
      '--porcelain',
      '-z',
      '--no-renames',
      untracked,
      '--',
      ...present,
    )
    // No repository keeps these paths, or none that can be asked in time.
    if (status === undefined) return true
    return status
      .split('\0')
      .some((line) => line !== '' && !LEFTOVER.test(line) && (kinds !== 'untracked' || line.startsWith('??')))
  },
  unpushedFiles(folder, revisions) {
    const names = ['-z', '--name-only', '--no-renames', '--no-relative', '--ignore-submodules']
    const log = ['log', '-c', '--format=', '--no-show-signature', '--ignore-missing', ...names]
    const committed = askGit(folder, ...log, ...revisions, '--not', '--remotes=origin', '--')
    return committed
      ?.split(/[\n\0]/)
      .concat(git(folder, 'diff', '--cached', ...names, 'HEAD', '--'))
      .filter(Boolean)
  },
  branchesOf(folder) {
    const format = '--format=%(HEAD) %(refname:lstrip=2) %(symref:lstrip=3)'
    const refs = git(folder, 'for-each-ref', format, BRANCH, 'refs/remotes/origin/HEAD').map((line) => {
      const [name = '', target] = line.slice(2).split(' ')
      return { name, target, isCurrent: line.startsWith('*') }
    })
    return {
      local: refs.flatMap(({ name, target }) => (target ? [] : name)),
      current: refs.find(({ isCurrent }) => isCurrent)?.name,
      remotesDefault: refs.find(({ name }) => name === 'origin/HEAD')?.target,
    }
  },
  hasTag: (folder, name) => hasRef(folder, TAG + name),
  wouldMerge(folder, branch) {
    const [old, next] = [`refs/remotes/origin/${branch}`, BRANCH + branch]
    if (!hasRef(folder, old) || !hasRef(folder, next)) return false
    return isMerge(questionsAbout(branch, old, next).map((question) => askGit(folder, ...question)))
  },
  looseSettings: (folder) => git(folder, 'ls-files', '-zo', '--exclude-standard', ':(top,glob)**/.env*'),
  remoteUrls: (folder, remote) =>
    remote.includes('\0') ? [] : git(folder, 'remote', 'get-url', '--push', '--all', '--', remote),
  // Whose a repository is depends on the conversation.
  ownOrigin: () => [],
  defaultRemotes(folder) {
    // Every branch counts, since the same line may switch to any of them first.
    const settings = git(
      folder,
      'config',
      '--get-regexp',
      String.raw`^(remote\.pushdefault|branch\..*\.(push)?remote)$`,
    )
    const named = settings.map((line) => line.slice(line.indexOf(' ') + 1))
    return [...new Set(['origin', ...named.filter((name) => name !== '.')])]
  },
}

const realHome = thisMachine.realPath(homedir())
const TEMPORARY_FOLDERS = ['/tmp', '/var/tmp', tmpdir()].flatMap((folder) => [
  slashed(folder),
  thisMachine.realPath(folder),
])
