import { InterlockError } from '../../base/errors.js'
import { claimOfChore } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import type { Person } from '../../monitor/tokens/rolling.js'
import { sha256 } from '../../receipts/chain.js'
import { heldTokensOf } from '../../upstreams/oauth/bearer.js'
import type { Gateway, Route } from '../route.js'
import { PATHS } from './metadata.js'
import { html, pageRoute, sendPage } from './pages.js'
import { Fields } from './protocol.js'
import { roundTripsOf } from './round-trips.js'
import { BrowserSteps, newSecret } from './waiting.js'

const LINK_LIFE_MS = 3_600_000
const MAX_LINKS_PER_TENANT = 1000

interface Link extends Person {
  /** A digest of its secret. */
  id: string
  upstream: string
  expiresAt: number
}

const linksIn = ({ store }: Parts) => store.documents<Link>('upstream-link')

/** Runs inside a transaction. */
export function makeLink(parts: Parts, upstream: string, person: Person): { url: string; expiresAt: string } {
  parts.catalogue.perPrincipal(upstream)
  const [audience] = parts.tokens.audiences
  if (!audience.endsWith('/mcp'))
    throw new InterlockError('refused', 'The link leads to the server. Start it with "interlock serve".')
  const [links, now] = [linksIn(parts), parts.ledger.now()]
  const kept = links.list(person.tenant)
  const expired = kept.filter(({ expiresAt }) => expiresAt <= now)
  if (kept.length - expired.length >= MAX_LINKS_PER_TENANT)
    throw new InterlockError('too-large', `${MAX_LINKS_PER_TENANT} links are unused, which is the limit.`)
  for (const { id } of expired) links.remove(id)
  const [secret, expiresAt] = [newSecret(), now + LINK_LIFE_MS]
  links.put(sha256(secret), { ...person, id: sha256(secret), upstream, expiresAt }, person.tenant)
  const url = `${audience.slice(0, -'/mcp'.length)}${PATHS.upstream}?link=${secret}`
  return { url, expiresAt: new Date(expiresAt).toISOString() }
}

/** Opening a link only shows a page, because chat and mail programs open links too. The button uses it up. */
export function upstreamLinkRoute(gateway: Gateway): Route {
  const { parts } = gateway.monitor
  const questions = new BrowserSteps<string>(gateway)
  const claim = () => claimOfChore(parts, 'links')
  const find = (id: string) => {
    const link = linksIn(parts).get(id)
    if (link && parts.ledger.now() < link.expiresAt) return link
    throw new InterlockError('not-found', 'This link has been used or has expired. Ask for a new one.')
  }

  return pageRoute(PATHS.upstream, async (request, response) => {
    if (request.method !== 'POST') {
      const link = await parts.store.transact(
        () => find(sha256(Fields.ofQuery(request).required('link'))),
        claim,
      )
      const question = questions.add(request, response, link.id)
      return sendPage(
        response,
        200,
        `Sign in to ${link.upstream}?`,
        html`<p>Agents that work for
<strong><bdi>${link.principal}</bdi></strong> in the tenant ${link.tenant} will act under the account that you sign in
with. Go on only if that is you.</p><form method="post" action="${gateway.url + PATHS.upstream}">
<input type="hidden" name="question" value="${question}"><button>Sign in</button></form>`,
      )
    }
    const id = questions.take(request, (await Fields.ofForm(request)).optional('question'))
    const link = await parts.store.transact(() => {
      const found = find(id)
      linksIn(parts).remove(id)
      return found
    }, claim)
    const upstream = parts.catalogue.perPrincipal(link.upstream)
    await roundTripsOf(gateway).begin(request, response, {
      server: await upstream.discover(),
      scope: upstream.oauth.scope,
      resource: upstream.oauth.resource,
      async finish(granted, back) {
        await upstream.signIn(link, heldTokensOf(granted))
        sendPage(back, 200, `Signed in to ${link.upstream}`, html`<p>You can close this page.</p>`)
      },
    })
  })
}
