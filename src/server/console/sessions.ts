import { randomBytes } from 'node:crypto'
import { InterlockError } from '../../base/errors.js'
import type { Door, Notes, Read } from '../../monitor/door.js'
import { sha256 } from '../../receipts/chain.js'
import type { Identity } from '../api/identity.js'

export const LINK_LIFETIME_MS = 300_000
export const SESSION_LIFETIME_MS = 12 * 3_600_000
const MAX_PER_APPROVER = 20

interface Pass {
  /** A digest of its secret, so that the store holds nothing to sign in with. */
  id: string
  approver: string
  expiresAt: number
}

/**
 * A session takes two secrets. Browsers send cookies to every port of a host, so the cookie alone must be
 * worth nothing. The proof is kept by the console's own origin and sent in a header, which also stops CSRF.
 */
export interface SessionSecrets {
  cookie: string
  proof: string
}

const newSecret = () => randomBytes(32).toString('base64url')
const joined = ({ cookie, proof }: SessionSecrets) => `${cookie}\n${proof}`

/** One-time links, and the sessions that they open. */
export class Sessions {
  readonly #links: Notes<Pass>
  readonly #sessions: Notes<Pass>
  readonly #read: Read

  constructor({ read, notes }: Pick<Door, 'read' | 'notes'>) {
    this.#read = read
    this.#links = notes('console-link')
    this.#sessions = notes('console-session')
  }

  /** The secret is in the fragment, which reaches no log and no link preview. */
  async link(approver: string, page: string): Promise<{ path: string; expiresAt: number }> {
    const secret = newSecret()
    const expiresAt = await this.#links.change(() =>
      this.#issue(this.#links, secret, approver, LINK_LIFETIME_MS),
    )
    return { path: `/console/${page}#link=${secret}`, expiresAt }
  }

  open(linkSecret: string): Promise<SessionSecrets> {
    return this.#sessions.change(() => {
      const link = this.#valid(this.#links, linkSecret)
      if (!link) throw new InterlockError('unauthenticated', 'That link has been used, or has expired.')
      this.#links.kept.remove(link.id)
      const secrets = { cookie: newSecret(), proof: newSecret() }
      this.#issue(this.#sessions, joined(secrets), link.approver, SESSION_LIFETIME_MS)
      return secrets
    })
  }

  /** As the policy now has it: an approver who was taken out is signed out. */
  identityOf(secrets: SessionSecrets): Identity {
    const session = this.#valid(this.#sessions, joined(secrets))
    const approver = session && this.#read.ledger.policy.approvers.get(session.approver)
    if (!approver) throw new InterlockError('unauthenticated', 'Sign in to go on.')
    return { role: 'approver', name: approver.name, tenant: approver.tenant }
  }

  close(secrets: SessionSecrets): Promise<void> {
    return this.#sessions.change(() => {
      const session = this.#valid(this.#sessions, joined(secrets))
      if (session) this.#sessions.kept.remove(session.id)
    })
  }

  #valid({ kept: passes }: Notes<Pass>, secret: string): Pass | undefined {
    const pass = passes.get(sha256(secret))
    return pass && this.#read.ledger.now() < pass.expiresAt ? pass : undefined
  }

  #issue({ kept: passes }: Notes<Pass>, secret: string, approver: string, lifetimeMs: number): number {
    const newestFirst = passes.list(approver).sort((first, second) => second.expiresAt - first.expiresAt)
    for (const { id } of newestFirst.slice(MAX_PER_APPROVER - 1)) passes.remove(id)
    const pass = { id: sha256(secret), approver, expiresAt: this.#read.ledger.now() + lifetimeMs }
    passes.put(pass.id, pass, approver)
    return pass.expiresAt
  }
}
