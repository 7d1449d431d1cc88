import type { IncomingMessage, ServerResponse } from 'node:http'
import { InterlockError } from '../../base/errors.js'
import { isJsonObject, writeJson } from '../../base/json.js'
import { approverSignedInAs } from '../../policy/approvers.js'
import { readJsonBody, sendJson } from '../http.js'
import { Notifier } from '../notifications/notifier.js'
import { openIdOf } from '../oauth/openid.js'
import type { Gateway, Route } from '../route.js'
import { sendFile } from './files.js'
import { SESSION_LIFETIME_MS, type SessionSecrets, Sessions } from './sessions.js'
import { signInCommands } from './sign-in-commands.js'

const MAX_BODY_BYTES = 64 * 1024
const PAGE = /^[\w/-]{0,200}$/

const SAFETY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((name) => `${name} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
}

/** How people are reached: the console, and the notices that link to it. */
export function consoleRoutes(gateway: Gateway): Route[] {
  const notifier = new Notifier(gateway)
  const answer = consoleHandler(gateway)
  return [
    { path: '/console', handle: (_, response) => redirect(response, '/console/') },
    {
      path: '/console/',
      handle(request, response, path) {
        for (const [name, value] of Object.entries(SAFETY_HEADERS)) response.setHeader(name, value)
        return answer(request, response, path.slice('/console/'.length))
      },
      close() {
        notifier.close()
      },
    },
  ]
}

function redirect(response: ServerResponse, location: string): void {
  response.writeHead(303, { location, 'cache-control': 'no-store' }).end()
}

function consoleHandler(gateway: Gateway) {
  const { ledger, deployment } = gateway.read
  const sessions = new Sessions(gateway)
  const openId = openIdOf(gateway)
  const { port, protocol } = new URL(gateway.url)
  const cookieName = `interlock-console${port}`

  const setCookie = (response: ServerResponse, value: string, lifetimeMs: number) =>
    response.setHeader(
      'set-cookie',
      `${cookieName}=${value}; Path=/console/; Max-Age=${lifetimeMs / 1000}; HttpOnly; SameSite=Strict${protocol === 'https:' ? '; Secure' : ''}`,
    )
  const secretsIn = ({ headers }: IncomingMessage): SessionSecrets => ({
    cookie: new RegExp(`(?:^|; )${cookieName}=([\\w-]+)`).exec(headers.cookie ?? '')?.[1] ?? '',
    proof: String(headers['interlock-proof']),
  })

  async function post(request: IncomingMessage, response: ServerResponse, path: string): Promise<unknown> {
    const body = await readJsonBody(request, MAX_BODY_BYTES)
    if (path === 'about')
      return {
        mode: deployment.settings.mode,
        openId: openId !== undefined,
        commands: signInCommands(gateway.read, request),
      }
    if (path === 'sign-in') {
      const link = isJsonObject(body) && typeof body.link === 'string' ? body.link : ''
      const { cookie, proof } = await sessions.open(link)
      setCookie(response, cookie, SESSION_LIFETIME_MS)
      return { proof }
    }
    const identity = sessions.identityOf(secretsIn(request))
    if (path === 'sign-out') {
      await sessions.close(secretsIn(request))
      setCookie(response, '', 0)
      return {}
    }
    // A session that could make links would never end.
    if (!path.startsWith('api/') || path === 'api/console/link')
      throw new InterlockError('not-found', 'The console has no such operation.')
    return gateway.api.run(identity, path.slice('api/'.length), body)
  }

  function signInByOpenId(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!openId) throw new InterlockError('not-found', 'This deployment names no OpenID provider.')
    const wanted = new URL(request.url ?? '', gateway.url).searchParams.get('page') ?? ''
    const page = PAGE.test(wanted) ? wanted : ''
    return openId.begin(request, response, async ({ email, groups }, back) => {
      const approver =
        email === undefined ? undefined : approverSignedInAs(ledger.policy.approvers, email, groups)
      const link = approver && (await sessions.link(approver.name, page))
      redirect(back, link?.path ?? `/console/${page}#not-an-approver`)
    })
  }

  return async (request: IncomingMessage, response: ServerResponse, path: string) => {
    if (request.method === 'POST') sendJson(response, 200, writeJson(await post(request, response, path)))
    else if (path === 'openid') await signInByOpenId(request, response)
    else sendFile(response, path)
  }
}
