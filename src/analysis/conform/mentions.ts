import type { Scalar } from '../../base/json.js'
import type { Contract, Formula } from '../../contracts/contract.js'
import { baseEnvironment } from '../../policy/cel/environment.js'
import { survey } from '../../policy/cel/references.js'
import { toolsMatching, variantsOf } from '../../policy/matching.js'
import type { Rule } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'

const PARTS = ['args', 'result', 'facts']

/** A part of a call that some expression reads, with values that may change the expression's answer. */
export interface Mention {
  /** It starts with `args`, `result` or `facts`. Undefined stands for an item of a list. */
  path: readonly (string | undefined)[]
  values: Scalar[]
  /** Absent when it is the contract that reads it. */
  rule?: string
}

function mentionsIn({ text }: Formula, variables: readonly string[]): Mention[] {
  return survey(baseEnvironment.parse(text).ast).references.flatMap(
    ({ variable, path, literal, isOrdered }) => {
      const names = [...(variable === 'facts' ? [variable] : []), ...path.map(({ name }) => name)]
      if (!variables.includes(variable) || !PARTS.includes(names[0] ?? '') || names[1] === undefined)
        return []
      return { path: names, values: valuesNear(literal?.args, isOrdered) }
    },
  )
}

function valuesNear(literal: unknown, isOrdered = false): Scalar[] {
  if (typeof literal === 'string') return [literal]
  if (typeof literal === 'boolean') return [literal, !literal]
  if (typeof literal !== 'number' && typeof literal !== 'bigint') return []
  const number = Number(literal)
  return isOrdered ? [number + 1, number - 1] : [number]
}

function ofContract(contract: Contract): Mention[] {
  const formulas = [
    ...contract.cases.map(({ when }) => when),
    ...variantsOf(contract).flatMap(({ reversibility = [], labels = [] }) => [
      ...reversibility.flatMap(({ when }) => when ?? []),
      ...labels.flatMap(({ audience }) => audience ?? []),
    ]),
  ]
  return formulas.flatMap((formula) => mentionsIn(formula, ['call', 'facts']))
}

function ofStep(rule: Rule, { name, when }: Rule['steps'][number]): Mention[] {
  const shared = [
    rule.where,
    ...rule.same.flat(),
    ...[...rule.requires, ...rule.templates].map(({ where }) => where),
  ]
  return [
    ...(when ? mentionsIn(when, [name, 'call']) : []),
    ...shared.flatMap((formula) => (formula ? mentionsIn(formula, [name]) : [])),
  ].map((mention) => ({ ...mention, rule: rule.name }))
}

/** For each tool, what its contract, and the rules and templates that can match it, read. */
export function mentionsByTool({ contracts, rules }: Policy): Map<string, Mention[]> {
  const byTool = new Map([...contracts].map(([tool, contract]) => [tool, ofContract(contract)]))
  for (const rule of rules) {
    for (const step of [...rule.steps, ...rule.requires]) {
      const mentions = ofStep(rule, step)
      for (const tool of mentions.length > 0 ? toolsMatching(step, contracts) : [])
        byTool.get(tool)?.push(...mentions)
    }
  }
  return byTool
}
