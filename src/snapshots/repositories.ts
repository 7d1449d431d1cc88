import { basename, join, sep } from 'node:path'
import { byPath, type Change, changesBetween, GIT_STORE, isNoticeable } from './changes.js'
import { foldersAbove } from './places.js'
import { AT_OR_BELOW, isSame, rangeOf, type State, type Vault, type Version } from './vault.js'

const REPOSITORY = `${sep}.git`
const GIT_OBJECT = /[\\/]objects[\\/](?:[0-9a-f]{2}|pack)(?:[\\/]|$)/
/** A reference, and the commit that it leads to if it is a tag. */
const PACKED_REFERENCE = /^[0-9a-f]+ (.+)\n(?:\^.*\n)?/gm

/**
 * The changes, adjusted so that taking them back leaves every repository sound. Later commits may rest on objects
 * that the call made, so those stay. A branch that comes back needs its objects, which git may have pruned since.
 */
export function keepingRepositoriesWhole(vault: Vault, changes: Change[], before: number, after: number) {
  const repositoryOf = (path: string) =>
    [path, ...foldersAbove(path)].find((folder) => folder.endsWith(REPOSITORY))
  const made = changes.flatMap(({ path, was }) => (!was && path.endsWith(REPOSITORY) ? path : []))
  const staying = made.filter((each) => changesBetween(vault, [each], after, vault.tick).some(isNoticeable))
  const touched = new Set<string>()
  const kept = changes.flatMap((change) => {
    const { path, was } = change
    const repository = path.includes(REPOSITORY) ? repositoryOf(path) : undefined
    if (repository === undefined) return change
    if (made.includes(repository)) return staying.includes(repository) ? [] : change
    touched.add(repository)
    if (basename(path) === 'packed-refs') return withLaterReferences(vault, change)
    return was || !GIT_STORE.test(path) ? change : []
  })

  const listed = new Set(kept.map(({ path }) => path))
  const goneSince = `SELECT * FROM versions WHERE born <= ? AND died > ? AND ${AT_OR_BELOW}`
  const pruned = [...touched]
    .flatMap((repository) => vault.all<Version>(goneSince, before, after, ...rangeOf(repository)))
    .map((was): Change => ({ path: join(was.folder, was.name), was }))
    .filter(({ path }) => GIT_OBJECT.test(path) && !listed.has(path) && !vault.entryAt(path))
  return { changes: [...kept, ...pruned].sort(byPath), staying }
}

/** That one file holds many branches. Only those that the call changed go back. */
function withLaterReferences(vault: Vault, change: Change): Change {
  const now = vault.entryAt(change.path)
  if (now?.kind !== 'file' || isSame(now, change.is)) return change
  const referencesIn = (state?: State) => {
    const text = Buffer.concat(state?.content ? [...vault.piecesOf(state.content)] : []).toString('latin1')
    return new Map([...text.matchAll(PACKED_REFERENCE)].map(([lines, name]) => [name, lines]))
  }
  const [was, is, merged] = [referencesIn(change.was), referencesIn(change.is), referencesIn(now)]
  for (const name of [...was.keys(), ...is.keys()])
    if (was.get(name) !== is.get(name)) merged.set(name, was.get(name) ?? '')
  const content = vault.contentOf(Buffer.from([...merged.values()].join(''), 'latin1'))
  return { path: change.path, was: { ...now, content }, is: now }
}
