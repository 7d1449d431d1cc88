import { Argument, type Command } from 'commander'
import { STOP_KINDS, type StopKind } from '../../authority/stops.js'
import { type AccessOptions, ask } from '../access.js'
import { command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(program, 'unstop', 'Lift a stop.', 'unstop agent ops')
    .addArgument(new Argument('<kind>', 'what was stopped').choices(STOP_KINDS))
    .argument('<name>', 'its name')
    .option('--tenant <name>', 'only in this tenant (default: in all)')
    .option('--as <approver>', "an approver's credential (default: the operator's)")
    .action(async (kind: StopKind, name: string, options: AccessOptions & { tenant?: string }) =>
      report(
        options,
        await ask(options, 'stops/remove', { kind, name, tenant: options.tenant }),
        (lifted) => [`The ${kind} ${lifted.name} is no longer stopped.`],
      ),
    )
}
