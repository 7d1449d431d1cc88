import { type Contract, REVERSIBILITIES, type Reversibility, type Terms } from '../../contracts/contract.js'
import { abilitiesOf, statementTerms } from '../../policy/matching.js'
import type { Policy } from '../../policy/program/compile.js'

/** What one tool can do at worst, over all the cases of its contract. */
export interface Capability {
  tool: string
  does: string[]
  /** Null when it only reads. */
  reversibility: Reversibility | null
  /** The milder classes that some of its calls have. */
  sometimes: Reversibility[]
  /** The labels that it returns, less those that anyone may see. */
  labels: string[]
  /** Whether any of its result can be untrusted. */
  untrusted: boolean
}

/** The terms in force when no case applies, and then under each case. */
export function termsByCase(contract: Contract): Terms[] {
  const { terms, cases } = contract
  return [terms, ...cases.map((each) => ({ ...terms, ...each.terms })), ...statementTerms(contract)]
}

function reversibilitiesOf({ does = [], target = [], sends, reversibility = [] }: Terms): Reversibility[] {
  const fetches = sends !== false && target.some(({ kind }) => kind === 'url')
  if (!fetches && does.every((verb) => verb === 'read')) return []
  const stated = reversibility.map(({ is }) => is)
  return reversibility.some(({ when }) => !when) ? stated : [...stated, 'irreversible']
}

export function capabilityOf(contract: Contract, { labels }: Policy): Capability {
  const abilities = abilitiesOf(contract)
  const variants = termsByCase(contract)
  const possible = new Set(variants.flatMap(reversibilitiesOf))
  const mildestFirst = REVERSIBILITIES.filter((each) => possible.has(each))
  return {
    tool: contract.tool,
    does: [...abilities.does].filter((verb) => verb !== 'effect'),
    reversibility: mildestFirst.at(-1) ?? null,
    sometimes: mildestFirst.slice(0, -1),
    labels: [...abilities.labels].filter((label) => !labels.get(label)?.audience.anyone),
    untrusted: variants.some(({ trusted }) => trusted !== 'all'),
  }
}

/** The agent, and then all that it can reach by any chain of calls, the nearest first. */
export function teamOf(agent: string, { agents }: Policy): string[] {
  const team = new Set([agent])
  for (const member of team) for (const called of agents.get(member)?.calls ?? []) team.add(called)
  return [...team]
}
