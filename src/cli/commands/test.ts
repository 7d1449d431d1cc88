import type { Command } from 'commander'
import { type Coverage, runPolicyTests, type TestReport } from '../../analysis/policy-tests/run.js'
import { formatProblem } from '../../policy/problem.js'
import { type CommonOptions, command } from '../options.js'
import { type Line, report, styled } from '../output.js'
import { policySettingFrom } from '../policy-setting.js'

interface Options extends CommonOptions {
  policy?: string
}

export function define(program: Command): void {
  command(
    program,
    'test [files...]',
    "Run the policy's tests through the real monitor, with stand-ins for the tools.",
    'test',
    'test payments.test.yaml --policy policy.yaml',
  )
    .option('--policy <file>', 'test this policy alone, with no deployment')
    .action(async (files: string[], options: Options) => {
      const result = await runPolicyTests(
        await policySettingFrom(options),
        files.length > 0 ? files : undefined,
      )
      report(options, result, linesOf)
      if (!result.ok) process.exitCode = 1
    })
}

function linesOf({ tests, rules, templates }: TestReport): Line[] {
  if (tests.length === 0) return ['No test ran. Write some in a file named *.test.yaml beside the policy.']
  const failed = tests.filter(({ failure }) => failure).length
  return [
    ...tests.flatMap(({ file, name, failure }, index): Line[] => [
      ...(file === tests[index - 1]?.file ? [] : [file]),
      ['  ', failure ? styled('red', 'FAIL') : styled('green', 'ok  '), ` ${name}`],
      ...(failure ? formatProblem(failure).split('\n') : []).map((line) => `       ${line}`),
    ]),
    '',
    ...coverageLines('Rules', rules),
    ...coverageLines('Templates', templates),
    `${tests.length - failed} passed, ${failed} failed.`,
  ]
}

function coverageLines(kind: string, { covered, uncovered }: Coverage): string[] {
  const total = covered.length + uncovered.length
  const rest = uncovered.length > 0 ? ` Not tested: ${uncovered.join(', ')}.` : ''
  return total > 0 ? [`${kind} tested: ${covered.length} of ${total}.${rest}`] : []
}
