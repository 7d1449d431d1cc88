import type { Target } from './contract.js'
import { Places, parsePlace } from './places.js'
import { hostOfUrl } from './urls.js'

const NO_FOLDER = { folder: '', home: '' }

/** Ways to write the target's place, the plainest first. */
function candidatesFor({ kind, value }: Target): string[] {
  switch (kind) {
    case 'url': {
      const host = hostOfUrl(value)
      // Anyone can publish on this host, so the unit is the repository.
      return host === 'github.com' ? [value.split(/[/?#]/, 3).slice(1).join('/')] : [`https://${host}`]
    }
    case 'name':
      return [value, `name:${value}`]
    case 'account':
      return [`account:${value}`]
    case 'path':
    case 'email':
      return [value]
  }
}

/** The host, repository, address or path that a person would name for the target. It is never a pattern. */
export function placeOf(target: Target, candidates = candidatesFor(target)): string | undefined {
  return candidates
    .map((text) => (text.includes('*') ? undefined : parsePlace(text, NO_FOLDER)))
    .find((place) => place && new Places([place]).covers(target))?.text
}
