import { existsSync } from 'node:fs'
import type { Command } from 'commander'
import type { ObservedSummary } from '../../analysis/observed/observed.js'
import { parseDuration } from '../../base/duration.js'
import { type AccessOptions, ask, dataFolderOf } from '../access.js'
import { command, durationText } from '../options.js'
import { type Line, report, styled, VERDICT_STYLES } from '../output.js'
import { during, Progress } from '../progress.js'

export function define(program: Command): void {
  command(
    program,
    'observed',
    'Sum up what observe mode would have held or denied, and which endorsements would remove most of it.',
    'observed --since 7d',
  )
    .option('--since <duration>', 'only this much of the recent past', durationText)
    .option('--as <approver>', "only this approver's tenant")
    .action(async (options: AccessOptions & { since?: string }) => {
      const sinceTime =
        options.since === undefined ? undefined : Date.now() - (parseDuration(options.since) ?? 0)
      report(options, await summaryFor(options, sinceTime), linesOf)
    })
}

/** The operator can read a SQLite store beside its server, which is then spared the work. */
async function summaryFor(options: AccessOptions, sinceTime?: number): Promise<ObservedSummary> {
  const data = await dataFolderOf(options)
  if (options.as !== undefined || !data.address() || !existsSync(data.storeFile))
    return during('Summing up…', ask(options, 'endorsements/observed', { sinceTime }))
  const { mode } = await ask(options, 'server/in-force', {})
  const { summariseFromFile } = await import('../../analysis/observed/outside.js')
  const progress = new Progress(1)
  const onProgress = (part: number) => progress.update(part, 'Summing up')
  return summariseFromFile(data, mode === 'observe', { sinceTime }, onProgress).finally(() =>
    progress.clear(),
  )
}

function linesOf({
  mode,
  calls,
  wouldHold,
  wouldDeny,
  rules,
  alreadyFree,
  endorsements,
}: ObservedSummary): Line[] {
  const heading = [
    mode === 'observe'
      ? 'OBSERVE MODE: rules are recorded and not enforced.'
      : 'Rules are enforced now. Only what was merely observed is counted.',
    `Of ${calls} calls, ${wouldHold} would have been held and ${wouldDeny} denied.`,
  ]
  if (rules.length === 0) return heading
  const count = (calls: number) => `${String(calls).padStart(6)}  `
  const freed = endorsements.reduce((sum, step) => sum + step.calls, 0)
  const rest = wouldHold + wouldDeny - alreadyFree - freed
  const ruleWidth = Math.max(...rules.map(({ rule }) => rule.length))
  return [
    ...heading,
    '',
    ...rules.map(
      ({ rule, tool, verdict, calls }): Line => [
        count(calls),
        styled(VERDICT_STYLES[verdict], verdict),
        `  ${rule.padEnd(ruleWidth)}  ${tool}`,
      ],
    ),
    '',
    ...(alreadyFree > 0
      ? [`${alreadyFree} would go through under the policy and endorsements now in force.`]
      : []),
    ...(freed > 0
      ? [
          `Endorsing these, in this order, would remove ${freed}:`,
          ...endorsements.map(({ places, calls }) => `${count(calls)}${places.join(' and ')}`),
          'Agents chose these places, so an attacker may have too. For each that you know and trust, add it to',
          'organisation.endorsed in the policy, or run "interlock endorse --place PLACE --for 7d".',
        ]
      : []),
    ...(rest > 0 ? [`${rest} would remain.`] : []),
  ]
}
