import type { Command } from 'commander'
import { type Coverage, runPolicyTests, type TestReport } from '../../analysis/policy-tests/run.js'
import { loadPolicy } from '../../monitor/policy-files.js'
import { lockFileBeside, readLock } from '../../monitor/tool-lock.js'
import { formatProblem } from '../../policy/problem.js'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { type Line, report, styled } from '../output.js'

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
      const deployment = options.policy === undefined ? await deploymentOf(options) : undefined
      const file = deployment?.policyFile ?? (options.policy as string)
      const pinned = readLock(lockFileBeside(file))
      const policy = loadPolicy(file, { tools: pinned, upstreams: deployment?.upstreamNames })
      const result = await runPolicyTests(
        { policy, pinned, deployment },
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
