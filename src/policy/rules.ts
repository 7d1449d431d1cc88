import { type Document, entriesOf, namesIn, qualify } from './documents.js'
import { variantsOf } from './matching.js'
import type { Rule } from './policy.js'
import { compileRule } from './rule.js'
import type { Site } from './site.js'
import { type RuleContext, StepCompiler } from './steps.js'

/** One form of a rule, and where it was written. */
export interface RuleEntry {
  rule: Rule
  site: Site
  document: Document
}

const KEY = { key: true }

/** The rules in force with their templates, and the names of all rules and families, in force or not. */
export function compileRules(documents: readonly Document[], context: RuleContext) {
  const rules = new Map<string, RuleEntry[]>()
  const declared = new Set(documents.flatMap((each) => namesIn(each, 'rules')))
  const builtIn = new Set(
    documents.flatMap((each) => (each.kind === 'builtin' ? namesIn(each, 'rules') : [])),
  )
  for (const document of documents) {
    const compiler = new StepCompiler(context, document)
    for (const entry of entriesOf(document, 'rules')) {
      if (document.kind !== 'builtin' && builtIn.has(entry.name)) {
        const help = `Choose another name, or change that rule with "builtins: { ${entry.name}: off }".`
        entry.site.error(`"${entry.name}" is the name of a built-in rule`, help, KEY)
        continue
      }
      // One pack may serve two upstreams, and the second copy of a rule needs a name of its own.
      const name = rules.has(entry.name) ? qualify(document, entry.name) : entry.name
      if (rules.has(name)) entry.site.error(`There is already a rule named "${name}"`, undefined, KEY)
      const forms = entry.written.map((written, index) => {
        const site = entry.site.at(index)
        return { site, document, rule: { ...compileRule({ ...entry, written, site }, compiler), name } }
      })
      checkFormsAgree(forms)
      rules.set(name, forms)
      declared.add(name)
    }
  }
  const entries = [...rules.values()].flat()
  const off = applyBuiltIns(documents, entries)
  // These built-in rules would otherwise show up in every report on a policy that cannot set them off.
  const variants = [...context.contracts.values()].flatMap(variantsOf)
  const isIdle: Record<string, boolean> = {
    'not-asked-for': !variants.some(({ asked }) => asked?.length),
    'risky-sql': !variants.some(({ does }) => does?.includes('administer')),
  }
  for (const { rule, document } of entries)
    if (document.kind === 'builtin' && isIdle[rule.name]) off.add(rule)
  for (const document of documents) attachTemplates(document, rules, declared, context)
  return {
    entries: entries.filter(({ rule }) => !off.has(rule)),
    names: new Set([...declared, ...entries.map(({ rule }) => rule.family)]),
  }
}

function checkFormsAgree([first, ...others]: readonly RuleEntry[]): void {
  for (const { rule, site } of others) {
    for (const key of ['verdict', 'family'] as const) {
      if (rule[key] !== first?.rule[key])
        site.at(key).error(`The forms of a rule must share one ${key}`, 'Make this form a rule of its own.')
    }
  }
}

/** Changes the verdicts of built-in rules, and gives those that are switched off. */
function applyBuiltIns(documents: readonly Document[], entries: readonly RuleEntry[]): Set<Rule> {
  const rules = entries.filter(({ document }) => document.kind === 'builtin').map(({ rule }) => rule)
  const known = new Set(rules.flatMap(({ name, family }) => [name, family]))
  const settings = new Map<string, 'off' | Rule['verdict']>()
  for (const { name, written, site } of documents.flatMap((each) => entriesOf(each, 'builtins'))) {
    if (!site.expect('built-in rule', name, known, KEY)) continue
    if (written !== 'strict') settings.set(name, written)
    else if (name !== 'untrusted-steering')
      site.error('Only untrusted-steering can be "strict"', 'Choose from: off, forbid, approve.')
  }
  const off = new Set<Rule>()
  for (const rule of rules) {
    const setting = settings.get(rule.name) ?? settings.get(rule.family) ?? rule.verdict
    if (setting === 'off') off.add(rule)
    else rule.verdict = setting
  }
  return off
}

function attachTemplates(
  document: Document,
  rules: ReadonlyMap<string, RuleEntry[]>,
  declared: ReadonlySet<string>,
  context: RuleContext,
): void {
  const compiler = new StepCompiler(context, document)
  for (const { name, written, site } of entriesOf(document, 'templates')) {
    site.at('lifts').expect('rule', written.lifts, declared)
    const forms = rules.get(qualify(document, written.lifts)) ?? rules.get(written.lifts) ?? []
    const [lifted] = forms
    if (!lifted) continue
    const { rule } = lifted
    if (rule.verdict === 'forbid') {
      // A policy may harden a built-in rule that one of its packs lifts.
      if (document.kind !== 'policy' && lifted.document !== document) continue
      site
        .at('lifts')
        .error(
          `"${rule.name}" is a forbid rule, and nothing lifts those`,
          'Narrow the rule, or give it the verdict approve.',
        )
    }
    const mentioned = context.vocabulary.compiler.freeVariables(written.where)
    const stepsOf = ({ match, steps }: Rule) => (match ? [{ name: 'call' }] : steps)
    const fitting = forms.filter((form) =>
      mentioned.every((each) => stepsOf(form.rule).some((step) => step.name === each)),
    )
    // When no form has the steps that it mentions, compiling it against the first says so.
    for (const form of fitting.length > 0 ? fitting : [lifted]) {
      const where = compiler.condition(written.where, site.at('where'), stepsOf(form.rule))
      form.rule.templates = [...form.rule.templates, { name, says: written.says, where }]
    }
  }
}
