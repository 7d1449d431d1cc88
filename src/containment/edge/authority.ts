import { hash, X509Certificate } from 'node:crypto'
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
  javaStore: Buffer
  contextFor(host: string): SecureContext
}

/** A key store in Java's own format, with one trusted certificate and the customary password. */
function javaStoreOf(certPem: string): Buffer {
  const { raw } = new X509Certificate(certPem)
  const int = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const text = (value: string) => Buffer.concat([int(value.length).subarray(2), Buffer.from(value)])
  const [magic, version, entries, trustedCertificate, date] = [
    int(0xfeedfeed),
    int(2),
    int(1),
    int(2),
    Buffer.alloc(8),
  ]
  const entry = [trustedCertificate, text('interlock'), date, text('X.509'), int(raw.length), raw]
  const body = Buffer.concat([magic, version, entries, ...entry])
  const salted = [Buffer.from('changeit', 'utf16le').swap16(), Buffer.from('Mighty Aphrodite'), body]
  return Buffer.concat([body, hash('sha1', Buffer.concat(salted), 'buffer')])
}

let authority: Authority | undefined

export function certificateAuthority(): Authority {
  if (authority) return authority
  const { certPem, keyPem } = generateCa({ cn: 'Interlock sandbox' })
  const ca = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem })
  authority = {
    trustBundle: readFileSync(ca.trustBundlePath, 'utf8'),
    javaStore: javaStoreOf(certPem),
    contextFor: (host) => secureContextFor(ca, host),
  }
  disposeMitmCASync(ca)
  return authority
}
