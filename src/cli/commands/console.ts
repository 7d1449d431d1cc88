import type { Command } from 'commander'
import { type AccessOptions, ask, deploymentOf } from '../access.js'
import { AS_OPTION, asApprover } from '../approver.js'
import { localServer } from '../local-server.js'
import { command } from '../options.js'
import { report } from '../output.js'
import { KEY_OPTION, vouchingFragment } from '../signing.js'

export function define(program: Command): void {
  command(
    program,
    'console [hold]',
    'Print a one-time link that signs an approver in to the console.',
    'console --as security-lead',
  )
    .option(...AS_OPTION)
    .option(...KEY_OPTION)
    .action(async (hold: string | undefined, given: AccessOptions & { key?: string }) => {
      const options = await asApprover(given)
      const { data, settings } = await deploymentOf(options)
      const server = await localServer(data, options.config)
      const { path, expiresAt } = await ask(options, 'console/link', { hold })
      const link = {
        url: new URL(path + (await vouchingFragment(options, expiresAt)), settings.url ?? server.url).href,
        expiresAt: new Date(expiresAt).toISOString(),
      }
      report(options, link, ({ url }) => [
        `This link signs in ${options.as}, once, within five minutes:`,
        url,
      ])
    })
}
