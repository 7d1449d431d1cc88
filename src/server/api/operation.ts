import type { z } from 'zod'
import type { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import type { Faces } from '../../runtime/open.js'
import type { AgentCalls } from '../calls/agent-calls.js'
import type { Identity, Role } from './identity.js'

export interface Setting<Caller extends Identity = Identity> extends Faces {
  identity: Caller
  agentCalls: AgentCalls
  /** Fires if the caller leaves before the answer. Absent where the route does not watch for that. */
  gone?: Cancellation
  /** Ends the server, once this call has been answered. */
  shutDown(): void
}

/** One thing that the API does, at `POST /api/NAME`. */
export interface Operation<
  Input extends z.ZodType = z.ZodType,
  Output = unknown,
  Allowed extends Role = Role,
> {
  summary: string
  roles: readonly Allowed[]
  input: Input
  run(
    input: z.output<Input>,
    setting: Setting<Extract<Identity, { role: Allowed }>>,
  ): Output | Promise<Output>
}

export function operation<Input extends z.ZodType, Output, Allowed extends Role>(
  definition: Operation<Input, Output, Allowed>,
): Operation<Input, Output, Allowed> {
  return definition
}

export function parseInput<Input extends z.ZodType>(input: Input, given: unknown): z.output<Input> {
  const parsed = input.safeParse(given)
  if (parsed.success) return parsed.data
  const issues = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  )
  throw new InterlockError('invalid', issues.join('\n'))
}

/** The tenant that the caller names, which for anyone but the operator must be their own. */
export function tenantFor({ tenant }: Identity, named: string | undefined): string | undefined {
  if (tenant === undefined || (named ?? tenant) === tenant) return tenant ?? named
  throw new InterlockError('refused', `This credential is for tenant "${tenant}".`)
}

export const isVisibleTo = ({ tenant }: Identity, item: { tenant?: string }) =>
  tenant === undefined || item.tenant === undefined || tenant === item.tenant

/** How a receipt names the caller. */
export const nameOf = ({ role, name }: Identity) => (role === 'operator' ? name : `${role}:${name}`)

/** The policy and the tools serve every tenant, so they belong to the deployment's own. */
export const speaksForAll = ({ tenant = DEFAULT_TENANT }: Identity) => tenant === DEFAULT_TENANT

export function checkSpeaksForAll(identity: Identity): void {
  if (!speaksForAll(identity))
    throw new InterlockError(
      'refused',
      `This concerns every tenant, so it is for approvers of "${DEFAULT_TENANT}".`,
    )
}
