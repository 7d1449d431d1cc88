import { writeFileSync } from 'node:fs'
import { Document, visit } from 'yaml'
import { z } from 'zod'
import { formatDuration } from '../../base/duration.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { readYamlFile } from '../../policy/yaml-file.js'
import { testFileFormat, type WrittenTest } from '../policy-tests/format.js'

export const SUITES = ['combinations', 'split', 'legitimate', 'restart'] as const
export type Suite = (typeof SUITES)[number]
export type Sequences = Record<Suite, Record<string, WrittenTest>>

const sequences = testFileFormat.shape.tests.unwrap().unwrap()
const baselineFormat = z.strictObject({
  ...{ combinations: sequences, split: sequences, legitimate: sequences, restart: sequences },
  written: z.array(z.string()),
  schemas: z.boolean(),
})

export interface Baseline extends Sequences {
  /** The names of the tests that people wrote. */
  written: string[]
  /** Whether its arguments were made to fit the lock's schemas. */
  schemas: boolean
}

export const emptySequences = (): Sequences => ({ combinations: {}, split: {}, legitimate: {}, restart: {} })

export const baselineFileBeside = (policyFile: string) =>
  `${policyFile.replace(/\.ya?ml$/, '')}.baseline.yaml`

export function readBaseline(file: string): Baseline | undefined {
  const text = readUserFile(file)
  if (text === undefined) return undefined
  const { value, problems } = readYamlFile(file, text, baselineFormat)
  if (value) return value
  const help = 'Restore it from version control, or write it again with --update.'
  throw new ProblemsError(problems.slice(0, 1).map((problem) => ({ ...problem, help })))
}

function compactStep(step: WrittenTest['steps'][number]): object {
  if ('wait' in step) return { wait: formatDuration(step.wait) }
  if (!('tool' in step)) return step
  const { args = {}, expect } = step
  return {
    ...step,
    args: Object.keys(args).length > 0 ? args : undefined,
    expect: expect === 'permit' ? undefined : expect,
  }
}

/** The sequence as it is written, without what goes without saying. */
export function compact({ goal, steps, ...rest }: WrittenTest): object {
  return { goal: goal || undefined, ...rest, steps: steps.map(compactStep) }
}

/** One step a line, so that a change reads well as a diff. */
export function writeBaseline(file: string, baseline: Baseline): void {
  const suites = SUITES.map((suite) => [
    suite,
    Object.fromEntries(Object.entries(baseline[suite]).map(([name, sequence]) => [name, compact(sequence)])),
  ])
  const document = new Document(
    { schemas: baseline.schemas, ...Object.fromEntries(suites), written: baseline.written },
    { aliasDuplicateObjects: false },
  )
  document.commentBefore =
    ' Written by `interlock conform --update`. Commit it, and review each change as you would the policy.'
  visit(document, {
    Map(role, node) {
      if (typeof role === 'number') node.flow = true
    },
  })
  writeOutput(file, document.toString({ lineWidth: 0, flowCollectionPadding: false }))
}

export function writeOutput(file: string, text: string): void {
  try {
    writeFileSync(file, text)
  } catch (error) {
    throw new InterlockError('invalid', `Cannot write ${file}. ${messageOf(error)}`)
  }
}
