import type { Command } from 'commander'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

type Options = CommonOptions & { principal: string; tenant?: string }

export function define(program: Command): void {
  command(
    program,
    'sign-in <upstream>',
    'Print a one-time link with which a principal signs in to an upstream.',
    'sign-in crm --principal dev@example.com',
  )
    .requiredOption('--principal <name>', 'whose calls will use the account')
    .option('--tenant <name>', 'the tenant (default: default)')
    .action(async (upstream: string, options: Options) => {
      const { principal, tenant } = options
      report(options, await ask(options, 'upstreams/sign-in', { upstream, principal, tenant }), ({ url }) => [
        url,
      ])
    })
}
