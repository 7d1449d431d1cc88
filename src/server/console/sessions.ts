import { randomBytes } from 'node:crypto'
import { InterlockError } from '../../base/errors.js'
import { claimOfChore } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import { sha256 } from '../../receipts/chain.js'
import type { Documents } from '../../store/store.js'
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

/** One-time links, and the sessions that they open. Writes run inside `transact`. */
export class Sessions {
  readonly #links: Documents<Pass>
  readonly #sessions: Documents<Pass>

  constructor(private readonly parts: Parts) {
    this.#links = parts.store.documents('console-link')
    this.#sessions = parts.store.documents('console-session')
  }

  /** Anyone can try a link, so this keeps no call waiting. */
  transact<Result>(work: () => Result): Promise<Result> {
    return this.parts.store.transact(work, () => claimOfChore(this.parts, 'console'))
  }

  /** The secret is in the fragment, which reaches no log and no link preview. */
  link(approver: string, page: string): { path: string; expiresAt: number } {
    const secret = newSecret()
    const expiresAt = this.#issue(this.#links, secret, approver, LINK_LIFETIME_MS)
    return { path: `/console/${page}#link=${secret}`, expiresAt }
  }

  open(linkSecret: string): SessionSecrets {
    const link = this.#valid(this.#links, linkSecret)
    if (!link) throw new InterlockError('unauthenticated', 'That link has been used, or has expired.')
    this.#links.remove(link.id)
    const secrets = { cookie: newSecret(), proof: newSecret() }
    this.#issue(this.#sessions, joined(secrets), link.approver, SESSION_LIFETIME_MS)
    return secrets
  }

  /** As the policy now has it: an approver who was taken out is signed out. */
  identityOf(secrets: SessionSecrets): Identity {
    const session = this.#valid(this.#sessions, joined(secrets))
    const approver = session && this.parts.ledger.policy.approvers.get(session.approver)
    if (!approver) throw new InterlockError('unauthenticated', 'Sign in to go on.')
    return { role: 'approver', name: approver.name, tenant: approver.tenant }
  }

  close(secrets: SessionSecrets): void {
    const session = this.#valid(this.#sessions, joined(secrets))
    if (session) this.#sessions.remove(session.id)
  }

  #valid(passes: Documents<Pass>, secret: string): Pass | undefined {
    const pass = passes.get(sha256(secret))
    return pass && this.parts.ledger.now() < pass.expiresAt ? pass : undefined
  }

  #issue(passes: Documents<Pass>, secret: string, approver: string, lifetimeMs: number): number {
    const newestFirst = passes.list(approver).sort((first, second) => second.expiresAt - first.expiresAt)
    for (const { id } of newestFirst.slice(MAX_PER_APPROVER - 1)) passes.remove(id)
    const pass = { id: sha256(secret), approver, expiresAt: this.parts.ledger.now() + lifetimeMs }
    passes.put(pass.id, pass, approver)
    return pass.expiresAt
  }
}
