import { InterlockError } from '../../base/errors.js'
import { beyondLauncher, type Launcher, type Work } from '../../deployment/launchers.js'
import { plainName } from '../api/fields.js'
import type { Gateway, Route } from '../route.js'
import { checkTenant, launcherOf } from './launchers.js'
import { PATHS, TOKEN_EXCHANGE } from './metadata.js'
import { endpoint, Fields, OAuthError } from './protocol.js'
import { checkTools, rollingScope } from './scopes.js'
import type { Granted, SignIns } from './sign-ins.js'

const ACCESS_TOKEN = 'urn:ietf:params:oauth:token-type:access_token'
const TOKEN_TYPES = [ACCESS_TOKEN, 'urn:ietf:params:oauth:token-type:jwt']

export function tokenRoute(gateway: Gateway, signIns: SignIns | undefined): Route {
  const { control, read } = gateway

  function grant(type: string, fields: Fields, launcher: Launcher | undefined): Promise<Granted> {
    if (type === 'client_credentials') return forService(gateway, fields, launcher)
    if (type === TOKEN_EXCHANGE) return exchange(gateway, fields, launcher)
    if (signIns && type === 'authorization_code') return signIns.redeem(fields).catch(asInvalidGrant)
    if (signIns && type === 'refresh_token') return signIns.refresh(fields).catch(asInvalidGrant)
    throw new OAuthError('unsupported_grant_type', "The server's metadata lists the grant types.")
  }

  return endpoint(PATHS.token, 200, async (request) => {
    const fields = await Fields.ofForm(request)
    const launcher = launcherOf(gateway, request, fields)
    const type = fields.required('grant_type')
    fields.checkTarget(gateway)
    const { scope, refreshToken } = await grant(type, fields, launcher)
    return {
      access_token: await control.sign(scope),
      token_type: 'Bearer',
      expires_in: Math.floor((scope.expiresAt - read.ledger.now()) / 1000),
      scope: scope.tools.join(' '),
      refresh_token: refreshToken,
      issued_token_type: type === TOKEN_EXCHANGE ? ACCESS_TOKEN : undefined,
      task: scope.task,
      request: scope.request,
    }
  })
}

/** Such as a stop that covers the person's work. */
function asInvalidGrant(error: unknown): never {
  const isRefusal = error instanceof InterlockError && error.code === 'refused'
  throw isRefusal ? new OAuthError('invalid_grant', error.message) : error
}

function checkLauncher(launcher: Launcher, work: Work): void {
  const refusal = beyondLauncher(launcher, work)
  if (refusal) throw new OAuthError('unauthorized_client', refusal)
}

/** A launcher with one agent, or one principal, need not name it. */
function chosen(fields: Fields, name: string, allowed: readonly string[] | undefined): string {
  const value = allowed?.length === 1 ? (fields.optional(name) ?? allowed[0]) : fields.required(name)
  const { data, error } = plainName.safeParse(value)
  if (data === undefined) throw new OAuthError('invalid_request', `${name}: ${error?.issues[0]?.message}`)
  return data
}

async function forService({ control, read }: Gateway, fields: Fields, launcher: Launcher | undefined) {
  if (!launcher) throw new OAuthError('invalid_client', "This grant needs a launcher's name and secret.")
  const { name, tenant, agents, principals = [`launcher:${name}`] } = launcher
  const [agent, principal] = [chosen(fields, 'agent', agents), chosen(fields, 'principal', principals)]
  checkLauncher(launcher, { agent, principal })
  const { tools } = fields
  checkTools(tools, read.ledger.policy.agents.get(agent)?.tools ?? [])
  return { scope: await rollingScope(control, { tenant, principal }, agent, tools) }
}

/** RFC 8693. The subject token is credential enough, since what comes back is narrower. */
async function exchange(
  { calls, control, read, api }: Gateway,
  fields: Fields,
  launcher: Launcher | undefined,
) {
  const types = [
    fields.required('subject_token_type'),
    fields.optional('requested_token_type') ?? ACCESS_TOKEN,
  ]
  if (!types.every((type) => TOKEN_TYPES.includes(type)))
    throw new OAuthError('invalid_request', `Only tokens of the type ${ACCESS_TOKEN} are exchanged.`)
  if (fields.optional('actor_token'))
    throw new OAuthError(
      'invalid_request',
      'Name the agent with the parameter agent, and send no actor_token.',
    )
  const parent = await calls.authenticate(fields.required('subject_token'))
  checkTenant(launcher, parent)
  api.delegations.take(parent, 1)
  const [agent, { tools }] = [chosen(fields, 'agent', [parent.agent]), fields]
  const granted = read.ledger.policy.agents.get(agent)?.tools ?? parent.tools
  checkTools(
    tools,
    parent.tools.filter((tool) => granted.includes(tool)),
  )
  return { scope: await control.derive(parent, { agent, tools }) }
}
