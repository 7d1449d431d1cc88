import { InterlockError } from '../../base/errors.js'
import type { Person } from '../../monitor/door.js'
import { sha256 } from '../../receipts/chain.js'
import type { Faces } from '../../runtime/open.js'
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

export async function makeLink({ read, notes, upkeep }: Faces, upstream: string, person: Person) {
  upkeep.upstreamSignIn(upstream)
  const [audience] = read.tokens.audiences
  if (!audience.endsWith('/mcp'))
    throw new InterlockError('refused', 'The link leads to the server. Start it with "interlock serve".')
  const [links, now] = [notes<Link>('upstream-link'), read.ledger.now()]
  const [secret, expiresAt] = [newSecret(), now + LINK_LIFE_MS]
  await links.change(() => {
    const kept = links.kept.list(person.tenant)
    const expired = kept.filter((link) => link.expiresAt <= now)
    if (kept.length - expired.length >= MAX_LINKS_PER_TENANT)
      throw new InterlockError('too-large', `${MAX_LINKS_PER_TENANT} links are unused, which is the limit.`)
    for (const { id } of expired) links.kept.remove(id)
    links.kept.put(sha256(secret), { ...person, id: sha256(secret), upstream, expiresAt }, person.tenant)
  })
  const url = `${audience.slice(0, -'/mcp'.length)}${PATHS.upstream}?link=${secret}`
  return { url, expiresAt: new Date(expiresAt).toISOString() }
}

/** Opening a link only shows a page, because chat and mail programs open links too. The button uses it up. */
export function upstreamLinkRoute(gateway: Gateway): Route {
  const { read, upkeep } = gateway
  const questions = new BrowserSteps<string>(gateway)
  const links = gateway.notes<Link>('upstream-link')
  const find = (id: string) => {
    const link = links.kept.get(id)
    if (link && read.ledger.now() < link.expiresAt) return link
    throw new InterlockError('not-found', 'This link has been used or has expired. Ask for a new one.')
  }

  return pageRoute(PATHS.upstream, async (request, response) => {
    if (request.method !== 'POST') {
      const link = await links.change(() => find(sha256(Fields.ofQuery(request).required('link'))))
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
    const link = await links.change(() => {
      const found = find(id)
      links.kept.remove(id)
      return found
    })
    const upstream = upkeep.upstreamSignIn(link.upstream)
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
