import { worktreesOf } from '../../monitor/call/worktrees.js'
import { checkoutOf, mainCheckoutOf } from '../git.js'
import { exists, foldersAbove, isWithin, isWithinAny } from '../paths.js'
import { ticketsFolder } from '../ticket.js'
import { isInCache } from './home.js'

const MAX_OTHER_REPOSITORIES = 8

/**
 * What commands may write unasked, the project first: the repository or own folder that they work in, its worktrees,
 * and other own folders that are repositories. The home folder as a whole is never among them.
 */
export function foldersFor(cwd: string, own: readonly string[], home: string): string[] {
  const isOwn = (folder: string) => isWithinAny(folder, own) && !isWithin(home, folder)
  const checkout = checkoutOf(cwd)
  const main = checkout && mainCheckoutOf(checkout)
  // A worktree lies within a folder that is read-only for its main checkout's commands, such as `.claude`.
  if (
    checkout &&
    main &&
    main !== checkout &&
    isWithin(checkout, main) &&
    isOwn(main) &&
    worktreesOf(main).includes(checkout)
  )
    return [checkout, `${main}/.git`]
  const isWorktree = checkout && main && worktreesOf(main).includes(checkout)
  const above = [cwd, ...foldersAbove(cwd)].filter(isOwn)
  const project =
    isWorktree && isOwn(main) ? main : (above.findLast((folder) => exists(`${folder}/.git`)) ?? above.at(-1))
  if (!project) return []
  const others = own
    .filter((folder) => isOwn(folder) && exists(`${folder}/.git`))
    .slice(0, MAX_OTHER_REPOSITORIES)
  // In a cache, a command could prepare a worktree unwatched, and its files would then pass for the person's.
  const worktrees = worktreesOf(project).filter((folder) => !isInCache(folder, home))
  const all = [project, ...worktrees, ...others].filter(
    (folder) => !isWithin(home, folder) && !isWithin(folder, ticketsFolder()),
  )
  return [...new Set(all)].filter(
    (folder, _, list) => !list.some((each) => each !== folder && isWithin(folder, each)),
  )
}
