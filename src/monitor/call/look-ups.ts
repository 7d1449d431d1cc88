import { LRUCache } from 'lru-cache'
import { Cancellation } from '../../base/cancellation.js'
import { canonicalJson, type Json, type JsonObject } from '../../base/json.js'
import type { Catalogue } from '../../catalogue/catalogue.js'
import { Permit } from '../../catalogue/permit.js'
import { fromCel, toCel } from '../../contracts/cel-values.js'
import { type Contract, type Fact, type Invocation, Proposed } from '../../contracts/contract.js'
import type { Deployment } from '../../deployment/deployment.js'
import { resultValue } from '../../history/values/parse-result.js'
import { askProvider } from '../../upstreams/provider.js'
import type { Person } from '../../upstreams/upstream.js'
import type { Ledger } from '../ledger.js'

const CACHED_ANSWERS = 2000

export function argumentsOf({ args }: Invocation, variables: Record<string, unknown>): JsonObject {
  return Object.fromEntries(
    Object.entries(args).map(([name, formula]) => [name, fromCel(formula.evaluate(variables))]),
  )
}

/** Only `told` may reach the agent. The detail can be an upstream's own text, which no receipt has taken in. */
export class LookUpError extends Error {
  constructor(
    readonly told: string,
    detail: string,
  ) {
    super(`${told} ${detail}`.trim())
  }
}

/** Interlock's own read-only questions to tools and providers. Their answers never reach the agent. */
export class LookUps {
  readonly #answers = new LRUCache<string, { answer: Promise<Json>; askedAt: number }>({
    max: CACHED_ANSWERS,
  })

  constructor(
    private readonly ledger: Ledger,
    private readonly catalogue: Catalogue,
    private readonly deployment: Deployment,
  ) {}

  /** Throws if any fact cannot be had. */
  async facts(contract: Contract, args: JsonObject, who: Person): Promise<JsonObject> {
    const call = new Proposed(contract.tool, toCel(args))
    const entryOf = async (fact: Fact) => {
      if (fact.when?.evaluate({ call }) === false) return [fact.name, null]
      const answer = await this.#cached(fact, argumentsOf(fact, { call }), who).catch((error) => {
        if (fact.otherwise === undefined) throw error
      })
      if (answer === undefined) return [fact.name, fact.otherwise]
      return [fact.name, fromCel(fact.value.evaluate({ call, result: toCel(answer) }))]
    }
    return Object.fromEntries(await Promise.all(contract.facts.map(entryOf)))
  }

  async askTool(tool: string, args: JsonObject, who: Person): Promise<Json> {
    const cancellation = new Cancellation()
    const { deadline } = this.deployment.settings
    const cancelTimer = this.ledger.clock.after(deadline, () =>
      cancellation.cancel('It missed the deadline.'),
    )
    const outcome = await this.catalogue
      .call(new Permit(tool, args, who), { cancellation })
      .finally(cancelTimer)
    if (outcome.status === 'answered' && outcome.result.isError !== true) return resultValue(outcome.result)
    const told =
      'reason' in outcome
        ? `${tool} gave no answer. ${cancellation.reason ?? ''}`
        : `${tool} answered with an error.`
    throw new LookUpError(told.trim(), 'reason' in outcome && !cancellation.reason ? outcome.reason : '')
  }

  #cached(fact: Fact, question: JsonObject, who: Person): Promise<Json> {
    // An upstream may answer each principal differently.
    const id = canonicalJson([who.tenant, who.principal, fact.fromProvider, fact.tool, question])
    const now = this.ledger.now()
    const kept = this.#answers.get(id)
    if (kept && now - kept.askedAt < fact.cacheMs) return kept.answer
    const provider = fact.fromProvider ? this.deployment.provider(fact.tool) : undefined
    const answer = provider ? askProvider(provider, question) : this.askTool(fact.tool, question, who)
    if (fact.cacheMs > 0) this.#answers.set(id, { answer, askedAt: now })
    answer.catch(() => this.#answers.delete(id))
    return answer
  }
}
