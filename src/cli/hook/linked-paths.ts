// People keep their dotfiles in a repository, under names that no list knows, and link to them from the home folder.
import { homedir } from 'node:os'
import { basename } from 'node:path'
import { followed, isOwn, openPathsIn } from '../../containment/listing.js'
import { entryAt, exists, isWithin, isWithinAny } from '../../containment/paths.js'
import { holdsFor, pathRulesOf } from '../../containment/view/rules.js'
import type { Policy } from '../../policy/program/compile.js'
import { slashed } from '../../server/hooks/machine.js'
import { isClientFolder, literalGlob, OBEYED_IN_CLIENT_FOLDER } from './places.js'

/** As far as `~/.config/fish/conf.d/path.fish`. */
const MAX_DEPTH = 4

/** The pack's lists of globs for the start-up files, hook settings and secrets that such links lead to. */
export function linkedPathsFor({ values }: Policy): Record<string, string[]> {
  const rules = pathRulesOf((name) => [values.get(name) ?? []].flat().map(String))
  const home = followed(homedir())
  const lists = [
    { name: 'movedStartUpPaths', test: rules.startsUp },
    { name: 'movedHookSettings', test: rules.isHookSetting },
    { name: 'movedSecretPaths', test: rules.isSecret },
  ].map((each) => ({ ...each, globs: [] as string[], folders: [] as string[] }))

  const visit = (path: string, depth: number) => {
    const real = followed(path)
    const entry = entryAt(real)
    if (!entry || !isOwn(entry) || isWithin(home, real)) return
    const isWhole = entry.isDirectory()
    const holds = (test: (path: string) => boolean, at: string) =>
      isWhole ? holdsFor(test, slashed(at)) : test(slashed(at))
    const matched = lists.filter(({ test }) => holds(test, path))
    // A whole repository is a project, whose every edit would become a question.
    if (isWhole && real !== path && exists(`${real}/.git`) && depth > 1) return
    const within = !isWhole
      ? ['']
      : (isClientFolder(basename(path)) ? OBEYED_IN_CLIENT_FOLDER : ['**']).map((each) => `/${each}`)
    for (const { test, globs, folders } of matched) {
      if (holds(test, real) || isWithinAny(real, folders)) continue
      globs.push(...within.map((each) => literalGlob(slashed(real)) + each))
      folders.push(real)
    }
    const mayHoldMore =
      matched.length > 0 || (depth === 1 && real !== path) || isWithin(path, `${home}/.config`)
    if (isWhole && mayHoldMore && depth < MAX_DEPTH)
      for (const each of openPathsIn(path)) visit(each, depth + 1)
  }
  for (const path of openPathsIn(home)) if (basename(path).startsWith('.')) visit(path, 1)
  return Object.fromEntries(lists.map(({ name, globs }) => [name, globs]))
}
