import { messageOf } from '../../../base/errors.js'
import { argumentCheckFor } from '../../../catalogue/arguments.js'
import type { Catalogue } from '../../../catalogue/catalogue.js'
import { mended } from '../../../catalogue/mended.js'
import { upstreamOf } from '../../../contracts/resources.js'
import type { Policy } from '../../../policy/program/compile.js'
import { type Finding, failure, warning } from './finding.js'

const SUBJECT = 'Tools'
export const TELL_AUTHORS = "Tell the server's authors."

export function checkDefinitions({ definitions }: Catalogue): Finding[] {
  return [...definitions].flatMap(([tool, given]) => {
    const { definition, fields } = mended(given)
    try {
      argumentCheckFor(definition.inputSchema)({})
    } catch (error) {
      return failure(
        SUBJECT,
        `Every call to ${tool} is denied, for its schema: ${messageOf(error)}`,
        TELL_AUTHORS,
      )
    }
    const says = `${tool} has a malformed ${fields.join(' and ')}, so clients are shown a mended definition.`
    return fields.length > 0 ? warning(SUBJECT, says, TELL_AUTHORS) : []
  })
}

/** A server can be told to offer only some of its tools, and so to leave out one that a contract asks. */
export function checkLookUps({ contracts, agents }: Policy, { definitions }: Catalogue): Finding[] {
  const listed = new Set([...definitions.keys()].map(upstreamOf))
  const users = new Map<string, Set<string>>()
  for (const tool of [...agents.values()].flatMap(({ tools }) => tools)) {
    for (const fact of (definitions.has(tool) && contracts.get(tool)?.facts) || []) {
      if (!fact.fromProvider && listed.has(upstreamOf(fact.tool)) && !definitions.has(fact.tool))
        users.set(fact.tool, (users.get(fact.tool) ?? new Set<string>()).add(tool))
    }
  }
  return [...users].map(([missing, tools]) =>
    failure(
      SUBJECT,
      `${missing} is not offered, so calls that look up a fact with it are denied or judged at their worst: ${[...tools].join(', ')}.`,
      'Switch on the group of tools that has it (on GitHub\'s server, the toolset "repos"), and run "interlock accept".',
    ),
  )
}
