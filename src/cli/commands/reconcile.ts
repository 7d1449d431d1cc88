import { type Command, Option } from 'commander'
import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { type AccessOptions, ask } from '../access.js'
import { command } from '../options.js'
import { report } from '../output.js'

interface Options extends AccessOptions {
  happened?: true
  notHappened?: true
  again?: true
  reason?: string
}

export function define(program: Command): void {
  command(
    program,
    'reconcile [receipt]',
    'List the effects whose outcome is unknown, or settle one.',
    'reconcile',
    'reconcile 42 --happened',
  )
    .option('--happened', 'it took effect, so a retry is told so and does not run')
    .addOption(new Option('--not-happened', 'it did not, so a retry may run').conflicts('happened'))
    .addOption(
      new Option('--again', 'it took effect, and is meant to be made once more').conflicts('notHappened'),
    )
    .option('--reason <text>', 'how you know, for the record')
    .option('--as <approver>', "an approver's credential (default: the operator's)")
    .action((call: string | undefined, options: Options) =>
      call === undefined ? list(options) : settle(call, options),
    )
}

async function list(options: Options): Promise<void> {
  report(options, await ask(options, 'outcomes/unknown', {}), (calls) =>
    calls.length === 0
      ? ['No outcome is unknown.']
      : calls.map(
          ({ call, time, agent, tool, args }) => `${call}  ${time}  ${agent}  ${tool} ${writeJson(args)}`,
        ),
  )
}

async function settle(call: string, options: Options): Promise<void> {
  const { again, happened = again ?? false, notHappened, reason } = options
  if (!happened && !notHappened)
    throw new InterlockError('invalid', 'Say which: --happened or --not-happened.')
  report(options, await ask(options, 'outcomes/reconcile', { call, happened, again, reason }), ({ tool }) => [
    `Call ${call} to ${tool} ${happened ? 'took effect' : 'did not take effect'}${happened && !again ? '' : ', and may be tried again'}.`,
  ])
}
