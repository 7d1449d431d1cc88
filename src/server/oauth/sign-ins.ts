import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import type { WrittenDeployment } from '../../deployment/format.js'
import { claimOf } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import { sha256 } from '../../receipts/chain.js'
import type { Documents } from '../../store/store.js'
import { nameHere, referIfElsewhere } from '../peers/elsewhere.js'
import { type Fields, OAuthError } from './protocol.js'
import { checkTools, rollingScope } from './scopes.js'
import { newSecret } from './waiting.js'

const CODE_LIFE_MS = 60_000
const MAX_CODES = 2000
const MAX_SIGN_INS_PER_PERSON = 20

export type SignInSettings = NonNullable<WrittenDeployment['signIn']> & { agent: string }

/** What a person agreed to. */
export interface Consent {
  /** A digest of its id. */
  client: string
  redirectUri: string
  challenge: string
  tools?: string[]
}

interface Code extends Consent {
  principal: string
  expiresAt: number
  /** Once it has been presented: the id that its sign-in has, if it led to one. */
  usedFor?: string
}

/** One client of one person. Its refresh tokens are a constant half, whose digest is `id`, and a changing half. */
interface SignIn extends Pick<Code, 'client' | 'tools' | 'principal' | 'expiresAt'> {
  id: string
  /** A digest of the settings that it was made under. */
  terms: string
  /** A digest of the one refresh token that works. */
  latest?: string
  /** The task of its newest access token. */
  task?: string
}

export interface Granted {
  scope: VerifiedScope
  refreshToken?: string
}

/** A refusal that ends the sign-in with this id. */
interface Ending {
  ends: string
  why: string
}

const constantOf = (refreshToken: string) => refreshToken.split('.', 1)[0] as string

/** Authorization codes and refresh tokens. */
export class SignIns {
  readonly #codes = new LRUCache<string, Code>({ max: MAX_CODES })
  readonly #kept: Documents<SignIn>
  readonly #terms: string

  constructor(
    private readonly parts: Parts,
    readonly settings: SignInSettings,
  ) {
    this.#kept = parts.store.documents('sign-in')
    this.#terms = sha256(
      JSON.stringify([parts.deployment.openIdClient()?.issuer, settings.tenant, settings.agent]),
    )
  }

  allows(address: string): boolean {
    const [, domain] = /^[^@]+@([^@]+)$/.exec(address) ?? []
    return (
      domain !== undefined &&
      this.settings.allow.some((entry) => [address, domain].includes(lowerCase(entry)))
    )
  }

  get tools(): readonly string[] {
    return this.parts.ledger.policy.agents.get(this.settings.agent)?.tools ?? []
  }

  newCode(consent: Consent, principal: string): string {
    const code = nameHere(this.parts.store.sharing?.node, newSecret())
    this.#codes.set(sha256(code), {
      ...consent,
      principal,
      expiresAt: this.parts.ledger.now() + CODE_LIFE_MS,
    })
    return code
  }

  redeem(fields: Fields): Promise<Granted> {
    referIfElsewhere(this.parts.store.sharing?.node, fields.required('code'))
    const code = this.#codes.get(sha256(fields.required('code')))
    const [client, verifier] = [sha256(fields.required('client_id')), fields.required('code_verifier')]
    const redirectUri = fields.optional('redirect_uri')
    return this.#transact(code?.principal, () => {
      if (!code || code.expiresAt <= this.parts.ledger.now()) return 'The code is unknown or has expired.'
      if (code.usedFor !== undefined) return { ends: code.usedFor, why: 'The code has been used before.' }
      const constant = newSecret()
      code.usedFor = sha256(constant)
      if (code.client !== client || (redirectUri ?? code.redirectUri) !== code.redirectUri)
        return 'The code is for another client or redirect address.'
      if (!/^[\w.~-]{43,128}$/.test(verifier) || hash('sha256', verifier, 'base64url') !== code.challenge)
        return 'The verifier does not fit the challenge.'
      const { principal, tools } = code
      const expiresAt = this.parts.ledger.now() + this.settings.lasts
      const granted = this.#grant(
        { id: code.usedFor, terms: this.#terms, client, principal, tools, expiresAt },
        constant,
      )
      const newestFirst = this.#kept.list(principal).sort((a, b) => b.expiresAt - a.expiresAt)
      for (const { id } of newestFirst.slice(MAX_SIGN_INS_PER_PERSON)) this.#kept.remove(id)
      return granted
    })
  }

  refresh(fields: Fields): Promise<Granted> {
    const [token, client] = [fields.required('refresh_token'), sha256(fields.required('client_id'))]
    const constant = constantOf(token)
    return this.#transact(this.#kept.get(sha256(constant))?.principal, () => {
      const signIn = this.#kept.get(sha256(constant))
      if (signIn?.client !== client) return 'The refresh token is unknown. Sign in again.'
      // Two parties hold it, and there is no telling which is the thief.
      if (signIn.latest !== sha256(token))
        return { ends: signIn.id, why: 'The refresh token has been used before.' }
      // Nothing is revoked for that, since the person's other clients may have calls waiting.
      if (signIn.expiresAt <= this.parts.ledger.now()) return 'The sign-in has expired. Sign in again.'
      if (signIn.terms !== this.#terms || !this.allows(signIn.principal))
        return { ends: signIn.id, why: 'The terms of signing in have changed.' }
      return this.#grant(signIn, constant, fields.tools)
    })
  }

  /** Any refresh token that the sign-in has had will do. */
  async revoke(token: string, fields: Fields): Promise<void> {
    const signIn = this.#kept.get(sha256(constantOf(token)))
    if (!signIn) return
    if (signIn.client !== sha256(fields.required('client_id')))
      throw new OAuthError('invalid_grant', 'The refresh token was issued to another client.')
    await this.#end(signIn.id)
  }

  #grant(signIn: SignIn, constant: string, asked?: string[]): Granted {
    const agreed = signIn.tools?.filter((tool) => this.tools.includes(tool))
    checkTools(asked, agreed ?? this.tools)
    const { tenant, agent } = this.settings
    const { tasks } = this.parts
    // "interlock new" brings a new task, and is a way out from under a stop on the request only.
    if (signIn.task) tasks.checkNotStopped({ ...tasks.get(signIn.task).scope, request: '' })
    const scope = rollingScope(this.parts, { tenant, principal: signIn.principal }, agent, asked ?? agreed)
    const refreshToken = `${constant}.${newSecret()}`
    this.#kept.put(signIn.id, { ...signIn, latest: sha256(refreshToken), task: scope.task }, signIn.principal)
    return { scope, refreshToken }
  }

  /** Its access tokens end with it. The person's other clients share their task, and fetch new ones by themselves. */
  #end(id: string): Promise<void> {
    const { store, tasks, revocations } = this.parts
    return store.transact(() => {
      const task = this.#kept.get(id)?.task
      if (task) revocations.add(tasks.get(task).scope, 'oauth')
      this.#kept.remove(id)
    })
  }

  /** A refusal is returned, and thrown after the commit. Only ending a sign-in holds up other people's work. */
  async #transact(principal: string | undefined, work: () => Granted | Ending | string): Promise<Granted> {
    const person = { tenant: this.settings.tenant, principal: principal ?? '' }
    const result = await this.parts.store.transact(work, () => claimOf(this.parts, person))
    if (typeof result === 'string') throw new OAuthError('invalid_grant', result)
    if ('scope' in result) return result
    if (this.#kept.get(result.ends)) await this.#end(result.ends)
    throw new OAuthError('invalid_grant', `${result.why} Sign in again.`)
  }
}

/** ASCII only: full case folding would turn a look-alike, such as the Kelvin sign, into another's address. */
export const lowerCase = (address: string) => address.replace(/[A-Z]/g, (letter) => letter.toLowerCase())
