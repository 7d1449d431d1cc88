import type { Command } from 'commander'
import { parseDuration } from '../../base/duration.js'
import { dataFolderOf } from '../access.js'
import { existingKey, keyFrom } from '../key-file.js'
import { type CommonOptions, command, durationText } from '../options.js'
import { report } from '../output.js'

type SignOptions = CommonOptions & { key?: string; ttl: string }

export function define(program: Command): void {
  const plan = program
    .command('plan')
    .description('Sign a plan of steps that a task must follow.')
    .addHelpText(
      'after',
      '\nExample:\n  interlock token --agent ops --principal dev --plan "$(interlock plan sign plan.yaml)"',
    )

  command(plan, 'sign <file>', 'Print the signed plan, for "token --plan".', 'plan sign plan.yaml --ttl 30d')
    .option('--key <file>', "a launcher's private key (default: the operator's, made at first use)")
    .option('--ttl <duration>', 'how long tasks can be opened with it', durationText, '1d')
    .action(sign)
}

async function sign(file: string, options: SignOptions): Promise<void> {
  const { operatorPlanKeyFile, readPlan, signPlan } = await import('../../deployment/signed-plans.js')
  const plan = readPlan(file)
  const operatorKey = async () => {
    const data = await dataFolderOf(options)
    data.create()
    return keyFrom(operatorPlanKeyFile(data))
  }
  const key = options.key === undefined ? await operatorKey() : existingKey(options.key)
  const expiresAt = Date.now() + (parseDuration(options.ttl) ?? 0)
  const signed = await signPlan(plan, key, expiresAt)
  report(options, { plan: signed, expiresAt: new Date(expiresAt).toISOString() }, () => [signed])
}
