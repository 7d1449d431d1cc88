import type { IncomingMessage } from 'node:http'
import { unescape as percentDecoded } from 'node:querystring'
import type { Launcher } from '../../deployment/launchers.js'
import type { Gateway } from '../route.js'
import { type Fields, OAuthError } from './protocol.js'

/** Undefined when the client presents no secret. A wrong one is refused, whatever it asks for. */
export function launcherOf({ api }: Gateway, request: IncomingMessage, fields: Fields): Launcher | undefined {
  const basic = /^basic +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
  const [name, secret] = basic
    ? Buffer.from(basic, 'base64')
        .toString()
        .split(':')
        .map((part) => percentDecoded(part))
    : [fields.optional('client_id'), fields.optional('client_secret')]
  if (!secret) return undefined
  const launcher = api.identities.launcherWith(secret)
  if (launcher && launcher.name === name) return launcher
  throw new OAuthError('invalid_client', 'No launcher has this name and secret.')
}

export function checkTenant(launcher: Launcher | undefined, { tenant }: { tenant: string }): void {
  if (launcher && launcher.tenant !== tenant)
    throw new OAuthError('invalid_request', `This credential is for tenant "${launcher.tenant}".`)
}
