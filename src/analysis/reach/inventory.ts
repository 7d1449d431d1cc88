import { formatDuration } from '../../base/duration.js'
import { listed } from '../../base/wording.js'
import { REVERSIBILITIES, type Reversibility } from '../../contracts/contract.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Deployment } from '../../deployment/deployment.js'
import type { Agent, Allowance, Limits, RuleScope } from '../../policy/policy.js'
import type { CompiledRule, Policy } from '../../policy/program/compile.js'
import { type Capability, capabilityOf, teamOf } from './capabilities.js'
import { type Cover, Coverage, isConditional } from './cover.js'
import { FAMILIES, type Family } from './families.js'

/** Any of the tools in `from` can influence any in `to`, because the tasks of a request share context. */
export interface Path {
  source: 'untrusted' | 'sensitive'
  labels: string[]
  from: string[]
  to: string[]
  /** The other agents that hold some of these tools. */
  through: string[]
}

export interface HistoryNeed {
  rule: string
  keyedBy: RuleScope
  /** Null when it is kept for as long as its key lasts. */
  within: string | null
}

export interface LiveFamily {
  family: string
  live: true
  /** The agents that supply what this one lacks. Empty when its own tools are enough. */
  through: string[]
  steps: { step: string; tools: string[] }[]
  covered: boolean
  /** Empty unless the rules cover every combination between them. */
  coveredBy: string[]
  /** One combination that no rule stops. */
  open: string[] | null
  notCounted: Cover['notCounted']
  pointOfNoReturn: { step: string; tools: string[]; reversibility: Reversibility | null }
  history: HistoryNeed[]
  /** The fewest tools to remove so that it is no longer live. */
  cut: string[]
  warnings: string[]
}

export interface AgentReach {
  name: string
  /** The agents that it can reach by any chain of calls. */
  calls: string[]
  budget: readonly Allowance[]
  capabilities: (Capability & { limits?: Limits[string] })[]
  paths: Path[]
  /** Upstreams that it can read and from which nothing is labelled, if it can also send. No rule guards their data. */
  unlabelled: string[]
  families: LiveFamily[]
}

export interface Inventory {
  /** Every live family is covered. */
  ok: boolean
  policy: string
  agents: AgentReach[]
}

/** An agent with all that it can reach. */
interface Team {
  own: readonly Capability[]
  others: readonly { name: string; capabilities: readonly Capability[] }[]
  all: readonly Capability[]
}

type Test = (capability: Capability) => boolean

const toolsOf = (capabilities: readonly Capability[]) => capabilities.map(({ tool }) => tool)
const othersWith = ({ others }: Team, ...tests: Test[]) =>
  others.filter(({ capabilities }) => tests.some((test) => capabilities.some(test))).map(({ name }) => name)

/** A deployment that only observes enforces no rule, whatever the policy says. */
export function inventoryOf(written: Policy, deployment?: Deployment): Inventory {
  const isObserving = deployment?.settings.mode === 'observe'
  const rules = isObserving ? written.rules.map((rule) => ({ ...rule, observe: true })) : written.rules
  const policy = { ...written, rules }
  const byTool = new Map([...policy.contracts].map(([tool, each]) => [tool, capabilityOf(each, policy)]))
  const held = new Map(
    [...policy.agents].map(([name, { tools }]) => [
      name,
      [...new Set(tools)].flatMap((tool) => byTool.get(tool) ?? []),
    ]),
  )
  const families = FAMILIES.map((family) => ({ family, coverage: new Coverage(family, policy, byTool) }))
  const reachOf = ({ name, limits, budget }: Agent): AgentReach => {
    const calls = teamOf(name, policy).slice(1)
    const own = held.get(name) ?? []
    const others = calls.map((other) => ({ name: other, capabilities: held.get(other) ?? [] }))
    const all = new Set(own)
    for (const { capabilities } of others) for (const each of capabilities) all.add(each)
    const team = { own, others, all: [...all] }
    return {
      ...{ name, calls, budget },
      capabilities: own.map((each) => (limits[each.tool] ? { ...each, limits: limits[each.tool] } : each)),
      paths: pathsOf(team),
      unlabelled: unlabelledIn(team),
      families: families.flatMap(({ family, coverage }) => liveFamily(family, coverage, team) ?? []),
    }
  }
  const agents = [...policy.agents.values()].map(reachOf)
  const ok = agents.every((agent) => agent.families.every(({ covered }) => covered))
  return { ok, policy: policy.version, agents }
}

function unlabelledIn({ all }: Team): string[] {
  if (!all.some(({ does }) => does.includes('send'))) return []
  const labelled = new Set(all.filter(({ labels }) => labels.length > 0).map(({ tool }) => upstreamOf(tool)))
  // What a fetch returns is on the web already.
  const reads = all.filter(({ does }) => does.includes('read') && !does.includes('send'))
  return [...new Set(reads.map(({ tool }) => upstreamOf(tool)))].filter((upstream) => !labelled.has(upstream))
}

function pathsOf(team: Team): Path[] {
  const path = (source: Path['source'], isSource: Test, isSink: Test): Path[] => {
    const [from, to] = [team.all.filter(isSource), team.all.filter(isSink)]
    if (from.length === 0 || to.length === 0) return []
    const labels = source === 'sensitive' ? [...new Set(from.flatMap((each) => each.labels))] : []
    return [
      { source, labels, from: toolsOf(from), to: toolsOf(to), through: othersWith(team, isSource, isSink) },
    ]
  }
  const isConsequential: Test = ({ reversibility }) => reversibility !== null
  return [
    ...path('untrusted', ({ untrusted }) => untrusted, isConsequential),
    ...path('sensitive', ({ labels }) => labels.length > 0, isConsequential),
  ]
}

function liveFamily({ name, parts }: Family, coverage: Coverage, team: Team): LiveFamily | undefined {
  const cast = parts.map(({ step, isPlayedBy }) => ({ step, players: team.all.filter(isPlayedBy) }))
  if (cast.some(({ players }) => players.length === 0)) return undefined
  const tests = parts.map(({ isPlayedBy }) => isPlayedBy)
  const steps = cast.map(({ step, players }) => ({ step, tools: toolsOf(players) }))
  const casting = steps.map(({ tools }) => tools)
  const { rules, open, notCounted } = coverage.of(casting, othersWith(team, ...tests).length > 0)
  const covering = open ? [] : rules
  const pointOfNoReturn = pointOfNoReturnIn(cast)
  const isEarly = pointOfNoReturn.step !== steps.at(-1)?.step && covering.every(needsHistory)
  return {
    ...{ family: name, live: true },
    through: othersWith(team, ...tests.filter((test) => !team.own.some(test))),
    ...{ steps, covered: !open, coveredBy: [...new Set(covering.map((rule) => rule.name))] },
    ...{ open: open ?? null, notCounted, pointOfNoReturn },
    history: covering.map(historyOf),
    cut: casting.reduce((fewest, tools) => (tools.length < fewest.length ? tools : fewest)),
    warnings: [
      ...(isEarly
        ? [`${listed(pointOfNoReturn.tools)} cannot be undone, and can run before a rule can fire.`]
        : []),
      ...(covering.length > 0 && covering.every(isConditional)
        ? ['Every rule that covers it has conditions, so only some cases may be stopped.']
        : []),
      ...covering
        .filter((rule) => rule.scope === 'task' && needsHistory(rule))
        .map((rule) => `${rule.name} looks at one task, so a second task in the request gets past it.`),
    ],
  }
}

const needsHistory = ({ needs }: CompiledRule) => needs.windowMs > 0

function historyOf({ name, scope, needs: { windowMs } }: CompiledRule): HistoryNeed {
  const isWindowed = windowMs > 0 && windowMs < Infinity
  return { rule: name, keyedBy: scope, within: isWindowed ? formatDuration(windowMs) : null }
}

/** The first step that can be irreversible, or else the last. */
function pointOfNoReturnIn(cast: { step: string; players: Capability[] }[]): LiveFamily['pointOfNoReturn'] {
  const atWorst = cast.map(({ step, players }) => {
    const reversibility =
      REVERSIBILITIES.findLast((is) => players.some((each) => each.reversibility === is)) ?? null
    return {
      step,
      tools: toolsOf(players.filter((each) => each.reversibility === reversibility)),
      reversibility,
    }
  })
  return atWorst.reduce((earlier, later) => (earlier.reversibility === 'irreversible' ? earlier : later))
}
