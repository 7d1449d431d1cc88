import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import { claimOf } from '../call/claims.js'
import type { Parts } from '../parts.js'
import type { Person } from '../tokens/rolling.js'
import type { AppKey } from './app-keys.js'

const REMEMBERED_SCOPES = 10_000
const RENEWAL_MARGIN_MS = 60_000

/** The way to a task's scope. Granting one writes a receipt, which one request in many should pay for. */
export interface Grant {
  /** Runs inside a transaction. */
  now(): VerifiedScope
  renewed(): Promise<VerifiedScope>
}

/** The scopes under which applications' conversations act. None is ever signed or handed out. */
export class Scopes {
  readonly #kept = new LRUCache<string, VerifiedScope>({
    maxSize: REMEMBERED_SCOPES,
    sizeCalculation: () => 1,
  })

  constructor(private readonly parts: Parts) {
    parts.ledger.on('policy', () => this.#kept.clear()).on('discard', () => this.#kept.clear())
  }

  ofConversation({ task, agent, tools }: AppKey, { tenant, principal }: Person, conversation: string): Grant {
    const person = { tenant, principal }
    const terms = { by: `app:${task}`, tools }
    return this.#grant(task + conversation, person, () =>
      this.parts.conversations.scopeFor(person, agent, conversation, terms),
    )
  }

  /** A coding client's conversation, as its hooks have it. */
  ofHooks({ tenant, principal }: Person, agent: string, conversation: string): Grant {
    const person = { tenant, principal }
    const terms = { by: 'desktop', rolls: true }
    const id = JSON.stringify([tenant, principal, agent, conversation])
    return this.#grant(id, person, () =>
      this.parts.conversations.scopeFor(person, agent, conversation, terms),
    )
  }

  ofKey(key: AppKey): Grant {
    return this.#grant(key.task, key, () =>
      this.parts.tasks.regrant(key.task, { by: key.by, tools: key.tools }),
    )
  }

  #grant(id: string, person: Person, issue: () => VerifiedScope): Grant {
    const { ledger, rolling, store } = this.parts
    const kept = () => {
      const scope = this.#kept.get(id)
      return scope && scope.expiresAt - ledger.now() > RENEWAL_MARGIN_MS && !rolling.hasEnded(scope)
        ? scope
        : undefined
    }
    const now = () => {
      const scope = kept() ?? issue()
      this.#kept.set(id, scope)
      return scope
    }
    return { now, renewed: async () => kept() ?? store.transact(now, () => claimOf(this.parts, person)) }
  }
}
