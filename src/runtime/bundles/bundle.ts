import { createPublicKey, type KeyObject } from 'node:crypto'
import { CompactSign } from 'jose/jws/compact/sign'
import { compactVerify } from 'jose/jws/compact/verify'
import { z } from 'zod'
import { STOP_KINDS } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import type { Deployment } from '../../deployment/deployment.js'

const BUNDLE_TYPE = 'interlock-bundle'
export const BUNDLE_FORMAT = 1

const common = { format: z.literal(BUNDLE_FORMAT), version: z.int().positive() }

const bundleFormat = z.discriminatedUnion('kind', [
  z.object({
    ...common,
    kind: z.literal('policy'),
    sources: z.object({
      main: z.string(),
      folder: z.string(),
      home: z.string(),
      files: z.record(z.string(), z.string()),
    }),
  }),
  z.object({
    ...common,
    kind: z.literal('stops'),
    stops: z.array(
      z.object({
        kind: z.enum(STOP_KINDS),
        name: z.string(),
        tenant: z.string().optional(),
        reason: z.string(),
        expiresAt: z.number().optional(),
      }),
    ),
  }),
])

/** A policy with all that it was made from, or a list of stops. It travels as one line of text: a JWS. */
export type Bundle = z.output<typeof bundleFormat>
export type BundleOf<Kind> = Extract<Bundle, { kind: Kind }>

export function signBundle(bundle: Bundle, key: KeyObject): Promise<string> {
  return new CompactSign(Buffer.from(JSON.stringify(bundle)))
    .setProtectedHeader({ alg: 'EdDSA', typ: BUNDLE_TYPE })
    .sign(key)
}

/** What a bundle says, whoever signed it. */
export function readBundle(signed: string): Bundle {
  let payload: { format?: unknown } | undefined
  try {
    payload = JSON.parse(Buffer.from(signed.split('.')[1] ?? '', 'base64url').toString())
    return bundleFormat.parse(payload)
  } catch {
    const isNewer = Number(payload?.format) > BUNDLE_FORMAT
    throw new InterlockError(
      'invalid',
      isNewer
        ? 'This bundle has a newer format. Upgrade Interlock.'
        : 'This is not a bundle, or it is damaged.',
    )
  }
}

/** Throws unless a publisher that this site accepts for that kind of bundle signed it. */
export async function openBundle(
  signed: string,
  { settings }: Deployment,
): Promise<{ bundle: Bundle; publisher: string }> {
  const bundle = readBundle(signed)
  for (const [publisher, { key: x, may }] of Object.entries(settings.publishers ?? {})) {
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } })
    const verified = await compactVerify(signed, key, { algorithms: ['EdDSA'] }).catch(() => undefined)
    if (verified?.protectedHeader.typ === BUNDLE_TYPE && may.includes(bundle.kind))
      return { bundle, publisher }
  }
  throw new InterlockError(
    'refused',
    `It was altered, or signed by no key that "publishers" in interlock.yaml accepts for ${bundle.kind}.`,
  )
}
