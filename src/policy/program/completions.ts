import type { Rule, Step } from '../policy.js'

const pairs = (list: Rule['order'], first: Step, second: Step) =>
  list.some(([a, b]) => (a === first.name && b === second.name) || (a === second.name && b === first.name))

export function areOrdered(rule: Rule, first: Step, second: Step): boolean {
  return pairs(rule.order, first, second)
}

/**
 * Whether one call that is two things at once may stand for both steps: an upload for a read and a send.
 * Steps that ask for the same thing always mean two calls.
 */
export function mayShareCall(rule: Rule, first: Step, second: Step): boolean {
  if (areOrdered(rule, first, second)) return false
  const differ = (selector: 'does' | 'tools' | 'labels') =>
    first[selector]?.join() !== second[selector]?.join()
  if (pairs(rule.flow, first, second)) return differ('does') || differ('tools') || differ('labels')
  return first.does !== undefined && second.does !== undefined && differ('does')
}

/** Each set of steps that the call being decided could be, with the others already in history. */
export function completionsOf(rule: Rule): Step[][] {
  let sets: Step[][] = [[]]
  for (const step of rule.steps) {
    const joinable = sets.filter((set) => set.every((other) => mayShareCall(rule, step, other)))
    sets = [...sets, ...joinable.map((set) => [...set, step])]
  }
  const names = rule.steps.map(({ name }) => name)
  return sets.filter((set) => {
    const isPending = (name: string) => set.some((step) => step.name === name)
    const precedesThePast = ([first, second]: readonly [string, string]) =>
      isPending(first) && names.includes(second) && !isPending(second)
    return set.length > 0 && ![...rule.order, ...rule.flow].some(precedesThePast)
  })
}
