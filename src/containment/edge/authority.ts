import { readFileSync } from 'node:fs'
import type { SecureContext } from 'node:tls'
import {
  createMitmCA,
  disposeMitmCASync,
  generateCa,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js'
import { secureContextFor } from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js'

/** Lets the edge end TLS. Only programs inside a sandbox trust it, and its key is never written down. */
export interface Authority {
  trustBundle: string
  contextFor(host: string): SecureContext
}

let authority: Authority | undefined

export function certificateAuthority(): Authority {
  if (authority) return authority
  const { certPem, keyPem } = generateCa({ cn: 'Interlock sandbox' })
  const ca = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem })
  authority = {
    trustBundle: readFileSync(ca.trustBundlePath, 'utf8'),
    contextFor: (host) => secureContextFor(ca, host),
  }
  disposeMitmCASync(ca)
  return authority
}
