import { z } from 'zod'
import { canonicalJson } from '../../base/json.js'
import type { Deployment } from '../../deployment/deployment.js'
import { sha256 } from '../../receipts/chain.js'
import { VERSION } from '../version.js'
import { operation } from './operation.js'

export const digestOfSettings = ({ settings }: Deployment) => sha256(canonicalJson(settings))

export const statusOperations = {
  'server/in-force': operation({
    summary: 'Say which Interlock, policy and deployment settings the server is running.',
    roles: ['operator'],
    input: z.strictObject({}),
    run: (_, { read }) => ({
      version: VERSION,
      policy: read.ledger.policy.version,
      mode: read.ledger.observing ? 'observe' : 'enforce',
      settings: digestOfSettings(read.deployment),
    }),
  }),
}
