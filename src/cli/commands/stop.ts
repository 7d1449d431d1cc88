import { Argument, type Command } from 'commander'
import { STOP_KINDS, type Stop, type StopKind } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import { type AccessOptions, ask } from '../access.js'
import { command, durationText } from '../options.js'
import { report } from '../output.js'

interface Options extends AccessOptions {
  reason?: string
  for?: string
  tenant?: string
}

export function define(program: Command): void {
  command(
    program,
    'stop',
    "Stop something without the agent's help, or list the stops.",
    'stop agent ops --reason "Odd mail" --for 2h',
    'stop effect pay',
  )
    .addArgument(new Argument('[kind]', 'what to stop').choices(STOP_KINDS))
    .argument('[name]', 'its name; for a token, the token or its task')
    .option('--reason <text>', 'why; the agent is told')
    .option('--for <duration>', 'lift it after this long', durationText)
    .option('--tenant <name>', 'only in this tenant (default: in all)')
    .option('--as <approver>', "an approver's credential (default: the operator's)")
    .action(async (kind: StopKind | undefined, name: string | undefined, options: Options) => {
      if (kind === undefined) {
        return report(options, await ask(options, 'stops/list', {}), (stops) =>
          stops.length > 0 ? stops.map(lineOf) : ['Nothing is stopped.'],
        )
      }
      if (name === undefined) throw new InterlockError('invalid', `Name the ${kind} to stop.`)
      const { reason, tenant } = options
      report(
        options,
        await ask(options, 'stops/add', { kind, name, reason, tenant, for: options.for }),
        (stop) => [
          lineOf(stop),
          ...(stop.unconfirmed ?? []).map(
            ({ id, place, lastSeen }) =>
              `Not confirmed by ${id} (${place}), last seen ${new Date(lastSeen).toISOString()}. Calls that it already runs may go on.`,
          ),
        ],
      )
    })
}

function lineOf({ kind, name, tenant, reason, by, expiresAt }: Stop): string {
  const until = expiresAt === undefined ? '' : ` until ${new Date(expiresAt).toISOString()}`
  return `Stopped ${kind} ${name}${tenant ? ` in tenant ${tenant}` : ''}${until}, by ${by}: ${reason}`
}
