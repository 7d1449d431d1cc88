import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve, sep } from 'node:path'

const MAX_WORKTREES = 200
const MAX_POINTER_BYTES = 8192

/** Where one of git's one-line files points. The agent may have put a pipe or a huge file in its place. */
function pointedTo(file: string): string {
  const stats = statSync(file)
  if (!stats.isFile() || stats.size > MAX_POINTER_BYTES) throw new Error(`${file} is no pointer.`)
  return realpathSync.native(
    resolve(dirname(file), readFileSync(file, 'utf8').replace(/^gitdir: |\r?\n$/g, '')),
  )
}

/**
 * The linked worktrees of the repository in this folder. An agent can write the repository's own list, so a folder
 * counts only if its `.git` points back, and its settings are the repository's.
 */
export function worktreesOf(folder: string): string[] {
  const list = join(folder, '.git', 'worktrees')
  if (!existsSync(list) || !statSync(list).isDirectory()) return []
  const entries = join(realpathSync.native(folder), '.git', 'worktrees')
  return readdirSync(list)
    .slice(0, MAX_WORKTREES)
    .flatMap((name) => {
      try {
        const worktree = dirname(pointedTo(join(list, name, 'gitdir')))
        const isLinked =
          pointedTo(join(worktree, '.git')) === join(entries, name) &&
          pointedTo(join(list, name, 'commondir')) === dirname(entries)
        return isLinked ? worktree.split(sep).join('/') : []
      } catch {
        // A worktree that was removed by hand stays on the list.
        return []
      }
    })
}
