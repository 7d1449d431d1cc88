import { existsSync } from 'node:fs'
import type { Command } from 'commander'
import { parseDuration } from '../../base/duration.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import type { Key } from '../../monitor/keyring.js'
import { dataFolderOf } from '../access.js'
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

  command(
    plan,
    'key <file>',
    "Print the public half of a launcher's key, which is made if the file is not there.",
    'plan key billing.pem',
  ).action(async (file: string, options: CommonOptions) => {
    const { x = '' } = (await keyFrom(file)).publicKey.export({ format: 'jwk' })
    report(options, { key: x }, ({ key }) => [key])
  })
}

async function sign(file: string, options: SignOptions): Promise<void> {
  const { operatorPlanKeyFile, readPlan, signPlan } = await import('../../monitor/signed-plans.js')
  const plan = readPlan(file)
  let keyFile = options.key
  if (keyFile === undefined) {
    const data = await dataFolderOf(options)
    data.create()
    keyFile = operatorPlanKeyFile(data)
  } else if (!existsSync(keyFile)) {
    throw new InterlockError('invalid', `There is no ${keyFile}. "interlock plan key" makes a key.`)
  }
  const expiresAt = Date.now() + (parseDuration(options.ttl) ?? 0)
  const signed = await signPlan(plan, await keyFrom(keyFile), expiresAt)
  report(options, { plan: signed, expiresAt: new Date(expiresAt).toISOString() }, () => [signed])
}

async function keyFrom(file: string): Promise<Key> {
  const { keyIn } = await import('../../monitor/keyring.js')
  try {
    const key = keyIn(file)
    if (key.privateKey.asymmetricKeyType !== 'ed25519') throw new Error('It is of another kind.')
    return key
  } catch (error) {
    throw new InterlockError('invalid', `Cannot use ${file} as an Ed25519 private key. ${messageOf(error)}`)
  }
}
