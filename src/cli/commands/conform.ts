import { type Command, Option } from 'commander'
import { writeOutput } from '../../analysis/conform/baseline.js'
import { conform } from '../../analysis/conform/conform.js'
import { changesSince, fingerprintsOf, type Stated } from '../../analysis/conform/fingerprints.js'
import { junitOf } from '../../analysis/conform/junit.js'
import type { Case, Report } from '../../analysis/conform/report.js'
import { counted, listed } from '../../base/wording.js'
import { command } from '../options.js'
import { type Line, report, styled } from '../output.js'
import { type PolicyOptions, policySettingFrom } from '../policy-setting.js'
import { during } from '../progress.js'

const MOST_NAMED = 12

interface Options extends PolicyOptions, Stated {
  update?: boolean
  junit?: string
  check?: string
}

export function define(program: Command): void {
  command(
    program,
    'conform',
    'Generate the conformance suites and run them against the baseline, with stand-ins for the tools.',
    'conform',
    'conform --model my-model-2 --junit conform.xml',
    'conform --model my-model-2 --check conform.xml',
  )
    .option('--policy <file>', 'test this policy alone, with no deployment')
    .option('--update', 'write the baseline again, from the policy as it is')
    .option('--junit <file>', 'also write the report as JUnit XML')
    .addOption(
      new Option(
        '--check <report>',
        'run nothing, and say whether a JSON or JUnit report is stale',
      ).conflicts(['update', 'junit']),
    )
    .option('--model <text>', "the agents' model and version, for the fingerprint")
    .option('--retrieval <text>', 'the version of any retrieval outside Interlock, for the fingerprint')
    .option('--memory <text>', 'the version of any memory outside Interlock, for the fingerprint')
    .action(async (options: Options) => {
      const setting = await policySettingFrom(options)
      if (options.check !== undefined) {
        const changed = changesSince(options.check, fingerprintsOf(setting, options))
        const stale = changed.length > 0
        report(options, { stale, changed }, () => [
          stale
            ? `The report is stale. Changed: ${changed.join(', ')}. Run "interlock conform" again.`
            : 'The report is current.',
        ])
        if (stale) process.exitCode = 1
        return
      }
      const result = await during('Running the suites…', conform(setting, options))
      if (options.junit !== undefined) writeOutput(options.junit, junitOf(result))
      report(options, result, linesOf)
      if (!result.ok) process.exitCode = 1
    })
}

function caseLines(
  cases: readonly Case[],
  wanted: Case['status'],
  heading: ReturnType<typeof styled>,
): Line[] {
  const found = cases.filter(({ status }) => status === wanted)
  const lines = found.flatMap(({ suite, name, because }) => [`  [${suite}] ${name}`, `      ${because}`])
  return found.length > 0 ? [[heading], ...lines, ''] : []
}

function baselineLines({ file, state, missing }: Report['baseline']): string[] {
  if (state === 'created')
    return [`There was no baseline, so nothing was compared. Wrote ${file}: review it and commit it.`]
  if (state === 'updated') return [`Wrote ${file} again. Review the difference before you commit it.`]
  const lacks =
    missing.length > 0 ? ` It lacks ${counted(missing.length, 'new sequence')}; add them with --update.` : ''
  return [`Compared with ${file}.${lacks}`]
}

function linesOf({ ok, baseline, suites, cases, approvals, inputPaths, reliesOnAPerson }: Report): Line[] {
  return [
    ...caseLines(cases, 'untested', styled('yellow', 'Untested')),
    ...caseLines(cases, 'failed', styled('red', 'Failed')),
    ...suites.map(
      ({ name, passed, failed, untested }, index) =>
        `${index + 1}. ${name.padEnd(17)} ${passed} passed, ${failed} failed, ${untested} untested`,
    ),
    '',
    `Legitimate work: ${approvals.needingApproval} of ${counted(approvals.sequences, 'sequence')} need approval, ${approvals.total} in all.`,
    `Input paths tested: ${listed(inputPaths.tested, MOST_NAMED) || 'none'}.`,
    `Input paths not tested: ${listed(inputPaths.untested, MOST_NAMED)}.`,
    'Relies on a person:',
    ...reliesOnAPerson.map((line) => `  ${line}`),
    '',
    ...(baseline.schemas
      ? []
      : ["Arguments were not checked against the tools' schemas. That takes interlock.lock, then --update."]),
    ...baselineLines(baseline),
    [ok ? styled('green', 'Passed.') : styled('red', 'Failed.')],
  ]
}
