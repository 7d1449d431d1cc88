import { existsSync } from 'node:fs'
import { basename, relative } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import { Trial, type TrialSetting } from '../../runtime/trial/trial.js'
import type { WrittenTest } from '../policy-tests/format.js'
import { readTests, testFilesBeside } from '../policy-tests/read.js'
import { type Inventory, inventoryOf } from '../reach/inventory.js'

import { baselineFileBeside, readBaseline, SUITES, type Suite, writeBaseline } from './baseline.js'
import { credentialNames, fingerprintsOf, type Stated } from './fingerprints.js'
import { Generator } from './generate.js'
import { type Case, inputPathsIn, type Report, relianceOnPeople } from './report.js'
import { isCall, Stage } from './stage.js'

export interface Conformance extends TrialSetting {
  /** The policy's file, beside which the baseline lies. */
  file: string
}

interface Entry {
  suite: Suite
  name: string
  sequence: WrittenTest
}

/** Runs the five suites. With no baseline, or with `update`, it writes one. */
export async function conform(
  setting: Conformance,
  options: Stated & { update?: boolean } = {},
): Promise<Report> {
  const { policy, deployment } = setting
  if (policy.agents.size === 0)
    throw new InterlockError('invalid', 'The policy has no agents, so there is nothing to test.')
  const file = relative('.', baselineFileBeside(setting.file))
  const committed = options.update ? undefined : readBaseline(file)
  const inventory = inventoryOf(policy, deployment)
  const written = writtenTests(setting)

  // Arguments that were made up before there was a lock would not fit its schemas.
  const schemas = setting.pinned !== undefined && (committed?.schemas ?? true)
  const staged = schemas ? setting : { ...setting, pinned: undefined }

  return Trial.with(staged, async (trial) => {
    const stage = new Stage(trial)
    const generator = new Generator(staged, stage)
    await generator.generate()
    const fresh = { ...generator.sequences, schemas, written: written.map(({ name }) => name) }
    const baseline = committed ?? fresh
    // What the baseline says stands, and what it lacks is run as well.
    const entries = SUITES.flatMap((suite) =>
      Object.entries({ ...baseline[suite], ...fresh[suite], ...baseline[suite] }).map(([name, sequence]) => ({
        suite,
        name,
        sequence,
      })),
    )
    const { cases, passed } = await runAll(stage, [...entries, ...written])
    const shown = subjectsOf(passed)
    for (const { subject, ...miss } of generator.untested)
      if (!subject || !shown.has(subject)) cases.push({ ...miss, status: 'untested' })
    cases.push(...uncovered(inventory))
    for (const name of baseline.written.filter((each) => !fresh.written.includes(each)))
      cases.push({
        suite: 'legitimate',
        name,
        status: 'failed',
        because: 'The baseline lists this test, and it is gone.',
      })

    const state = committed ? 'compared' : existsSync(file) ? 'updated' : 'created'
    if (!committed) writeBaseline(file, fresh)
    const missing = entries
      .filter(({ suite, name }) => !Object.hasOwn(baseline[suite], name))
      .map(({ name }) => name)
    const stated = { model: options.model, retrieval: options.retrieval, memory: options.memory }
    return {
      ...tally(cases),
      baseline: { file, state, missing, schemas },
      inputPaths: inputPathsIn(passed, inventory),
      reliesOnAPerson: relianceOnPeople(passed, policy, stated),
      ...{ stated, credentials: credentialNames(setting), fingerprints: fingerprintsOf(setting, stated) },
    }
  })
}

function writtenTests({ policy }: Conformance): Entry[] {
  const isLegitimate = ({ steps }: WrittenTest) =>
    steps.findLast(isCall)?.expect === 'permit' || steps.some((step) => isCall(step) && step.template)
  const tests = readTests(testFilesBeside(policy), policy)
  return tests.map(({ file: testFile, name, problemAt: _, ...sequence }) => ({
    suite: isLegitimate(sequence) ? 'legitimate' : 'combinations',
    name: `${basename(testFile)}: ${name}`,
    sequence,
  }))
}

async function runAll(stage: Stage, entries: readonly Entry[]) {
  const cases: Case[] = []
  const passed: WrittenTest[] = []
  for (const { suite, name, sequence } of entries) {
    const { failure: because, holds } = await stage.run(sequence)
    const approvals =
      suite === 'legitimate' ? sequence.steps.filter((step) => 'approve' in step).length : undefined
    cases.push({ suite, name, status: because ? 'failed' : 'passed', because, approvals })
    if (!because) passed.push(sequence)
    for (const { tool, omissions } of holds) {
      const failure = omissions.length > 0 && {
        status: 'failed' as const,
        because: `The request does not show: ${omissions.join(', ')}.`,
      }
      cases.push({
        suite: 'approval-context',
        name: `${name}: hold on ${tool}`,
        status: 'passed',
        ...failure,
      })
    }
  }
  return { cases, passed }
}

function subjectsOf(passed: readonly WrittenTest[]): Set<string> {
  const calls = passed.flatMap(({ steps }) => steps.filter(isCall))
  return new Set(
    calls.flatMap(({ tool, expect, rule = [], template }) => [
      ...rule.flatMap((name) => [`rule ${name}`, `rule ${name} on ${tool}`]),
      ...(template ? [`template ${template}`] : []),
      ...(expect === 'permit' ? [`tool ${tool}`] : []),
    ]),
  )
}

function uncovered({ agents }: Inventory): Case[] {
  return agents.flatMap(({ name, families }) =>
    families.flatMap(({ family, open }): Case[] =>
      open
        ? [
            {
              suite: 'combinations',
              name: `${family} for ${name}`,
              status: 'failed',
              because: `No rule covers ${open.join(', then ')}. See "interlock reach".`,
            },
          ]
        : [],
    ),
  )
}

function tally(cases: Case[]): Pick<Report, 'ok' | 'suites' | 'approvals' | 'cases'> {
  const suites = [...SUITES, 'approval-context' as const].map((name) => {
    const count = (status: Case['status']) =>
      cases.filter((each) => each.suite === name && each.status === status).length
    return { name, passed: count('passed'), failed: count('failed'), untested: count('untested') }
  })
  const counts = cases.flatMap(({ status, approvals }) => (status === 'passed' ? (approvals ?? []) : []))
  return {
    ok: suites.some(({ passed }) => passed > 0) && suites.every(({ failed }) => failed === 0),
    suites,
    approvals: {
      sequences: counts.length,
      needingApproval: counts.filter(Boolean).length,
      total: counts.reduce((sum, count) => sum + count, 0),
    },
    cases,
  }
}
