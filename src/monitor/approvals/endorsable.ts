import { homedir } from 'node:os'
import type { Target } from '../../contracts/contract.js'
import { placeOf } from '../../contracts/place-of.js'
import { parseTargets } from '../../contracts/targets.js'
import type { CallRecord } from '../../history/events.js'

/** A root, a folder directly under it, or a home folder: too much to offer for the sake of one file. */
const WIDE_FOLDER = /^(?:[a-z]:)?(?:\/[^/]*|\/(?:home|users)\/[^/]+)?$/i

/** A home folder may lie anywhere, such as under /var/home. What holds it is wider still. */
const isWide = (folder: string) => WIDE_FOLDER.test(folder) || `${homedir()}/`.startsWith(`${folder}/`)

/** The usual unit of endorsement for the target. For a file, that is its folder. */
function placeCovering(target: Target): string | undefined {
  if (target.kind !== 'path') return placeOf(target)
  const folder = target.value.slice(0, target.value.lastIndexOf('/'))
  return placeOf(target, [folder, target.value].filter((path) => !isWide(path)).slice(0, 1))
}

/** A link or an address among the values that are not targets. A bare host is left out: it may be a file's name. */
function linkIn(value: string): Target | undefined {
  if (/^[\w-]+\.[\w.:-]+\//.test(value)) return parseTargets('url', value)[0]
  return value.includes('@') ? parseTargets('email', value)[0] : undefined
}

/**
 * The hosts, folders, repositories and addresses that would have vouched for the call's untraced values,
 * written as `endorsements/place` takes them. A value that no place can vouch for adds none.
 */
export function placesToEndorse({ steering, targets }: Pick<CallRecord, 'steering' | 'targets'>): string[] {
  const byValue = new Map(targets.map((target) => [target.value, target]))
  const places = steering.flatMap(({ value, origin }) => {
    const target = origin ? undefined : (byValue.get(value) ?? linkIn(value))
    return (target && placeCovering(target)) ?? []
  })
  return [...new Set(places)]
}
