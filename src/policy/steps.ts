import type { Contract } from '../contracts/contract.js'
import { CALL_FIELDS } from '../history/fields.js'
import { isReserved } from './cel/environment.js'
import { type CheckedFormula, compileCondition, compileFormula, type Scope } from './cel/formulas.js'
import { type Document, qualify } from './documents.js'
import type { WrittenStep } from './format/rule.js'
import { Inspector, type Subject, subjectOf } from './inspect.js'
import { toolsMatching } from './matching.js'
import type { Step, StepFormula } from './policy.js'
import type { Site } from './site.js'
import type { Vocabulary } from './vocabulary.js'

export interface RuleContext {
  vocabulary: Vocabulary
  contracts: ReadonlyMap<string, Contract>
  /** Whether a part of the policy was left out, so that an absence proves nothing. */
  isPartial: boolean
}

export type Selection = Pick<Step, 'name' | 'tools' | 'does' | 'labels'>

/** Compiles the steps of one document's rules, and expressions over steps. */
export class StepCompiler {
  readonly #inspector: Inspector
  readonly #verbs: ReadonlySet<string>

  constructor(
    private readonly context: RuleContext,
    private readonly document: Document,
  ) {
    this.#inspector = new Inspector(context.vocabulary, document)
    this.#verbs = new Set([...context.vocabulary.verbs, 'effect'])
  }

  step(name: string, written: WrittenStep, site: Site): Step {
    const { vocabulary, contracts, isPartial } = this.context
    if (isReserved(name))
      site.error(`A step cannot be named "${name}"`, 'CEL reserves this word.', { key: true })
    const tools = written.tool?.map((tool) => qualify(this.document, tool))
    const selection = { name, tools, does: written.does, labels: written.label }
    const isKnown = [
      ...(tools ?? []).map((tool, index) => vocabulary.expectTool(site.at('tool', index), tool)),
      site.at('does').expectAll('verb', written.does, this.#verbs),
      site.at('label').expectAll('label', written.label, vocabulary.labels),
    ].every(Boolean)
    if (
      isKnown &&
      !isPartial &&
      this.document.kind === 'policy' &&
      toolsMatching(selection, contracts).length === 0
    ) {
      site.error(`No tool can match the step "${name}"`, `No contract ${describe(selection)}.`)
    }
    const when = written.when === undefined ? undefined : this.#when(written.when, site.at('when'), selection)
    return { ...selection, when, latest: written.latest }
  }

  condition(text: string, site: Site, steps: readonly Selection[]): StepFormula<boolean> {
    return withUses(compileCondition(text, site, this.#scope(steps)))
  }

  value(text: string, site: Site, steps: readonly Selection[]): StepFormula & Pick<CheckedFormula, 'type'> {
    const formula = compileFormula(text, site, this.#scope(steps))
    return { ...withUses(formula), type: formula.type }
  }

  #when(text: string, site: Site, step: Selection): StepFormula<boolean> {
    const formula = compileCondition(text, site, this.#scope([step, { ...step, name: 'call' }]))
    const { name } = step
    if (formula.references.every(({ variable }) => variable === name)) return withUses(formula)
    return withUses({
      ...formula,
      references: formula.references.map((reference) => ({ ...reference, variable: name })),
      evaluate: (steps) => formula.evaluate({ call: steps[name], [name]: steps[name] }),
    })
  }

  #scope(steps: readonly Selection[]): Scope {
    return {
      compiler: this.context.vocabulary.compiler,
      variables: Object.fromEntries(
        steps.filter(({ name }) => !isReserved(name)).map(({ name }) => [name, 'Call']),
      ),
      inspect: (reference, report) => {
        const step = steps.find(({ name }) => name === reference.variable)
        if (step) this.#inspector.call(reference, this.#subjectOf(step), report)
      },
    }
  }

  #subjectOf(step: Selection): Subject {
    const { contracts, isPartial } = this.context
    return subjectOf(isPartial && !step.tools ? [] : toolsMatching(step, contracts), contracts)
  }
}

function withUses<Result>({ text, evaluate, references }: CheckedFormula<Result>): StepFormula<Result> {
  const uses = new Map<string, Set<string>>()
  for (const { variable, path } of references) {
    // A call that is passed along whole may have any field read.
    const fields = path[0]?.name === undefined ? Object.keys(CALL_FIELDS) : [path[0].name]
    uses.set(variable, new Set([...(uses.get(variable) ?? []), ...fields]))
  }
  return { text, evaluate, uses }
}

function describe({ tools, does, labels }: Selection): string {
  const demands = [does && `does ${does.join(' or ')}`, labels && `returns ${labels.join(' or ')}`]
  return `${tools ? `for ${tools.join(' or ')} ` : ''}${demands.filter(Boolean).join(' and ') || 'is declared'}`
}
