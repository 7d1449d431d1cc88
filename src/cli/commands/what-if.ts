import { resolve } from 'node:path'
import type { Command } from 'commander'
import type { Change } from '../../analysis/what-if.js'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { type Line, report, styled, VERDICT_STYLES } from '../output.js'
import { Progress } from '../progress.js'
import { moment, stampOf } from '../receipt-lines.js'

export function define(program: Command): void {
  command(
    program,
    'what-if',
    'List the recorded decisions that another policy would change.',
    'what-if --policy stricter.yaml --since 30d',
  )
    .requiredOption('--policy <file>', 'the candidate policy')
    .option('--since <time>', 'list only decisions from then on: how long ago (12h), or a time', moment)
    .action(async (options: CommonOptions & { policy: string; since?: number }) => {
      const { whatIf } = await import('../../analysis/what-if.js')
      const { loadPolicy } = await import('../../runtime/policy-files.js')
      const { withReader } = await import('../../records/reader.js')
      const candidate = loadPolicy(resolve(options.policy))
      const changes: Change[] = []
      const counts = await withReader(await dataFolderOf(options), async (reader) => {
        const progress = new Progress(Math.max(0, ...(await reader.positions()).map(({ seq }) => seq)))
        return whatIf(reader, candidate, {
          sinceTime: options.since,
          onChange: (change) => changes.length < MAX_LISTED && changes.push(change),
          onProgress: (seq) => progress.update(seq, 'Replaying'),
        }).finally(() => progress.clear())
      })
      report(options, { policy: candidate.version, ...counts, changes }, ({ changed, compared, skipped }) => [
        ...changes.map(lineOf),
        `${changed} of ${compared} decisions would change.`,
        ...(changed > changes.length
          ? [`The first ${MAX_LISTED} are listed. Use --since for later ones.`]
          : []),
        ...(skipped > 0
          ? [`${skipped} more were answered before they were judged, or have been erased.`]
          : []),
      ])
    })
}

const MAX_LISTED = 10_000

function lineOf({ receipt, time, agent, tool, was, wouldBe }: Change): Line {
  return [
    stampOf(receipt, time),
    styled(VERDICT_STYLES[was.verdict], was.verdict),
    ' → ',
    styled(VERDICT_STYLES[wouldBe.verdict], wouldBe.verdict),
    `  ${agent}  ${tool}  ${wouldBe.rule ?? was.rule}`,
  ]
}
