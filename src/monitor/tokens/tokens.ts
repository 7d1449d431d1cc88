import { decodeProtectedHeader } from 'jose/decode/protected_header'
import { JWTClaimValidationFailed, JWTExpired } from 'jose/errors'
import { SignJWT } from 'jose/jwt/sign'
import { jwtVerify } from 'jose/jwt/verify'
import { LRUCache } from 'lru-cache'
import { grantorsOf, type Scope, type VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Key, Keyring } from '../../deployment/keyring.js'
import type { Ledger } from '../ledger.js'

const TOKEN_TYPE = 'at+jwt'
const CACHED_TOKEN_CHARACTERS = 16_000_000
const EXPIRED = 'The token has expired. Ask its launcher for a new one.'
const FOREIGN = 'The token is not one that this gateway signed.'

const hasEnded = ({ endsAt }: Key, now: number) => endsAt !== undefined && !(now < endsAt)
const unauthenticated = (message: string) => new InterlockError('unauthenticated', message)

type Claims = Omit<Scope, 'principal' | 'audience' | 'expiresAt'> & {
  sub: string
  aud: string
  exp: number
  jti: string
}

interface Verified {
  scope: VerifiedScope
  key: Key
}

/** Turns scopes into signed JWTs and back. */
export class Tokens {
  /** The audiences that this endpoint answers to. New tokens are for the first. */
  audiences: [string, ...string[]]
  readonly #ledger: Ledger
  readonly #keyring: Keyring
  /** A signature takes as long to check as a whole call, so each is checked once. */
  readonly #verified = new LRUCache<string, Verified>({ maxSize: CACHED_TOKEN_CHARACTERS })
  readonly #presented = new WeakSet<Scope>()

  constructor(ledger: Ledger, keyring: Keyring, audience: string) {
    this.#ledger = ledger
    this.#keyring = keyring
    this.audiences = [audience]
    ledger.on('policy', () => this.#verified.clear())
  }

  sign({ principal, audience, expiresAt, receipt, ...claims }: VerifiedScope): Promise<string> {
    const { id, privateKey } = this.#keyring.current
    return new SignJWT({ ...claims })
      .setProtectedHeader({ alg: 'EdDSA', typ: TOKEN_TYPE, kid: id })
      .setIssuer(audience.replace(/\/mcp$/, ''))
      .setSubject(principal)
      .setAudience(audience)
      .setJti(String(receipt))
      .setIssuedAt(Math.floor(this.#ledger.now() / 1000))
      .setExpirationTime(expiresAt / 1000)
      .sign(privateKey)
  }

  async verify(token: string | undefined): Promise<VerifiedScope> {
    if (!token)
      throw unauthenticated(
        'A token is needed, as "Authorization: Bearer TOKEN". "interlock token" issues one.',
      )
    const { scope, key } = this.#verified.get(token) ?? (await this.#check(token))
    if (this.#ledger.now() >= scope.expiresAt) throw unauthenticated(EXPIRED)
    this.checkKey(token, key)
    return scope
  }

  /** Whether the scope came from a token, which an agent may hold, and not straight from its launcher. */
  wasPresented(scope: Scope): boolean {
    return this.#presented.has(scope)
  }

  /** For a token that has been verified. */
  checkKey(token: string, key = this.#keyFor(decodeProtectedHeader(token))): void {
    if (hasEnded(key, this.#ledger.now()))
      throw unauthenticated('The key that signed the token has been withdrawn.')
  }

  /** The keys that verify now, as a JSON Web Key Set. */
  get publicKeys() {
    const keys = this.#keyring.keys.filter((key) => !hasEnded(key, this.#ledger.now()))
    const jwkOf = ({ id, publicKey }: Key) => ({
      ...publicKey.export({ format: 'jwk' }),
      kid: id,
      alg: 'EdDSA',
      use: 'sig',
    })
    return { keys: keys.map(jwkOf) }
  }

  async #check(token: string): Promise<Verified> {
    const { payload, protectedHeader } = await this.#read(token)
    const { sub, aud, exp, jti, tenant, request, task, agent, context, tools, limits, budget, chain, plan } =
      payload
    // A tool that the policy has since taken from an agent is gone from its tokens, and from those it derived.
    const grants = grantorsOf(payload, this.#ledger.policy.agents).map((each) => new Set(each?.tools))
    const scope: Scope = {
      ...{ tenant, principal: sub, request, task, agent, context, audience: aud, expiresAt: exp * 1000 },
      ...{
        tools: tools.filter((tool) => grants.every((granted) => granted.has(tool))),
        limits,
        budget,
        chain,
        plan,
      },
    }
    const verified = {
      scope: { ...scope, receipt: Number(jti) } as VerifiedScope,
      key: this.#keyFor(protectedHeader),
    }
    this.#presented.add(verified.scope)
    this.#verified.set(token, verified, { size: token.length })
    return verified
  }

  #keyFor({ kid }: { kid?: string }): Key {
    const key = this.#keyring.keys.find(({ id }) => id === kid)
    if (key) return key
    throw unauthenticated(FOREIGN)
  }

  async #read(token: string) {
    const currentDate = new Date(this.#ledger.now())
    try {
      const options = { algorithms: ['EdDSA'], typ: TOKEN_TYPE, audience: this.audiences, currentDate }
      return await jwtVerify<Claims>(
        token,
        (header: { kid?: string }) => this.#keyFor(header).publicKey,
        options,
      )
    } catch (error) {
      if (error instanceof JWTExpired) throw unauthenticated(EXPIRED)
      if (error instanceof JWTClaimValidationFailed && error.claim === 'aud') {
        throw unauthenticated(`The token is for another endpoint. This one is ${this.audiences[0]}.`)
      }
      throw unauthenticated(FOREIGN)
    }
  }
}
