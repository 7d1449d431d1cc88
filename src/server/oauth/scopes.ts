import type { VerifiedScope } from '../../authority/scope.js'
import { suggest } from '../../base/suggest.js'
import type { Parts } from '../../monitor/parts.js'
import type { Person } from '../../monitor/tokens/rolling.js'
import { OAuthError } from './protocol.js'

export function checkTools(asked: readonly string[] | undefined, within: readonly string[]): void {
  const wider = asked?.find((tool) => !within.includes(tool))?.slice(0, 200)
  if (wider !== undefined)
    throw new OAuthError(
      'invalid_scope',
      `"${wider}" is not among the tools that can be given. ${suggest(wider, within)}`,
    )
}

/** OAuth clients fetch new tokens by themselves, so each is for the rolling request, and sheds nothing. */
export function rollingScope(parts: Parts, person: Person, agent: string, tools?: string[]): VerifiedScope {
  return parts.rolling.scopeFor(person, agent, 'oauth', tools)
}
