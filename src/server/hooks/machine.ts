import { spawnSync } from 'node:child_process'
import { readdirSync, type Stats, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { sep } from 'node:path'
import type { Machine } from '../../contracts/shell/footprint.js'
import { absolute } from '../../contracts/shell/words.js'

const GIT_PATIENCE_MS = 2000

export const slashed = (path: string) => path.split(sep).join('/')

/** A path as a client takes it. */
export const pathFrom = (cwd: string, name: string) =>
  absolute(slashed(name).replace(/^~(?=\/|$)/, thisMachine.home), slashed(cwd))

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** Git itself is asked, because includes and `insteadOf` change what a remote means. */
function git(folder: string, ...args: string[]): string[] {
  const options = { encoding: 'utf8', timeout: GIT_PATIENCE_MS, windowsHide: true } as const
  const { status, stdout } = spawnSync('git', ['-C', folder, ...args], options)
  return status === 0 ? stdout.split(/\r?\n/).filter(Boolean) : []
}

export const isIgnored = (folder: string, name: string) =>
  git(folder, 'check-ignore', '--no-index', '--', name).length > 0

export const thisMachine: Machine = {
  home: slashed(homedir()),
  isFolder: (path) => statOf(path)?.isDirectory() ?? false,
  namesIn(folder) {
    try {
      return readdirSync(folder)
    } catch {
      return []
    }
  },
  trackedFiles: (folder, patterns) =>
    git(folder, '-c', 'core.fsmonitor=false', 'ls-files', '--', ...patterns),
  looseSettings: (folder) =>
    git(folder, '-c', 'core.fsmonitor=false', 'ls-files', '-zo', '--exclude-standard', ':(top,glob)**/.env*')
      .join('\n')
      .split('\0')
      .filter(Boolean),
  remoteUrls: (folder, remote) =>
    remote.includes('\0') ? [] : git(folder, 'remote', 'get-url', '--push', '--all', '--', remote),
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
