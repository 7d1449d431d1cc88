import { randomBytes } from 'node:crypto'
import type { Scope } from '../../authority/scope.js'
import { describeStop } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import { sha256 } from '../../receipts/chain.js'
import type { Documents } from '../../store/store.js'
import type { Parts } from '../parts.js'
import type { Opening } from '../tokens/tasks.js'

const KEY = /^ilk_(task_[0-9a-f]+)_[\w-]{43}$/

export interface KeyTerms
  extends Pick<Opening, 'tenant' | 'principal' | 'agent' | 'by' | 'tools' | 'trigger'> {
  /** The launcher that issues it, if the operator does not. The key reaches no further, and ends with it. */
  launcher?: string
  ttlMs?: number
}

/** An application key. It is a task of its own, so that `stop token` ends it. */
export interface AppKey extends Omit<KeyTerms, 'ttlMs'>, Pick<Scope, 'request' | 'task' | 'chain'> {
  digest: string
  expiresAt?: number
}

/** Undefined for any other credential. */
export const taskOfKey = (credential: string) => KEY.exec(credential)?.[1]

export class AppKeys {
  readonly #keys: Documents<AppKey>

  constructor(private readonly parts: Parts) {
    this.#keys = parts.store.documents('app-key')
  }

  /** Runs inside a transaction. Only a digest of the key is kept. */
  issue({ ttlMs, ...terms }: KeyTerms): AppKey & { token: string } {
    const { tasks, ledger } = this.parts
    const { task, request, chain } = tasks.open({ ...terms, trigger: undefined })
    const token = `ilk_${task}_${randomBytes(32).toString('base64url')}`
    const expiresAt = ttlMs === undefined ? undefined : ledger.now() + ttlMs
    const key = { ...terms, task, request, chain, expiresAt, digest: sha256(token) }
    this.#keys.put(task, key)
    return { ...key, token }
  }

  ofTask(task: string): AppKey | undefined {
    return this.#keys.get(task)
  }

  verify(token: string): AppKey {
    const key = this.ofTask(taskOfKey(token) ?? '')
    if (key?.digest !== sha256(token))
      throw new InterlockError('unauthenticated', 'The application key is not one that this gateway issued.')
    this.check(key)
    return key
  }

  /** Throws once the key has ended or is stopped, or if it may not act for the principal. */
  check(key: AppKey, principal = key.principal): void {
    const { ledger, stops, deployment } = this.parts
    const launcher = key.launcher === undefined ? undefined : deployment.settings.launchers?.[key.launcher]
    if (ledger.now() >= (key.expiresAt ?? Infinity) || (key.launcher !== undefined && !launcher))
      throw new InterlockError('unauthenticated', 'The application key has ended.')
    const stop = stops.covering({ scope: key })
    if (stop?.kind === 'token')
      throw new InterlockError('unauthenticated', `The application key has been revoked: ${stop.reason}`)
    if (stop) throw new InterlockError('refused', describeStop(stop))
    if (launcher?.principals?.includes(principal) === false)
      throw new InterlockError('refused', "The application key's launcher may not act for this principal.")
  }
}
