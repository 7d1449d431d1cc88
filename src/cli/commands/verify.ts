import { type Command, Option } from 'commander'
import type { Receipt } from '../../receipts/receipt.js'
import { Keys } from '../../verify/keys.js'
import type { Replayed } from '../../verify/replay/replay.js'
import { ASSURANCES, type Assurance, type Verified, verifyExport } from '../../verify/verify.js'
import { type CommonOptions, command } from '../options.js'
import { type Line, report, styled } from '../output.js'
import { lineOf } from '../receipt-lines.js'
import { savedAt } from '../saved-checkpoints.js'
import { checking, keysIn, repeated } from '../verifying.js'

interface Options extends CommonOptions {
  keys: string[]
  checkpoint?: string[]
  require?: Assurance
  replay?: boolean
}

const MEANINGS: Record<Assurance, string> = {
  signed: 'The decider signed it. Nothing shows that its end was not cut off.',
  checkpointed: 'The recorder signed for all of it. Only a witness can show that it was not rewritten.',
  witnessed: 'A witness saw all of it, and it goes on from all that the witness saw before.',
}

export function define(program: Command): void {
  command(
    program,
    'verify <folder>',
    'Check an export against public keys. It needs no server, store or secret.',
    'verify audit --keys keys.txt --replay',
  )
    .requiredOption('--keys <file>', 'the output of "keys" or "witness"; can be repeated', repeated)
    .option(
      '--checkpoint <path>',
      "a checkpoint saved earlier, or a witness's folder; can be repeated",
      repeated,
    )
    .addOption(
      new Option(
        '--require <assurance>',
        'fail below this (default: checkpointed, if the keys name a recorder)',
      ).choices(ASSURANCES),
    )
    .option('--replay', 'also decide every call again')
    .action(async (folder: string, options: Options) => {
      const keys = new Keys(keysIn(options.keys))
      const result = await checking(options, async (progress) => {
        const saved = options.checkpoint?.flatMap(savedAt)
        const onProgress = (part: number) =>
          progress.update(part, options.replay ? 'Verifying and replaying' : 'Verifying')
        const verify = options.replay
          ? (await import('../../verify/replay/replay.js')).replayExport
          : verifyExport
        const { checkpoints: _, ...verified } = verify({
          folder,
          keys,
          saved,
          require: options.require,
          onProgress,
        })
        return verified
      })
      if (result) report(options, { ok: true, ...result }, linesOf)
    })
}

function linesOf(result: Omit<Verified, 'checkpoints'> & { replay?: Replayed }): Line[] {
  const { assurance, receipts, proved, witnessed, witnesses, erased, votes, replay } = result
  const what = result.whole ? '' : proved ? `receipt ${proved.seq} is in a log of ` : 'the checkpoints of '
  return [
    [styled('green', 'Verified'), `: ${what}${receipts} receipts.`],
    proved && lineOf(proved as Receipt),
    `Assurance: ${assurance}. ${MEANINGS[assurance]}`,
    witnessed > 0 && `${witnesses.join(', ')} cosigned ${witnessed} receipts.`,
    votes &&
      votes.signed + votes.enrolled + votes.unsigned > 0 &&
      `Votes: ${votes.signed} signed, ${votes.enrolled} by a browser's key on the server's word, ${votes.unsigned} unsigned.`,
    erased > 0 && `The evidence of ${erased} receipts was erased, as the log records.`,
    replay &&
      `Decisions: ${replay.replayed} replayed, ${replay.attested} attested, ${replay.notReplayable} not replayable.`,
  ].flatMap((line) => (line ? [line] : []))
}
