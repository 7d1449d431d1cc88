import { homedir } from 'node:os'
import type { Target } from '../contracts/contract.js'
import { Places, parsePlace } from '../contracts/places.js'
import { parseTargets } from '../contracts/targets.js'
import { hostOfUrl } from '../contracts/urls.js'
import type { CallRecord } from '../history/events.js'

const NO_FOLDER = { folder: '', home: '' }
/** A root, a folder directly under it, or a home folder: too much to offer for the sake of one file. */
const WIDE_FOLDER = /^(?:[a-z]:)?(?:\/[^/]*|\/(?:home|users)\/[^/]+)?$/i

/** A home folder may lie anywhere, such as under /var/home. What holds it is wider still. */
const isWide = (folder: string) => WIDE_FOLDER.test(folder) || `${homedir()}/`.startsWith(`${folder}/`)

/** Ways to write the usual unit of endorsement for the target, the plainest first. */
function candidatesFor({ kind, value }: Target): string[] {
  switch (kind) {
    case 'url': {
      const host = hostOfUrl(value)
      // Anyone can publish on this host, so the unit is the repository.
      return host === 'github.com' ? [value.split(/[/?#]/, 3).slice(1).join('/')] : [`https://${host}`]
    }
    case 'path': {
      const folder = value.slice(0, value.lastIndexOf('/'))
      return isWide(folder) ? (isWide(value) ? [] : [value]) : [folder]
    }
    case 'name':
      return [value, `name:${value}`]
    case 'account':
      return [`account:${value}`]
    case 'email':
      return [value]
  }
}

function placeCovering(target: Target): string | undefined {
  return candidatesFor(target)
    .map((text) => (text.includes('*') ? undefined : parsePlace(text, NO_FOLDER)))
    .find((place) => place && new Places([place]).covers(target))?.text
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
