import type { ServerResponse } from 'node:http'
import { InterlockError } from '../../base/errors.js'
import { lowerCase } from '../../base/words.js'
import { sha256 } from '../../receipts/chain.js'
import { isLoopback } from '../../upstreams/oauth/client.js'
import { plainName } from '../api/fields.js'
import type { Gateway, Route } from '../route.js'
import { type Client, type Clients, mayRedirect } from './clients.js'
import { PATHS } from './metadata.js'
import type { OpenId } from './openid.js'
import { html, pageRoute, redirect, sendPage } from './pages.js'
import { Fields } from './protocol.js'
import type { Consent, SignIns } from './sign-ins.js'
import { BrowserSteps } from './waiting.js'

const MAX_PARAMETER_CHARACTERS = 2000

const invalid = (message: string) => new InterlockError('invalid', message)

/**
 * The browser's half of the authorization-code flow. Anyone can register a redirect address, so a faulty
 * request ends on a page here: only a person's answer sends the browser on.
 */
export function authorizeRoutes(
  gateway: Gateway,
  openId: OpenId,
  clients: Clients,
  signIns: SignIns,
): Route[] {
  const questions = new BrowserSteps<Consent & { state?: string }>(gateway)

  const ask = pageRoute(PATHS.authorize, async (request, response) => {
    const fields = Fields.ofQuery(request)
    const [id, redirectUri] = [fields.required('client_id'), fields.required('redirect_uri')]
    const [challenge, state] = [fields.required('code_challenge'), fields.optional('state')]
    if (fields.required('response_type') !== 'code') throw invalid('The response_type must be "code".')
    if (fields.optional('code_challenge_method') !== 'S256' || !/^[\w-]{43}$/.test(challenge))
      throw invalid('The client must use PKCE with the method S256.')
    if (Math.max(redirectUri.length, state?.length ?? 0) > MAX_PARAMETER_CHARACTERS)
      throw invalid(`The state and the redirect address have ${MAX_PARAMETER_CHARACTERS} characters at most.`)
    fields.checkTarget(gateway)
    const client = await clients.find(id)
    if (!mayRedirect(client, redirectUri))
      throw invalid('The client has not registered this redirect address.')

    // Clients send scopes of their own invention, which say nothing about tools.
    const asked = new Set(fields.tools)
    const named = signIns.tools.filter((tool) => asked.has(tool))
    const tools = named.length > 0 ? named : undefined
    const question = questions.add(request, response, {
      client: sha256(id),
      redirectUri,
      challenge,
      tools,
      state,
    })
    const offer = { agent: signIns.settings.agent, tools: tools ?? signIns.tools }
    sendPage(
      response,
      200,
      'Connect a client?',
      html`${describe(client, new URL(redirectUri), offer)}
<form method="post" action="${gateway.url + PATHS.consent}"><input type="hidden" name="question" value="${question}">
<button name="answer" value="deny">Cancel</button><button name="answer" value="allow">Allow and sign in</button></form>`,
    )
  })

  const answer = pageRoute(PATHS.consent, async (request, response) => {
    const fields = await Fields.ofForm(request)
    const { state, ...consent } = questions.take(request, fields.optional('question'))
    const sendBack = (to: ServerResponse, result: { code: string } | { error: string }) => {
      const url = new URL(consent.redirectUri)
      for (const [name, value] of Object.entries({ ...result, state, iss: gateway.url }))
        if (value !== undefined) url.searchParams.set(name, value)
      redirect(to, url)
    }
    if (fields.optional('answer') !== 'allow') return sendBack(response, { error: 'access_denied' })
    await openId.begin(request, response, ({ email }, back) => {
      if (email === undefined)
        throw new InterlockError('refused', 'The provider has no verified address for you.')
      const principal = lowerCase(email)
      if (!plainName.safeParse(principal).success || !signIns.allows(principal))
        throw new InterlockError(
          'refused',
          `${email} may not sign in here. The operator lists who may, in signIn.allow.`,
        )
      sendBack(back, { code: signIns.newCode(consent, principal) })
    })
  })

  return [ask, answer]
}

function describe(client: Client, redirectUrl: URL, offer: { agent: string; tools: readonly string[] }) {
  const source = client.publisher ? `as ${client.publisher} describes it` : 'as it calls itself'
  const place = isLoopback(redirectUrl) ? ', a program on this computer, which could be any program' : ''
  return html`<p><strong><bdi>${client.client_name}</bdi></strong>, ${source}, asks to act for you as the agent
<strong>${offer.agent}</strong>.</p><p>Access goes to <strong>${redirectUrl.host}</strong>${place}.
Allow it only if you have just asked that client to connect.</p><p>Tools: ${offer.tools.join(', ')}</p>`
}
