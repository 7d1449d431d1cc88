import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import { canonicalJson, type Json } from '../../base/json.js'
import { principalKeyOf } from '../../history/events.js'

const MAX_ANNOUNCEMENTS = 200
const WAITS_MS = 3_600_000

/** Codex spells a hyphen in a tool's name as an underscore. */
const digestOf = (tool: string, args: Json) =>
  hash('sha256', canonicalJson([tool.replaceAll('-', '_'), args]))

/** Calls that a coding client's hook has seen on their way to the gateway, where MCP names no conversation. */
export class Announcements {
  readonly #all = new LRUCache<string, { scope: VerifiedScope; call: string; isClaimed?: boolean }>({
    max: MAX_ANNOUNCEMENTS,
    ttl: WAITS_MS,
  })

  add(scope: VerifiedScope, id: string, tool: string, args: Json): void {
    this.#all.set(`${scope.request}\n${id}`, { scope, call: digestOf(tool, args) })
  }

  /** The requests of the person's conversations whose calls have not arrived. */
  waitingFor(person: VerifiedScope): string[] {
    return this.#waiting(person).map(({ scope }) => scope.request)
  }

  /** The scope that announced this very call, if it holds nothing that the presented one lacks. */
  claim(presented: VerifiedScope, tool: string, args: Json): VerifiedScope | undefined {
    const call = digestOf(tool, args)
    const isNoWider = ({ agent, tools }: VerifiedScope) =>
      presented.chain.length === 0 &&
      agent === presented.agent &&
      tools.every((each) => presented.tools.includes(each))
    const found = this.#waiting(presented).find((each) => each.call === call && isNoWider(each.scope))
    if (found) found.isClaimed = true
    return found?.scope
  }

  /** Forgets the call, and tells whether it was judged in its conversation. */
  settle({ request }: VerifiedScope, id: string): boolean {
    const isClaimed = this.#all.get(`${request}\n${id}`)?.isClaimed ?? false
    this.#all.delete(`${request}\n${id}`)
    return isClaimed
  }

  #waiting(person: VerifiedScope) {
    if (this.#all.size === 0) return []
    return [...this.#all.values()].filter(
      ({ scope, isClaimed }) => !isClaimed && principalKeyOf(scope) === principalKeyOf(person),
    )
  }
}
