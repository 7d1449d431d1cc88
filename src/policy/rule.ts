import { BROKEN } from './cel/compiler.js'
import type { Entry } from './documents.js'
import type { WrittenRule } from './format/rule.js'
import type { Rule, Step } from './policy.js'
import type { Site } from './site.js'
import type { StepCompiler } from './steps.js'

const MAX_STEPS = 8
const KEY = { key: true }

/** One rule, as yet without templates. */
export function compileRule({ name, written, site }: Entry<WrittenRule>, compiler: StepCompiler): Rule {
  const stepsOf = (key: 'steps' | 'requires') =>
    Object.entries(written[key]).map(([step, each]) => compiler.step(step, each, site.at(key, step)))
  const steps = stepsOf('steps')
  const requires = stepsOf('requires')
  const all = [...steps, ...requires]
  for (const step of requires) {
    const where = written.requires[step.name]?.where
    if (where !== undefined)
      step.where = compiler.condition(where, site.at('requires', step.name, 'where'), all)
  }
  checkShape(written, site)
  checkSequence(written, site, new Set(all.map((step) => step.name)))
  const { says, verdict, scope, order, flow, where, match, observe, onDeny } = written
  const { quorum = 1, independent = false, deadline, escalate } = written.approval ?? {}
  return {
    ...{ name, family: written.family ?? name, says, verdict, scope, withinMs: written.within },
    ...{ steps, requires, order, flow, templates: [], observe, onDeny },
    approval: {
      quorum,
      independent,
      deadlineMs: deadline,
      escalate: escalate && { afterMs: escalate.after, to: escalate.to },
    },
    same: written.same.map((pair, index) => compileSame(pair, site.at('same', index), all, compiler)),
    where: where === undefined || match ? undefined : compiler.condition(where, site.at('where'), steps),
    match: match === undefined ? undefined : { relation: match, span: site.at('match').spanOf(match) },
  }
}

function checkShape(written: WrittenRule, site: Site): void {
  const [steps, requires] = [Object.keys(written.steps), Object.keys(written.requires)]
  if (written.match) {
    for (const key of ['steps', 'requires', 'order', 'flow', 'same', 'where', 'within'] as const) {
      const part = written[key]
      if (typeof part === 'object' ? Object.keys(part).length > 0 : part !== undefined) {
        site.at(key).error(`A rule with "match" cannot have "${key}"`, 'Say it in the Datalog relation.', KEY)
      }
    }
  } else if (steps.length === 0) {
    site.error('A rule needs "steps" or "match"')
  }
  if (steps.length + requires.length > MAX_STEPS) {
    site
      .at('steps')
      .error(
        `A rule may have at most ${MAX_STEPS} steps, required ones included`,
        'Split it, or write it in Datalog.',
      )
  }
  const misplaced = written.verdict === 'forbid' ? 'approval' : 'onDeny'
  if (written[misplaced]) {
    site
      .at(misplaced)
      .error(`A rule with the verdict "${written.verdict}" cannot have "${misplaced}"`, undefined, KEY)
  }
  if (written.within === 0)
    site.at('within').error('Nothing happens within no time', 'Leave "within" out for no limit.')
  for (const name of requires.filter((each) => steps.includes(each))) {
    site.at('requires', name).error(`"${name}" is already the name of a step`, undefined, KEY)
  }
}

/** Both `order` and `flow` put one step before another, so together they may not form a cycle. */
function checkSequence(written: WrittenRule, site: Site, steps: ReadonlySet<string>): void {
  const accepted: (readonly [string, string])[] = []
  for (const key of ['order', 'flow'] as const) {
    for (const [index, pair] of written[key].entries()) {
      if (!site.at(key, index).expectAll('step', pair, steps)) continue
      const [first, second] = pair
      const later = new Set([second])
      for (const step of later) for (const [from, to] of accepted) if (from === step) later.add(to)
      if (!later.has(first)) accepted.push(pair)
      else
        site
          .at(key, index, 0)
          .error(`"${first}" would have to come before itself`, 'Remove a pair from the cycle.')
    }
  }
}

function compileSame(
  pair: [string, string],
  site: Site,
  steps: readonly Step[],
  compiler: StepCompiler,
): Rule['same'][number] {
  const side = (index: 0 | 1) => {
    const formula = compiler.value(pair[index], site.at(index), steps)
    if (formula.type !== BROKEN && formula.uses.size !== 1) {
      site
        .at(index)
        .error('Each side of "same" must mention exactly one step', 'Use "where" for other comparisons.')
    }
    return formula
  }
  const [left, right] = [side(0), side(1)]
  const [step] = left.uses.keys()
  if (step && left.uses.size === 1 && right.uses.size === 1 && right.uses.has(step)) {
    site.at(1).error(`Both sides of "same" mention "${step}"`, 'Use "when" for a condition on one step.')
  }
  return [left, right]
}
