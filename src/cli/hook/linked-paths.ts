// People keep their dotfiles in a repository, under names that no list knows, and link to them from the home folder.
import { readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { followed, isOwn, mayUse } from '../../containment/listing.js'
import { entryAt, isFolder, isWithin } from '../../containment/paths.js'
import { holdsFor, pathRulesOf } from '../../containment/view/rules.js'
import type { Policy } from '../../policy/program/compile.js'
import { slashed } from '../../server/hooks/machine.js'
import { literalGlob } from './places.js'

const LISTS_AND_ENTERS = 0o5
/** As far as `~/.config/git/config`. */
const MAX_DEPTH = 3

/** The pack's lists of globs for the start-up files and secrets that such links lead to. */
export function linkedPathsFor({
  values,
}: Policy): Record<'movedStartUpPaths' | 'movedSecretPaths', string[]> {
  const { startsUp, isSecret } = pathRulesOf((name) => [values.get(name) ?? []].flat().map(String))
  const home = followed(homedir())
  const found = { movedStartUpPaths: [] as string[], movedSecretPaths: [] as string[] }
  const lists = [
    [startsUp, found.movedStartUpPaths],
    [isSecret, found.movedSecretPaths],
  ] as const

  const visit = (folder: string, depth: number) => {
    for (const name of mayUse(folder, LISTS_AND_ENTERS) ? readdirSync(folder) : []) {
      if (depth === 1 && !name.startsWith('.')) continue
      const path = `${folder}/${name}`
      const real = followed(path)
      const entry = entryAt(real)
      if (!entry || !isOwn(entry) || isWithin(home, real)) continue
      const holds = (test: typeof startsUp, at: string) =>
        isFolder(real) ? holdsFor(test, slashed(at)) : test(slashed(at))
      const matched = lists.filter(([test]) => holds(test, path))
      const literal = literalGlob(slashed(real))
      for (const [test, list] of matched)
        if (!holds(test, real)) list.push(isFolder(real) ? `${literal}/**` : literal)
      const mayHoldLinks = matched.length > 0 ? real === path : isWithin(path, `${home}/.config`)
      if (isFolder(real) && mayHoldLinks && depth < MAX_DEPTH) visit(path, depth + 1)
    }
  }
  visit(home, 1)
  return found
}
