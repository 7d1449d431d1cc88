import type { Slot } from './rules.js'
import type { Dispatch, TablePlan, Trigger } from './run.js'
import { indexOn } from './table.js'

/** Up to this many, running every trigger is as quick as choosing among them. */
const FEW_TRIGGERS = 4

/** An atom of a rule, over a table that grows. */
export interface Source {
  plan: TablePlan
  slots: readonly Slot[]
}

export interface Subscription {
  trigger: Trigger
  source: Source
  /** The rule's other sources. */
  siblings: readonly Source[]
}

export function newDispatch(): Dispatch {
  return { triggers: [], branches: [], detours: [] }
}

function nodeFor(root: Dispatch, slots: readonly Slot[]): Dispatch {
  let node = root
  for (const [column, { constant }] of slots.entries()) {
    if (constant === undefined) continue
    let branch = node.branches.find((each) => each.column === column)
    if (!branch) {
      branch = { column, byValue: new Map() }
      node.branches.push(branch)
    }
    node = branch.byValue.get(constant) ?? newDispatch()
    branch.byValue.set(constant, node)
  }
  return node
}

/**
 * Files each trigger under the constants of its atom. Where many share those, as `kind(X, "a")` in a thousand
 * rules, each is filed under a rarer sibling such as `name(X, "n17")`, which is looked up once for them all.
 */
export function subscribe(subscriptions: readonly Subscription[]): void {
  const nodeOf = ({ plan, slots }: Source) => nodeFor(plan.dispatch, slots)
  const crowds = new Map<Dispatch, number>()
  const crowdAt = (source: Source) => crowds.get(nodeOf(source)) ?? 0
  for (const { source } of subscriptions) crowds.set(nodeOf(source), crowdAt(source) + 1)

  for (const { trigger, source, siblings } of subscriptions) {
    const node = nodeOf(source)
    const [subject] = source.slots
    const describesSubject = ({ slots: [first, ...rest] }: Source) =>
      first !== undefined && first === subject && rest.every((slot) => slot.constant !== undefined)
    const rarest = siblings
      .filter(describesSubject)
      .reduce((best, sibling) => (crowdAt(sibling) < crowdAt(best) ? sibling : best), source)
    if (rarest === source || crowdAt(source) <= FEW_TRIGGERS) {
      node.triggers.push(trigger)
      continue
    }
    const { plan, slots } = rarest
    let detour = node.detours.find((each) => each.plan === plan)
    if (!detour) {
      detour = { plan, which: indexOn(plan, [0]), dispatch: newDispatch(), triggers: [] }
      node.detours.push(detour)
    }
    detour.triggers.push(trigger)
    nodeFor(detour.dispatch, slots).triggers.push(trigger)
  }
}
