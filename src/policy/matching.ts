import type { Contract, Terms } from '../contracts/contract.js'
import { ADMINISTER, SECRET } from '../contracts/sql/database.js'
import { labelsIn } from '../contracts/sql/labels.js'
import type { CheckedPolicy, Step } from './policy.js'

type Contracts = ReadonlyMap<string, Contract>

/** What a tool might do and return, over all the cases of its contract. */
export interface Abilities {
  /** Its verbs, with `effect` and an implied `send` where they apply. */
  does: ReadonlySet<string>
  /** The labels that its own contract returns. */
  labels: ReadonlySet<string>
}

const abilities = new WeakMap<Contract, Abilities>()

export function variantsOf(contract: Contract): Terms[] {
  return [contract.terms, ...contract.cases.map(({ terms }) => terms), ...statementTerms(contract)]
}

/** The worst that a statement of SQL can add to a contract. */
export function statementTerms({ sql }: Contract): Terms[] {
  if (!sql) return []
  const further = [...sql.database.tables.values()].flatMap(({ does }) => does)
  const does = ['read', 'write', 'send', 'delete', 'grant', 'persist', 'execute', ADMINISTER, ...further]
  return [{ does, asked: ['delete'], labels: [SECRET, ...labelsIn(sql)].map((name) => ({ name })) }]
}

export function abilitiesOf(contract: Contract): Abilities {
  const known = abilities.get(contract)
  if (known) return known
  const variants = variantsOf(contract)
  const does = new Set(variants.flatMap((terms) => terms.does ?? []))
  const kinds = variants.flatMap((terms) => terms.target ?? []).map(({ kind }) => kind)
  const hasContent = variants.some((terms) => terms.content?.length)
  if ([...does].some((verb) => verb !== 'read')) does.add('effect')
  const reachesSomeone = kinds.some((kind) => kind !== 'path') || variants.some((terms) => terms.external)
  const maySend = kinds.includes('url') || (does.has('effect') && hasContent && reachesSomeone)
  if (maySend && contract.terms.sends !== false) does.add('send')
  const found = {
    does,
    labels: new Set(variants.flatMap((terms) => terms.labels ?? []).map(({ name }) => name)),
  }
  abilities.set(contract, found)
  return found
}

/** The tools that can possibly match a step. Its conditions are not considered. */
export function toolsMatching(step: Pick<Step, 'tools' | 'does' | 'labels'>, contracts: Contracts): string[] {
  const returnsLabel = (contract: Contract) =>
    step.labels?.some((label) => abilitiesOf(contract).labels.has(label))
  // A read inherits the labels of whatever was written to the resource that it reads.
  const isInheritable = step.labels !== undefined && [...contracts.values()].some(returnsLabel)
  return [...new Set(step.tools ?? contracts.keys())].filter((tool) => {
    const contract = contracts.get(tool)
    if (!contract) return false
    const { does } = abilitiesOf(contract)
    if (step.does && !step.does.some((verb) => does.has(verb))) return false
    if (!step.labels || returnsLabel(contract)) return true
    return isInheritable && (does.has('read') || variantsOf(contract).some((terms) => terms.reads?.length))
  })
}

/** The rules in which a tool can play a step. A rule written in Datalog may involve any tool. */
export function rulesTouching(policy: Pick<CheckedPolicy, 'rules' | 'contracts'>, tool: string): string[] {
  const plays = (step: Step) =>
    (step.tools?.includes(tool) ?? true) &&
    toolsMatching({ ...step, tools: [tool] }, policy.contracts).length > 0
  const touched = policy.rules.filter(
    (rule) => rule.match || rule.steps.some(plays) || rule.requires.some(plays),
  )
  return [...new Set(touched.map(({ name }) => name))]
}
