import type { Command } from 'commander'
import { durationText } from '../options.js'
import { defineVote } from '../vote.js'

export function define(program: Command): void {
  defineVote(program, 'approve', 'Let a held call run, once.')
    .option(
      '--endorse <duration>',
      'also endorse its host, folder, repository or address for this long, such as 7d',
      durationText,
    )
    .option(
      '--share <duration>',
      'also let what was read so far go to its recipients for this long, such as 1h',
      durationText,
    )
}
