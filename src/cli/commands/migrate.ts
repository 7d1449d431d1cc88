import type { Command } from 'commander'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'migrate',
    'Move the SQLite store to the empty PostgreSQL database that "store" names.',
    'migrate',
  ).action(async (options: CommonOptions) => {
    const { moveToPostgres } = await import('../../runtime/fleet/move.js')
    report(options, await moveToPostgres(await deploymentOf(options)), ({ receipts, kept }) => [
      `Moved ${receipts} receipts, with their evidence, history, holds, budgets and stops.`,
      `${kept} is no longer used, and erasure does not reach it. Remove it when you are satisfied.`,
    ])
  })
}
