/** Which parts of a tool's result may vouch, and who may see it. */
import { type DraftTerms, PRIVATE } from './format.js'
import { CREDENTIALS, DOCUMENTS, PUBLIC_DATA } from './lexicon.js'
import type { Purpose, Server } from './purpose.js'
import type { Role } from './roles.js'

export function returnsOf(
  purpose: Purpose,
  kinds: ReadonlySet<Role>,
  server: Server,
  description: string,
): DraftTerms['returns'] {
  const { act, verb, nouns, object } = purpose
  const labels = server.knowsItsOwn
    ? { name: PRIVATE, audience: JSON.stringify(`upstream:${server.name}`) }
    : PRIVATE
  if (act === 'execute' || act === 'operate' || act === 'unknown') return { labels }
  if (act !== 'read') return { trusted: ['identifiers'], labels: act === 'change' ? labels : undefined }
  const isListing = /^(list|ls|search|find)$/.test(verb)
  if (server.isPasswordStore || (CREDENTIALS.has(object) && !isListing)) return { labels: 'secret' }
  const isPublic =
    [server.name.toLowerCase(), verb, ...nouns].some((word) => PUBLIC_DATA.has(word)) ||
    /\b(search(es)? the (web|internet)|web search)\b/i.test(description) ||
    (kinds.has('url') && /\b(web ?(pages?|sites?)|internet|crawl|scrape|urls?)\b/i.test(description))
  const isDocument =
    kinds.has('url') || kinds.has('path') || (!isListing && (DOCUMENTS.has(object) || object === ''))
  const trusted = ['identifiers', 'names', 'addresses', 'amounts', ...(isListing ? ['lines'] : [])]
  return {
    trusted: isDocument || verb === 'download' ? undefined : trusted,
    labels: isPublic ? undefined : labels,
  }
}
