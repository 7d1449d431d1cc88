import { InterlockError } from '../../base/errors.js'
import type { Launcher } from '../../deployment/launchers.js'
import { AgentAllowance, REVOCATIONS } from '../admission.js'
import type { Gateway, Route } from '../route.js'
import { checkTenant, launcherOf } from './launchers.js'
import { PATHS } from './metadata.js'
import { endpoint, Fields } from './protocol.js'
import type { SignIns } from './sign-ins.js'

/** RFC 7009. The two kinds of token differ in form, so `token_type_hint` is not needed. */
export function revocationRoute(gateway: Gateway, signIns: SignIns | undefined): Route {
  const { calls, control, read } = gateway
  // The RFC has the client try again after a 503.
  const allowance = new AgentAllowance(
    REVOCATIONS,
    read.ledger.clock,
    'unavailable',
    'revoked too many tokens',
  )

  /** An access token names no client: whoever can use it can end it. */
  async function revokeAccess(token: string, launcher: Launcher | undefined): Promise<void> {
    const scope = await calls.authenticate(token).catch(unlessInvalid)
    if (scope) {
      checkTenant(launcher, scope)
      allowance.take(scope, 1)
    }
    // A token that no longer works may owe that to another request, whose revocation is not durable yet.
    await control.revoke(scope, launcher ? `launcher:${launcher.name}` : 'oauth')
  }

  return endpoint(PATHS.revoke, 200, async (request) => {
    const fields = await Fields.ofForm(request)
    const launcher = launcherOf(gateway, request, fields)
    const token = fields.required('token')
    if (token.split('.').length === 3) await revokeAccess(token, launcher)
    else await signIns?.revoke(token, fields)
    return {}
  })
}

/** A token that does not work is no error, since the client has what it asked for. */
function unlessInvalid(error: unknown): undefined {
  if (error instanceof InterlockError && error.code === 'unauthenticated') return undefined
  throw error
}
