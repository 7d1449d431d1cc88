import type { Command } from 'commander'
import { listed } from '../../base/wording.js'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

type Options = CommonOptions & { principal: string; tenant?: string }

export function define(program: Command): void {
  command(
    program,
    'erase',
    "Erase one principal's arguments, results and messages for good. The log stays verifiable.",
    'erase --principal ana@example.com',
  )
    .requiredOption('--principal <name>', 'whose requests')
    .option('--tenant <name>', 'the tenant (default: default)')
    .action(async (options: Options) => {
      const done = await ask(options, 'evidence/erase', {
        principal: options.principal,
        tenant: options.tenant,
      })
      report(options, done, ({ principal, tenant, erased, closedHolds, unsettled }) => [
        erased > 0
          ? `Erased the evidence of ${principal}. Receipts: ${erased}. Holds closed: ${closedHolds}.`
          : `Nothing was erased for "${principal}" of tenant "${tenant}".`,
        ...(unsettled.length > 0
          ? [
              `Calls that still run, or whose outcome is unknown, keep their arguments: ${listed(unsettled.map(String), 10)}.`,
              'Erase again once they have ended, or after "interlock reconcile".',
            ]
          : []),
      ])
      if (done.unsettled.length > 0) process.exitCode = 1
    })
}
