import { hash, randomBytes } from 'node:crypto'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import Provider from 'oidc-provider'
import { onTestFinished } from 'vitest'
import { z } from 'zod'
import { Deployment } from '../../src/deployment/deployment.js'
import { serve } from '../../src/server/serve.js'
import { httpServer } from '../../src/upstreams/testing/harness.js'
import { reservedPort } from '../support/ports.mjs'
import { Project } from '../support/project.js'
import { ManualClock } from '../support/stage.js'

export const secret = () => randomBytes(32).toString('base64url')
export const REDIRECT = 'http://127.0.0.1/back'

export const POLICY = {
  agents: {
    ops: { tools: ['notes.read', 'notes.list'], calls: ['reader'], budget: { calls: 3 } },
    reader: { tools: ['notes.read'] },
  },
  tools: { 'notes.read': { does: 'read' }, 'notes.list': { does: 'read' } },
}

/** A real OpenID provider on loopback, at which `person` is always the one who signs in. */
export async function startProvider() {
  const at = { person: 'dev@example.com', isVerified: true, tokenSeconds: 3600 }
  const { spec } = await httpServer(async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return at.provider.callback()(request, response)
    const { params } = await at.provider.interactionDetails(request, response)
    const grant = new at.provider.Grant({ accountId: at.person, clientId: params.client_id })
    grant.addOIDCScope(params.scope)
    if (params.resource) grant.addResourceScope(params.resource, 'notes')
    const result = { login: { accountId: at.person }, consent: { grantId: await grant.save() } }
    await at.provider.interactionFinished(request, response, result)
  })
  at.client = { issuer: new URL(spec.url).origin, clientId: 'interlock', clientSecret: secret() }
  at.provider = new Provider(at.client.issuer, {
    clients: [
      {
        client_id: 'interlock',
        client_secret: at.client.clientSecret,
        application_type: 'native',
        redirect_uris: ['http://127.0.0.1/oauth/callback'],
        grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
      },
    ],
    cookies: { keys: [secret()] },
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: sub, email_verified: at.isVerified, groups: at.groups }),
    }),
    rotateRefreshToken: true,
    ttl: Object.fromEntries(
      ['AccessToken', 'ClientCredentials', 'RefreshToken', 'IdToken', 'Grant', 'Session', 'Interaction'].map(
        (kind) => [kind, () => (kind === 'ClientCredentials' ? at.tokenSeconds : 3600)],
      ),
    ),
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: 'notes', audience }) },
    },
  })
  return at
}

/** A real MCP server. With a provider it takes only that provider's tokens for itself. */
export async function startUpstream(at) {
  const upstream = { calls: [], authorizations: [] }
  const { spec } = await httpServer(async (request, response) => {
    const { authorization } = request.headers
    upstream.authorizations.push(authorization)
    const token = authorization?.slice('Bearer '.length)
    const found =
      at && ((await at.provider.AccessToken.find(token)) ?? (await at.provider.ClientCredentials.find(token)))
    if (at && found?.aud !== spec.url) return response.writeHead(401).end()
    const notes = () => {
      const server = new McpServer({ name: 'notes', version: '1' })
      for (const tool of ['read', 'list']) {
        server.registerTool(tool, { inputSchema: z.object({ name: z.string().optional() }) }, ({ name }) => {
          upstream.calls.push({ tool, name, token, account: found?.accountId })
          return { content: [{ type: 'text', text: name === 'token' ? `I got ${token}.` : 'a note' }] }
        })
      }
      return server
    }
    await toNodeHandler(createMcpHandler(notes))(request, response)
  })
  return Object.assign(upstream, { url: spec.url })
}

/** The real server in this process, on a manual clock. */
export async function startGateway(settings = {}, { upstream, oauth } = {}) {
  const project = new Project({ 'policy.yaml': POLICY })
  const gateway = Object.assign(project, {
    upstream: upstream ?? (await startUpstream()),
    clock: new ManualClock(),
    logged: [],
  })
  gateway.clock.time = Date.now()
  let serving
  gateway.restart = async (changed = {}) => {
    await serving?.close()
    project.write('interlock.yaml', {
      upstreams: { notes: { url: gateway.upstream.url, oauth } },
      ...settings,
      ...changed,
    })
    const options = {
      port: project.port || (await reservedPort()),
      clock: gateway.clock,
      log: (line) => gateway.logged.push(line),
    }
    serving = await serve(new Deployment(project.path('interlock.yaml')), options)
    // A kept socket would outlive a restart.
    serving.server.prependListener('request', (_, response) => response.setHeader('connection', 'close'))
    Object.assign(gateway, {
      url: serving.url,
      port: serving.server.address().port,
      parts: serving.monitor.parts,
    })
  }
  gateway.token = async (fields, headers) => {
    const response = await fetch(`${gateway.url}/oauth/token`, {
      method: 'POST',
      body: formOf(fields),
      headers,
    })
    return { status: response.status, ...(await response.json()) }
  }
  gateway.verdict = async (token, tool, args = {}) => {
    const result = await (await gateway.connect(token)).callTool({ name: tool, arguments: args })
    return result._meta?.['interlock/decision']?.rule ?? (result.isError ? result.content[0].text : 'permit')
  }
  gateway.statusWith = async (token) =>
    (await fetch(`${gateway.url}/mcp`, { method: 'PUT', headers: { authorization: `Bearer ${token}` } }))
      .status === 401
      ? 'refused'
      : 'accepted'
  onTestFinished(async () => {
    await serving?.close()
    await project.close()
  })
  await gateway.restart()
  return gateway
}

const formOf = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined))

/** Keeps cookies and follows redirects, but stops short of a client's own redirect address. */
export class Browser {
  #cookies = new Map()

  async open(address, init = {}) {
    const cookie = [...this.#cookies].map((pair) => pair.join('=')).join('; ')
    const response = await fetch(address, { ...init, redirect: 'manual', headers: { cookie } })
    for (const line of response.headers.getSetCookie()) this.#cookies.set(...line.split(';')[0].split('='))
    const { status, headers } = response
    const text = await response.text()
    if (!headers.has('location')) return { status, headers, text }
    const next = new URL(headers.get('location'), address)
    return next.pathname === this.stopsAt
      ? { status, url: next, ...Object.fromEntries(next.searchParams) }
      : this.open(next)
  }

  stopsAt = '/back'

  submit({ text }, answer = 'allow') {
    const [, action] = /action="([^"]+)"/.exec(text)
    const [, question] = /name="question" value="([^"]+)"/.exec(text)
    return this.open(action, { method: 'POST', body: formOf({ question, answer }) })
  }

  async agreeAt(address) {
    return this.submit(await this.open(address))
  }
}

/** A client that takes the steps of signing in one at a time. */
export async function register(gateway, metadata = {}) {
  const body = JSON.stringify({ client_name: 'Desk', redirect_uris: [REDIRECT], ...metadata })
  const headers = { 'content-type': 'application/json' }
  const registered = await (
    await fetch(`${gateway.url}/oauth/register`, { method: 'POST', headers, body })
  ).json()
  const [verifier, { client_id }] = [secret(), registered]
  const common = { client_id, redirect_uri: REDIRECT, resource: `${gateway.url}/mcp` }
  const pkce = { code_challenge: hash('sha256', verifier, 'base64url'), code_challenge_method: 'S256' }
  const address = (more) =>
    `${gateway.url}/oauth/authorize?${formOf({ ...common, ...pkce, response_type: 'code', state: 'mine', ...more })}`
  const code = async (more) => (await new Browser().agreeAt(address(more))).code
  const redeem = (code, more) =>
    gateway.token({ ...common, grant_type: 'authorization_code', code, code_verifier: verifier, ...more })
  const refresh = ({ refresh_token }, more) =>
    gateway.token({ grant_type: 'refresh_token', client_id, refresh_token, ...more })
  return { ...registered, address, code, redeem, refresh, signIn: async (more) => redeem(await code(more)) }
}

export async function startSignIn(more = {}) {
  const at = await startProvider()
  const signIn = { ...at.client, agent: 'ops', allow: ['example.com', 'guest@partner.example'], ...more }
  return { at, signIn, gateway: await startGateway({ signIn }) }
}
