import type { Command } from 'commander'
import { type Lesson, learn } from '../../analysis/learn/learn.js'
import { parseDuration } from '../../base/duration.js'
import type { Deployment } from '../../deployment/deployment.js'
import { type CommonOptions, command, durationText } from '../options.js'
import { type Line, report, styled } from '../output.js'
import { policySettingFrom } from '../policy-setting.js'
import { during } from '../progress.js'

interface Options extends CommonOptions {
  agent: string
  since?: string
  write?: boolean
}

const DIFF_STYLES: Record<string, 'green' | 'red'> = { '+': 'green', '-': 'red' }

export function define(program: Command): void {
  command(
    program,
    'learn',
    "Draft a tool list and limits from an agent's permitted calls, as a diff of the policy.",
    'learn --agent ops --since 30d',
    'learn --agent ops --since 30d --write',
  )
    .requiredOption('--agent <name>', 'the agent to learn from')
    .option('--since <duration>', 'only this much of the recent past', durationText)
    .option('--write', 'apply the draft')
    .action(async (options: Options) => {
      const setting = await policySettingFrom(options)
      const sinceTime =
        options.since === undefined ? undefined : Date.now() - (parseDuration(options.since) ?? 0)
      const deployment = setting.deployment as Deployment
      report(
        options,
        await during('Reading the log…', learn({ ...setting, deployment }, { ...options, sinceTime })),
        linesOf,
      )
    })
}

function linesOf({ agent, calls, notes, warnings, diff, written }: Lesson): Line[] {
  const heading: Line[] = [
    `Learned from ${calls} permitted calls of ${agent}.`,
    ...notes.map((note) => `  ${note}`),
    ...warnings.map((warning): Line => [styled('yellow', 'Warning:'), ` ${warning}`]),
    '',
  ]
  if (diff === '') return [...heading, 'The policy is already as tight as this history allows.']
  return [
    ...heading,
    ...diff.split(/\r?\n/).map((line): Line => {
      const style = DIFF_STYLES[line.charAt(0)]
      return style ? [styled(style, line)] : line
    }),
    written
      ? 'Written. Run "interlock reload" to put it in force.'
      : 'Nothing was changed. Add --write to apply it.',
  ]
}
