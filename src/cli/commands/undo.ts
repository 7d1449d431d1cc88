import type { Command } from 'commander'
import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { type AccessOptions, ask } from '../access.js'
import { command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'undo [receipt]',
    'List the calls that are flagged to be undone, or undo one.',
    'undo',
    'undo 12 --as security-lead',
  )
    .option('--as <approver>', 'the approver whose credential to use')
    .action((call: string | undefined, options: AccessOptions) =>
      call === undefined ? list(options) : undo(call, options),
    )
}

async function list(options: AccessOptions): Promise<void> {
  report(options, await ask(options, 'flags/list', {}), (flags) =>
    flags.length === 0
      ? ['Nothing is flagged.']
      : flags.map(
          ({ call, tool, args, refusal, undo }) =>
            `${call}  ${tool} ${writeJson(args)}  led to refusal ${refusal}; undo ${undo ? `with ${undo}` : 'by hand'}`,
        ),
  )
}

async function undo(call: string, options: AccessOptions): Promise<void> {
  if (options.as === undefined)
    throw new InterlockError('invalid', "--as is needed: an undo is an approver's act.")
  const answer = await ask(options, 'flags/undo', { call })
  report(options, answer, ({ failure, receipt }) => [
    failure ?? `Call ${call} is undone (receipt ${receipt}).`,
  ])
  if (answer.failure) process.exitCode = 1
}
