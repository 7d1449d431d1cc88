import type { z } from 'zod'
import type { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import type { Faces } from '../../runtime/open.js'
import { AgentCalls } from '../calls/agent-calls.js'
import { Identities, type Identity } from './identity.js'
import { type Operation, parseInput } from './operation.js'
import { OPERATIONS } from './operations.js'

export type OperationName = keyof typeof OPERATIONS
export type InputOf<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]['input']>
export type OutputOf<Name extends OperationName> = Awaited<ReturnType<(typeof OPERATIONS)[Name]['run']>>

/** What people, launchers and agents can ask of Interlock. It is the same over HTTP and in process. */
export class Api {
  readonly identities: Identities
  readonly agentCalls: AgentCalls

  constructor(
    private readonly faces: Faces,
    private readonly shutDown: () => void,
  ) {
    this.identities = new Identities(faces)
    this.agentCalls = new AgentCalls(faces)
  }

  async run(identity: Identity, name: string, given: unknown, gone?: Cancellation): Promise<unknown> {
    if (!Object.hasOwn(OPERATIONS, name)) {
      throw new InterlockError(
        'not-found',
        `There is no operation "${name}". ${suggest(name, Object.keys(OPERATIONS))}`,
      )
    }
    const { roles, input, run } = OPERATIONS[name as OperationName] as Operation
    if (!roles.includes(identity.role)) {
      throw new InterlockError(
        'refused',
        `"${name}" needs the credential of: ${roles.join(', ')}. This one is of: ${identity.role}.`,
      )
    }
    const { faces, agentCalls, shutDown } = this
    return run(parseInput(input, given), { ...faces, identity, agentCalls, gone, shutDown })
  }
}
