import { userInfo } from 'node:os'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { provideKey } from '../../deployment/approver-keys.js'
import { secretIn } from '../../deployment/keyring.js'
import type { Launcher } from '../../deployment/launchers.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import { sha256 } from '../../receipts/chain.js'
import type { Faces } from '../../runtime/open.js'

/** Who is calling the API. Only the operator, who holds the data folder, has no tenant. */
export type Identity =
  | { role: 'operator'; name: string; tenant?: undefined }
  | ({ role: 'launcher' } & Launcher)
  | { role: 'approver'; name: string; tenant: string }
  /** Reads one tenant's history, and can do nothing else. */
  | { role: 'auditor'; name: string; tenant: string }
  /** `name` is the principal whose rolling request it can fetch tokens for. */
  | { role: 'desktop'; name: string; tenant: string }
  | { role: 'agent'; name: string; tenant: string; scope: VerifiedScope }

export type Role = Identity['role']

/** The person at this machine. */
export const localPrincipal = () => userInfo().username

/** Tells identities from bearer credentials. It writes the credentials that the data folder lacks. */
export class Identities {
  /** By digest, so that a look-up's timing says nothing about a secret. */
  #known = new Map<string, Identity>()
  #launchers: Map<string, Launcher> | undefined

  constructor(private readonly faces: Pick<Faces, 'calls' | 'read' | 'upkeep'>) {
    this.#load()
    faces.read.ledger.on('policy', () => this.#load())
  }

  async of(credential: string | undefined): Promise<Identity> {
    const known = credential === undefined ? undefined : this.#known.get(sha256(credential))
    if (known) return known
    if (!credential?.includes('.')) {
      const launcher = credential && this.launcherWith(credential)
      if (launcher) return { role: 'launcher', ...launcher }
      throw new InterlockError('unauthenticated', 'The credential is missing or unknown.')
    }
    const scope = await this.faces.calls.authenticate(credential)
    return { role: 'agent', name: scope.agent, tenant: scope.tenant, scope }
  }

  /** Secrets are read at first use, so that the operator's commands run without them. */
  launcherWith(secret: string): Launcher | undefined {
    this.#launchers ??= new Map(
      [...this.faces.read.deployment.launchers()].map(([each, launcher]) => [sha256(each), launcher]),
    )
    return this.#launchers.get(sha256(secret))
  }

  #load(): void {
    const { deployment, ledger } = this.faces.read
    const identities: [string, Identity][] = [
      ['operator', { role: 'operator', name: 'operator' }],
      ['desktop', { role: 'desktop', name: localPrincipal(), tenant: DEFAULT_TENANT }],
    ]
    for (const [name, { tenant }] of Object.entries(deployment.settings.auditors ?? {}))
      identities.push([`auditors/${name}`, { role: 'auditor', name, tenant }])
    for (const approver of ledger.policy.approvers.values()) {
      const { name, tenant } = approver
      provideKey(deployment.data, approver)
      identities.push([`approvers/${name}`, { role: 'approver', name, tenant }])
    }
    const held = identities.map(([file, identity]) => ({
      identity,
      secret: secretIn(deployment.data.credentialFile(file)),
    }))
    this.#known = new Map(held.map(({ secret, identity }) => [sha256(secret), identity]))
    this.faces.upkeep.hideCredentials(held.map(({ secret }) => secret))
  }
}
