import { createPublicKey, hash, type KeyObject } from 'node:crypto'
import { z } from 'zod'
import { InterlockError } from '../base/errors.js'
import { jsonIn, refuseNewer } from './stored.js'

export const KEYS_FORMAT = 1

export const publicKeyText = z.string().regex(/^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/)

const listedKey = z.object({
  role: z.enum(['decider', 'recorder', 'witness', 'approver']),
  /** A witness's or an approver's name. For the others, the key's id. */
  name: z.string().regex(/^[^\s+]+$/),
  publicKey: publicKeyText,
})

export type ListedKey = z.output<typeof listedKey>

export interface PublicKey extends ListedKey {
  id: string
  bytes: Buffer
  key: KeyObject
}

const urlSafe = (publicKey: string) => Buffer.from(publicKey, 'base64').toString('base64url')

export const keyObjectOf = (publicKey: string) =>
  createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: urlSafe(publicKey) } })

export const keyIdOf = (publicKey: string) => hash('sha256', urlSafe(publicKey)).slice(0, 16)

export const lineOfKey = ({ role, name, publicKey }: ListedKey) => `${role} ${name} ${publicKey}`

/** Whoever held such a key could vouch for themselves. */
export function refuseTwoRoles(keys: readonly { role: string; publicKey: string }[]): void {
  const roles = new Map<string, string>()
  for (const { role, publicKey } of keys) {
    const other = roles.get(publicKey) ?? role
    if (other !== role) {
      const problem = `Key ${keyIdOf(publicKey)} has two roles, ${other} and ${role}. Each role needs its own key.`
      throw new InterlockError('refused', problem)
    }
    roles.set(publicKey, role)
  }
}

function keysOn(line: string, file: string): unknown {
  if (!line.startsWith('{')) {
    const [role, name, publicKey] = line.split(/\s+/)
    return [{ role, name, publicKey }]
  }
  const document = jsonIn(line) as { format?: unknown; keys?: unknown } | undefined
  refuseNewer(file, document?.format, KEYS_FORMAT)
  return document?.keys
}

/** Reads what `interlock keys` and `interlock witness` print, as lines or as JSON, alone or joined. */
export function parseKeys(text: string, file: string): ListedKey[] {
  const lines = jsonIn(text) === undefined ? text.split('\n') : [text]
  return lines.flatMap((written, index) => {
    const line = written.trim()
    if (line === '' || line.startsWith('#')) return []
    const { data } = z.array(listedKey).safeParse(keysOn(line, file))
    if (data) return data
    throw new InterlockError(
      'invalid',
      `Line ${index + 1} of ${file} is not a key as "interlock keys" prints it.`,
    )
  })
}

/** The keys that the verifier was given. Nothing in an export adds to them. */
export class Keys {
  readonly #all: PublicKey[]

  constructor(listed: readonly ListedKey[]) {
    refuseTwoRoles(listed)
    this.#all = listed.map((each) => ({
      ...each,
      id: keyIdOf(each.publicKey),
      bytes: Buffer.from(each.publicKey, 'base64'),
      key: keyObjectOf(each.publicKey),
    }))
  }

  of(role: ListedKey['role']): PublicKey[] {
    return this.#all.filter((key) => key.role === role)
  }
}
