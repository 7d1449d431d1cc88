import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { InterlockError } from '../../base/errors.js'
import { parsePlace } from '../../contracts/places.js'

/**
 * A place as a person typed it, in a form that means the same from any folder. Links in a folder's path are
 * followed, as they are in the paths of calls.
 */
export function placeText(typed: string): string {
  const from = { folder: process.cwd(), home: homedir() }
  // A bare word would otherwise be read as a host.
  const isWord = /^[\w-]+\/?$/.test(typed) && typed !== 'localhost'
  const place = isWord && !existsSync(typed) ? undefined : parsePlace(isWord ? `./${typed}` : typed, from)
  if (!place) {
    throw new InterlockError(
      'invalid',
      `"${typed}" is not a place. Write a folder (./src, ~/notes), a repository (acme/site, acme/*), a host (docs.example.com) or an address (@example.com).`,
    )
  }
  return place.kind === 'path' && existsSync(place.text) ? realpathSync.native(place.text) : place.text
}
