import { toolsMatching, variantsOf } from '../../policy/matching.js'
import type { Step, StepFormula } from '../../policy/policy.js'
import type { CompiledRule, Policy } from '../../policy/program/compile.js'
import type { Capability } from './capabilities.js'
import { FAMILIES, type Family } from './families.js'

/** A condition on these says what makes a combination harmful. One on anything else picks out some of its cases. */
const HARM_FIELDS = ['external', 'outsiders', 'exposes', 'marks', 'labels', 'tainted', 'reversibility']

/** The tools that play each part, in the order in which they are called. */
export type Casting = readonly (readonly string[])[]

/** One way to lay a rule's steps over a combination. A place with no step takes any tool. */
interface Fit {
  rule: CompiledRule
  places: readonly (ReadonlySet<string> | undefined)[]
}

export interface Cover {
  /** The rules that stop some of the combinations. */
  rules: CompiledRule[]
  /** One combination that no rule stops. */
  open?: string[]
  /** The family's other rules, each with the reason that it does not count. */
  notCounted: { rule: string; because: string }[]
}

/** Whether the rule may let some of the combinations that match its steps through. */
export function isConditional({ steps, where, requires, match }: CompiledRule): boolean {
  const isOnHarm = ({ uses }: StepFormula) =>
    uses.size > 0 &&
    [...uses.values()].flatMap((fields) => [...fields]).every((field) => HARM_FIELDS.includes(field))
  const conditions = [where, ...steps.map(({ when }) => when)]
  return match !== undefined || requires.length > 0 || conditions.some((each) => each && !isOnHarm(each))
}

/** Tells which rules stop a family's combinations. Their conditions are taken on trust. */
export class Coverage {
  readonly #rules: CompiledRule[]
  readonly #fits: Fit[]

  constructor(
    private readonly family: Family,
    private readonly policy: Policy,
    private readonly capabilities: ReadonlyMap<string, Capability>,
  ) {
    this.#rules = policy.rules.filter((rule) => rule.family === family.name || this.#hasItsShape(rule))
    this.#fits = this.#rules.flatMap((rule) => this.#fitsOf(rule))
  }

  /** `isSplit` says that two agents can share the parts between them. */
  of(casting: Casting, isSplit: boolean): Cover {
    const fits = this.#fits.filter(({ rule }) => !this.#flawOf(rule, isSplit))
    const orders = this.family.eitherOrder ? [casting, casting.toReversed()] : [casting]
    const applies = ({ places }: Fit) =>
      orders.some((order) => order.every((tools, at) => tools.some((tool) => places[at]?.has(tool) ?? true)))
    const rules = [...new Set(fits.filter(applies).map(({ rule }) => rule))]
    const counted = new Set(rules.map(({ name }) => name))
    const others = this.#rules.filter(({ name }) => !counted.has(name))
    return {
      rules,
      open: orders.map((order) => openIn(order, fits)).find(Boolean),
      notCounted: [...new Map(others.map((rule) => [rule.name, rule])).values()].map((rule) => ({
        rule: rule.name,
        because: this.#flawOf(rule, isSplit) ?? 'its steps do not match these tools in this order',
      })),
    }
  }

  /** A rule that names none of the families still counts when its steps plainly are this one's. */
  #hasItsShape(rule: CompiledRule): boolean {
    const { parts } = this.family
    if (rule.steps.length !== parts.length || isConditional(rule)) return false
    if (FAMILIES.some(({ name }) => name === rule.family)) return false
    const players = rule.steps.map((step) =>
      [...this.#toolsSurelyMatching(step)].flatMap((tool) => this.capabilities.get(tool) ?? []),
    )
    return [players, players.toReversed()].some((order) =>
      parts.every(({ isPlayedBy }, at) => order[at]?.length && order[at].every(isPlayedBy)),
    )
  }

  #flawOf({ observe, scope, steps }: CompiledRule, isSplit: boolean): string | undefined {
    if (observe) return 'it only observes'
    if (steps.length > this.family.parts.length) return 'it needs a further step before it fires'
    if (scope === 'task' && isSplit && steps.length > 1)
      return 'it looks at one task, and two agents can share the steps'
    return undefined
  }

  #fitsOf(rule: CompiledRule): Fit[] {
    const [first, second] = rule.steps.map((step) => this.#toolsSurelyMatching(step))
    if (this.family.parts.length === 1) return [{ rule, places: [first] }]
    const sequence = [...rule.order, ...rule.flow]
    const precedes = (earlier: number, later: number) =>
      sequence.some(([a, b]) => a === rule.steps[earlier]?.name && b === rule.steps[later]?.name)
    return [
      ...(precedes(1, 0) ? [] : [{ rule, places: [first, second] }]),
      ...(precedes(0, 1) ? [] : [{ rule, places: [second, first] }]),
    ]
  }

  /** A step that asks for one label says nothing of a tool that can return another without it. */
  #toolsSurelyMatching(step: Step): Set<string> {
    const { contracts } = this.policy
    const hasItsLabel = (tool: string) => {
      const contract = contracts.get(tool)
      const labelled = (contract ? variantsOf(contract) : []).filter(({ labels }) => labels?.length)
      return (
        labelled.length > 0 &&
        labelled.every(({ labels }) => labels?.some(({ name }) => step.labels?.includes(name)))
      )
    }
    return new Set(toolsMatching(step, contracts).filter((tool) => !step.labels || hasItsLabel(tool)))
  }
}

function openIn([firsts = [], seconds]: Casting, fits: readonly Fit[]): string[] | undefined {
  // Tools that the same rules match are alike, so one of them speaks for all.
  const tried = new Set<string>()
  for (const first of firsts) {
    const matching = fits.flatMap(({ places }, index) => ((places[0]?.has(first) ?? true) ? [index] : []))
    if (tried.has(matching.join())) continue
    tried.add(matching.join())
    if (!seconds && matching.length === 0) return [first]
    const second = seconds?.find((tool) => !matching.some((at) => fits[at]?.places[1]?.has(tool) ?? true))
    if (second !== undefined) return [first, second]
  }
  return undefined
}
