import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import { lowerCase } from '../../base/words.js'
import type { WrittenDeployment } from '../../deployment/format.js'
import type { Door, Notes } from '../../monitor/door.js'
import { sha256 } from '../../receipts/chain.js'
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
  /** Settles when that sign-in has been made or refused. */
  granted?: Promise<void>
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

const USED_BEFORE = 'The refresh token has been used before.'

const invalidGrant = (why: string) => new OAuthError('invalid_grant', why)
const constantOf = (refreshToken: string) => refreshToken.split('.', 1)[0] as string

/** Authorization codes and refresh tokens. */
export class SignIns {
  readonly #codes = new LRUCache<string, Code>({ max: MAX_CODES })
  readonly #signIns: Notes<SignIn>
  readonly #terms: string

  constructor(
    private readonly door: Pick<Door, 'control' | 'read' | 'notes'>,
    readonly settings: SignInSettings,
  ) {
    this.#signIns = door.notes('sign-in')
    this.#terms = sha256(
      JSON.stringify([door.read.deployment.openIdClient()?.issuer, settings.tenant, settings.agent]),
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
    return this.door.read.ledger.policy.agents.get(this.settings.agent)?.tools ?? []
  }

  newCode(consent: Consent, principal: string): string {
    const code = nameHere(this.door.read.store.fleet?.node, newSecret())
    this.#codes.set(sha256(code), {
      ...consent,
      principal,
      expiresAt: this.door.read.ledger.now() + CODE_LIFE_MS,
    })
    return code
  }

  async redeem(fields: Fields): Promise<Granted> {
    const { store, ledger } = this.door.read
    referIfElsewhere(store.fleet?.node, fields.required('code'))
    const code = this.#codes.get(sha256(fields.required('code')))
    const [client, verifier] = [sha256(fields.required('client_id')), fields.required('code_verifier')]
    const redirectUri = fields.optional('redirect_uri')
    if (!code || code.expiresAt <= ledger.now()) throw invalidGrant('The code is unknown or has expired.')
    if (code.usedFor) {
      // The first use may still be under way, and its sign-in is the one to end.
      await code.granted
      return this.#refuseAndEnd(code.usedFor, 'The code has been used before.')
    }
    const constant = newSecret()
    code.usedFor = sha256(constant)
    if (code.client !== client || (redirectUri ?? code.redirectUri) !== code.redirectUri)
      throw invalidGrant('The code is for another client or redirect address.')
    if (!/^[\w.~-]{43,128}$/.test(verifier) || hash('sha256', verifier, 'base64url') !== code.challenge)
      throw invalidGrant('The verifier does not fit the challenge.')
    const { principal, tools } = code
    const expiresAt = ledger.now() + this.settings.lasts
    const granting = this.#grant(
      { id: code.usedFor, terms: this.#terms, client, principal, tools, expiresAt },
      constant,
    )
    code.granted = Promise.allSettled([granting]).then(() => {})
    return granting
  }

  async refresh(fields: Fields): Promise<Granted> {
    const [token, client] = [fields.required('refresh_token'), sha256(fields.required('client_id'))]
    const constant = constantOf(token)
    const signIn = this.#signIns.kept.get(sha256(constant))
    if (signIn?.client !== client) throw invalidGrant('The refresh token is unknown. Sign in again.')
    // Two parties hold it, and there is no telling which is the thief.
    if (signIn.latest !== sha256(token)) return this.#refuseAndEnd(signIn.id, USED_BEFORE)
    // Nothing is revoked for that, since the person's other clients may have calls waiting.
    if (signIn.expiresAt <= this.door.read.ledger.now())
      throw invalidGrant('The sign-in has expired. Sign in again.')
    if (signIn.terms !== this.#terms || !this.allows(signIn.principal))
      return this.#refuseAndEnd(signIn.id, 'The terms of signing in have changed.')
    return this.#grant(signIn, constant, fields.tools)
  }

  /** Any refresh token that the sign-in has had will do. */
  async revoke(token: string, fields: Fields): Promise<void> {
    const signIn = this.#signIns.kept.get(sha256(constantOf(token)))
    if (!signIn) return
    if (signIn.client !== sha256(fields.required('client_id')))
      throw invalidGrant('The refresh token was issued to another client.')
    await this.#end(signIn.id)
  }

  async #grant(signIn: SignIn, constant: string, asked?: string[]): Promise<Granted> {
    const agreed = signIn.tools?.filter((tool) => this.tools.includes(tool))
    checkTools(asked, agreed ?? this.tools)
    const { tasks } = this.door.read
    const { kept } = this.#signIns
    const person = { tenant: this.settings.tenant, principal: signIn.principal }
    // "interlock new" brings a new task, and is a way out from under a stop on the request only.
    if (signIn.task) tasks.checkNotStopped({ ...tasks.get(signIn.task).scope, request: '' })
    const scope = await rollingScope(this.door.control, person, this.settings.agent, asked ?? agreed)
    const refreshToken = `${constant}.${newSecret()}`
    // The scope is handed out only if no other request has used the refresh token, or ended the sign-in, meanwhile.
    const isFirst = await this.#signIns.change(() => {
      if (kept.get(signIn.id)?.latest !== signIn.latest) return false
      kept.put(signIn.id, { ...signIn, latest: sha256(refreshToken), task: scope.task }, signIn.principal)
      const newestFirst = kept.list(signIn.principal).sort((a, b) => b.expiresAt - a.expiresAt)
      for (const { id } of newestFirst.slice(MAX_SIGN_INS_PER_PERSON)) kept.remove(id)
      return true
    })
    return isFirst ? { scope, refreshToken } : this.#refuseAndEnd(signIn.id, USED_BEFORE)
  }

  /**
   * The sign-in's access tokens end with it. The person's other clients share their task, and fetch new ones by
   * themselves. The sign-in is removed last, so that after a failure the client's next try ends it.
   */
  async #end(id: string): Promise<void> {
    const { control, read } = this.door
    const { kept } = this.#signIns
    const task = await this.#signIns.change(() => {
      const signIn = kept.get(id)
      if (signIn) kept.put(id, { ...signIn, latest: undefined }, signIn.principal)
      return signIn?.task
    })
    if (!task) return
    await control.revoke(read.tasks.get(task).scope, 'oauth')
    await this.#signIns.change(() => kept.remove(id))
  }

  async #refuseAndEnd(id: string, why: string): Promise<never> {
    await this.#end(id)
    throw invalidGrant(`${why} Sign in again.`)
  }
}
