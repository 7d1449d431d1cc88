import { suggest } from '../../base/suggest.js'
import { compileProgram } from '../../datalog/program.js'
import type { Clause, Mistake } from '../../datalog/syntax.js'
import type { Shape } from '../../history/archive.js'
import type { ViewPlans } from '../../history/history.js'
import { BASE_RELATIONS, COMPUTED_RELATIONS, type Moment } from '../../history/relations.js'
import type { Concern, ViewPlan } from '../../history/view.js'
import type { CheckedPolicy, Rule } from '../policy.js'
import { type Needs, needsOf, reachableFrom, usesMessages } from './datalog-needs.js'
import { clausesOfRule } from './rule-clauses.js'
import { type Selectors, selects } from './selectors.js'

export interface CompiledRule extends Rule {
  view: keyof ViewPlans
  /** The relation whose rows are the rule's matches. Its first column is the call being decided. */
  goal: string
  clauses: readonly Clause[]
  /** A call that none of these selects cannot complete the rule. */
  completedBy: readonly Selectors[]
  needs: Needs
  concern: Concern
  /** The step whose calls each of its stored relations holds. */
  stepOf?: ReadonlyMap<string, Selectors>
}

export interface Policy extends CheckedPolicy {
  rules: readonly CompiledRule[]
  plans: ViewPlans
  /** The rules that a call to the tool might complete, those that forbid first. */
  rulesFor(tool: string): readonly CompiledRule[]
}

/** Turns the rules into one Datalog program for each view of history. */
export function compileRules(checked: CheckedPolicy): { policy: Policy; mistakes: Mistake[] } {
  const rules = checked.rules.map((rule, index) =>
    rule.match ? withDatalog(rule, rule.match.relation, checked.clauses) : withSteps(rule, index),
  )
  const mistakes = datalogMistakes(rules, checked.clauses)
  const datalogIsSound = mistakes.length === 0
  const planFor = (view: keyof ViewPlans): ViewPlan => {
    const own = rules.filter((rule) => rule.view === view && (datalogIsSound || !rule.match))
    const compiled = compile([...new Set(own.flatMap((rule) => rule.clauses))], own)
    mistakes.push(...compiled.mistakes)
    const windowMs = own.reduce((longest, { needs }) => Math.max(longest, needs.windowMs), 0)
    const selectorsFor = byTool(
      own.flatMap(({ needs }) => needs.selectors),
      (each) => [each],
    )
    const wants = (shape: Shape) => selectorsFor(shape.tool).some((each) => selects(each, shape))
    const stepOf = new Map(own.flatMap((rule) => [...(rule.stepOf ?? [])]))
    const feeds = (relation: string, shape: Shape) => selects(stepOf.get(relation) ?? {}, shape)
    return { program: compiled.program, windowMs, wants, feeds }
  }
  const plans = { request: planFor('request'), principal: planFor('principal'), tenant: planFor('tenant') }
  const strictestFirst = rules.toSorted(
    (a, b) => Number(b.verdict === 'forbid') - Number(a.verdict === 'forbid'),
  )
  const rulesFor = byTool(strictestFirst, (rule) => rule.completedBy)
  return { policy: { ...checked, rules, plans, rulesFor }, mistakes }
}

/** Remembers which items concern each tool, so that those about other tools cost a call nothing. */
function byTool<Item>(
  items: Item[],
  selectorsOf: (item: Item) => readonly Selectors[],
): (tool: string) => Item[] {
  const known = new Map<string, Item[]>()
  return (tool) => {
    let found = known.get(tool)
    if (!found) {
      found = items.filter((item) => selectorsOf(item).some(({ tools }) => tools?.includes(tool) ?? true))
      known.set(tool, found)
    }
    return found
  }
}

function compile(clauses: readonly Clause[], rules: readonly CompiledRule[]) {
  return compileProgram<Moment>({
    clauses,
    base: BASE_RELATIONS,
    computed: COMPUTED_RELATIONS,
    goals: [...new Set(rules.map(({ goal }) => goal))],
    goalType: 'call',
  })
}

const viewOf = ({ scope }: Rule) => (scope === 'task' ? 'request' : scope)

function withSteps(rule: Rule, index: number): CompiledRule {
  const goal = `rule${index + 1}_${rule.name.replace(/\W/g, '_')}`
  const { clauses, pendingSteps, pastSteps, stepOf } = clausesOfRule(rule, goal)
  const needs = { selectors: pastSteps, windowMs: pastSteps.length > 0 ? (rule.withinMs ?? Infinity) : 0 }
  return {
    ...rule,
    view: viewOf(rule),
    goal,
    clauses,
    completedBy: pendingSteps,
    needs,
    concern: concernOf(needs, clauses),
    stepOf,
  }
}

function withDatalog(rule: Rule, goal: string, all: readonly Clause[]): CompiledRule {
  const clauses = reachableFrom(goal, all)
  const needs = needsOf(goal, clauses)
  return {
    ...rule,
    view: viewOf(rule),
    goal,
    clauses,
    completedBy: [{}],
    needs,
    concern: concernOf(needs, clauses),
  }
}

/** Labels are left out, because a call can get them with its result. */
function concernOf(needs: Needs, clauses: readonly Clause[]): Concern {
  const selectors = needs.selectors.map(({ tools, does }) => ({ tools, does }))
  const wantsMessages = usesMessages(clauses) !== undefined
  return {
    id: JSON.stringify([selectors, wantsMessages]),
    wants: (call) => selectors.some((each) => selects(each, call)),
    wantsMessages,
  }
}

function datalogMistakes(rules: readonly CompiledRule[], clauses: readonly Clause[]): Mistake[] {
  const written = rules.filter((rule) => rule.match)
  const mistakes = written.flatMap((rule) => mistakesInUse(rule, clauses))
  if (clauses.length === 0) return mistakes
  const defined = written.filter((rule) => rule.clauses.length > 0)
  const used = new Set(written.flatMap((rule) => rule.clauses))
  const unused = clauses.filter((clause) => !used.has(clause) && mistakes.length === 0)
  const inClauses = compile(clauses, defined).mistakes
  if (inClauses.length > 0) return [...mistakes, ...inClauses]
  return [
    ...mistakes,
    ...unused.map(({ head, span }) => ({
      message: `No rule uses "${head.relation}", so it can never fire.`,
      help: `Name it in a rule, as "match: ${head.relation}", or remove it.`,
      span,
    })),
  ]
}

function mistakesInUse(rule: CompiledRule, clauses: readonly Clause[]): Mistake[] {
  const span = rule.match?.span
  if (rule.clauses.length === 0) {
    const help = suggest(rule.goal, new Set(clauses.map(({ head }) => head.relation)))
    return [{ message: `No Datalog file defines "${rule.goal}".`, help, span }]
  }
  if (rule.scope === 'task') {
    const help = 'Say it in the Datalog: "task(C, T)" gives a call\'s task.'
    return [{ message: 'A rule with "match" cannot have "scope: task".', help, span }]
  }
  const message = rule.view !== 'request' && usesMessages(rule.clauses)
  if (!message) return []
  return [
    { message: `Rule "${rule.name}" has scope ${rule.scope}, which holds no messages.`, span: message.span },
  ]
}
