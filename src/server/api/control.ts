import { z } from 'zod'
import { nameOf, operation } from './operation.js'

export const controlOperations = {
  'server/reload': operation({
    summary: 'Read the policy and the lock file again. A policy with a mistake leaves the old one in force.',
    roles: ['operator'],
    input: z.strictObject({}),
    run: async (_, { identity, upkeep }) => ({ policy: (await upkeep.reload(nameOf(identity))).version }),
  }),

  'server/shutdown': operation({
    summary: 'Let running calls finish, and end the server.',
    roles: ['operator'],
    input: z.strictObject({}),
    run(_, { shutDown }) {
      shutDown()
      return {}
    },
  }),
}
