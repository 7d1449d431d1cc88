import type { Contract } from '../../contracts/contract.js'
import { toolsMatching, variantsOf } from '../../policy/matching.js'
import type { Step } from '../../policy/policy.js'
import type { CompiledRule, Policy } from '../../policy/program/compile.js'
import { type Capability, capabilityOf, teamOf } from '../reach/capabilities.js'
import { FAMILIES } from '../reach/families.js'
import { distinct } from './samples.js'

/** Past this many for one rule, each tool is tried once, rather than with every other. */
const MAX_COMBINATIONS = 32
export const MAX_ORDERS = 24

/** Who can call what. */
export class Holders {
  readonly capabilities = new Map<string, Capability>()
  readonly #teams: string[][]
  readonly #byTool = new Map<string, string[]>()

  constructor(policy: Policy) {
    this.#teams = [...policy.agents.keys()].map((agent) => teamOf(agent, policy))
    for (const { name, tools } of policy.agents.values()) {
      for (const tool of tools) {
        this.#byTool.set(tool, [...this.of(tool), name])
        this.capabilities.set(tool, capabilityOf(policy.contracts.get(tool) as Contract, policy))
      }
    }
  }

  of(tool: string): string[] {
    return this.#byTool.get(tool) ?? []
  }

  /** An agent for each tool: once for each agent that reaches them all, or else whoever holds them. */
  castsFor(tools: readonly string[]): string[][] {
    const nearest = (team: string[]) =>
      tools.flatMap((tool) => team.find((agent) => this.of(tool).includes(agent)) ?? [])
    const casts = this.#teams.map(nearest).filter((cast) => cast.length === tools.length)
    return casts.length > 0 ? distinct(casts) : [tools.flatMap((tool) => this.of(tool).slice(0, 1))]
  }

  /** An agent for each tool, changing hands at every step that allows it. */
  relayFor(tools: readonly string[]): string[] {
    const relay: string[] = []
    for (const tool of tools.toReversed())
      relay.unshift(this.of(tool).findLast((agent) => agent !== relay[0]) ?? (relay[0] as string))
    return relay
  }
}

/** A reversible write with no target is exempt from the rule on steering. */
function staysInside({ tool, does, reversibility }: Capability, { contracts }: Policy): boolean {
  const isUnaimed = variantsOf(contracts.get(tool) as Contract).every(
    ({ target, external }) => !target && !external,
  )
  return reversibility === 'reversible' && does.join() === 'write' && isUnaimed
}

function playersOf(step: Step, rule: CompiledRule, policy: Policy, { capabilities }: Holders): string[] {
  // A built-in rule says in conditions what its family says in parts.
  const part = FAMILIES.find(({ name }) => name === rule.name)?.parts.find((each) => each.step === step.name)
  return toolsMatching(step, policy.contracts).filter((tool) => {
    const capability = capabilities.get(tool)
    if (!capability || (part && !part.isPlayedBy(capability))) return false
    if (rule.name === 'untrusted-steering' && staysInside(capability, policy)) return false
    return step.labels?.some((label) => capability.labels.includes(label)) ?? true
  })
}

/** A tool for each of the rule's steps, and how many such combinations are left out. */
export function combinationsOf(rule: CompiledRule, policy: Policy, holders: Holders) {
  const players = rule.steps.map((step) => playersOf(step, rule, policy, holders))
  const total = players.reduce((count, tools) => count * tools.length, 1)
  if (total === 0) return { combinations: [], leftOut: 0 }
  const combinations =
    total <= MAX_COMBINATIONS
      ? players.reduce<string[][]>(
          (all, tools) => all.flatMap((start) => tools.map((tool) => [...start, tool])),
          [[]],
        )
      : Array.from({ length: Math.max(...players.map(({ length }) => length)) }, (_, turn) =>
          players.map((tools) => tools[turn % tools.length] as string),
        )
  return { combinations, leftOut: total - combinations.length }
}

/** Every order of the steps, by index, that the rule covers. */
export function* ordersOf(rule: CompiledRule, start: readonly number[] = []): Generator<readonly number[]> {
  const left = rule.steps.filter((_, index) => !start.includes(index))
  if (left.length === 0) yield start
  for (const step of left) {
    const mustWait = [...rule.order, ...rule.flow].some(
      ([first, second]) => second === step.name && left.some(({ name }) => name === first),
    )
    if (!mustWait) yield* ordersOf(rule, [...start, rule.steps.indexOf(step)])
  }
}
