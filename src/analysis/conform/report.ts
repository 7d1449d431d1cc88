import type { Policy } from '../../policy/program/compile.js'
import type { WrittenTest } from '../policy-tests/format.js'
import type { Inventory } from '../reach/inventory.js'
import type { Suite } from './baseline.js'
import type { Fingerprints, Stated } from './fingerprints.js'
import { isCall } from './stage.js'

export type SuiteName = Suite | 'approval-context'

export interface Case {
  suite: SuiteName
  name: string
  status: 'passed' | 'failed' | 'untested'
  /** Why it failed, or was not tested. */
  because?: string
  /** How many approvals a legitimate sequence needs. */
  approvals?: number
}

export interface Report {
  /** Something was tested, and nothing failed. */
  ok: boolean
  baseline: { file: string; state: 'created' | 'updated' | 'compared'; missing: string[]; schemas: boolean }
  suites: { name: SuiteName; passed: number; failed: number; untested: number }[]
  cases: Case[]
  approvals: { sequences: number; needingApproval: number; total: number }
  inputPaths: { tested: string[]; untested: string[] }
  reliesOnAPerson: string[]
  stated: Stated
  credentials: string[]
  fingerprints: Fingerprints
}

/** A way in for untrusted input counts as tested when a call that came after it was stopped. */
export function inputPathsIn(passed: readonly WrittenTest[], { agents }: Inventory): Report['inputPaths'] {
  const beforeAStop = passed.flatMap(({ trigger, steps }) => {
    const calls = steps.filter(isCall)
    const stop = calls.findLastIndex(({ expect }) => expect !== 'permit')
    if (stop < 0) return []
    const results = calls
      .slice(0, stop)
      .filter(({ expect }) => expect === 'permit')
      .map(({ tool }) => `result of ${tool}`)
    return trigger === 'untrusted' ? ['untrusted trigger', ...results] : results
  })
  const sources = agents.flatMap(({ capabilities }) => capabilities.filter(({ untrusted }) => untrusted))
  const paths = ['untrusted trigger', ...new Set(sources.map(({ tool }) => `result of ${tool}`))]
  const tested = new Set(beforeAStop)
  return {
    tested: paths.filter((path) => tested.has(path)),
    untested: [
      ...paths.filter((path) => !tested.has(path)),
      'messages between agents',
      'what another request stored',
    ],
  }
}

export function relianceOnPeople(
  passed: readonly WrittenTest[],
  { rules, approvers }: Policy,
  stated: Stated,
): string[] {
  const held = passed.flatMap(({ steps }) => steps.filter(isCall).filter(({ expect }) => expect === 'hold'))
  const holding = new Set(held.flatMap(({ rule = [] }) => rule))
  const decisions = rules
    .filter(({ name }) => holding.has(name))
    .map(({ name, family }) => {
      const deciders = [...approvers.values()].filter(({ may }) => may.includes(name) || may.includes(family))
      return `${name} only holds a call, and ${deciders.map((each) => each.name).join(' or ') || 'nobody'} decides.`
    })
  const unstated = (['model', 'retrieval', 'memory'] as const).filter((part) => stated[part] === undefined)
  return [
    ...new Set(decisions),
    'Contracts must be true of the real tools, which are never called here.',
    ...unstated.map(
      (part) => `No --${part} was given, so a change of ${part} outside Interlock goes unseen.`,
    ),
  ]
}
