import { suggest } from '../../base/suggest.js'
import type { Control, Person } from '../../monitor/door.js'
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
export const rollingScope = (control: Control, person: Person, agent: string, tools?: string[]) =>
  control.rollingScope(person, agent, 'oauth', tools)
