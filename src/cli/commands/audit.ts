import type { Command } from 'commander'
import { audit, type Property } from '../../analysis/audit/audit.js'
import { STATUSES, type Status } from '../../analysis/audit/finding.js'
import { readRegister } from '../../analysis/audit/register.js'
import { draftRegister } from '../../analysis/audit/routes.js'
import { InterlockError } from '../../base/errors.js'
import type { Deployment } from '../../deployment/deployment.js'
import { clientsOf, hooksOf } from '../audited-clients.js'
import { type CommonOptions, command, wholeNumber } from '../options.js'
import { type Line, report, styled } from '../output.js'
import { policySettingFrom } from '../policy-setting.js'
import { Progress } from '../progress.js'
import { savedAt } from '../saved-checkpoints.js'
import { keysIn, repeated } from '../verifying.js'

interface Options extends CommonOptions {
  client?: string[]
  register?: string
  draftRegister?: boolean
  sample: number
  keys?: string[]
  checkpoint?: string[]
}

const STYLES = { met: 'green', 'needs a person': 'yellow', 'not met': 'red' } as const
const MARKS: Record<Status, string> = { met: 'ok', 'needs a person': '? ', 'not met': 'NO' }

export function define(program: Command): void {
  command(
    program,
    'audit',
    'Check nine properties of this deployment. It calls no real tool, and only reads the log.',
    'audit --client .mcp.json',
    'audit --draft-register > register.yaml',
  )
    .option(
      '--client <file>',
      "a client's configuration; can be repeated (default: the usual places)",
      repeated,
    )
    .option(
      '--register <file>',
      'the covered and excluded routes (default: register.yaml beside the deployment file)',
    )
    .option('--draft-register', 'print a start for the register, and check nothing')
    .option(
      '--sample <receipts>',
      'how many receipts to replay',
      wholeNumber(Number.MAX_SAFE_INTEGER),
      10_000,
    )
    .option('--keys <file>', 'the output of "witness"; can be repeated', repeated)
    .option(
      '--checkpoint <path>',
      "a checkpoint saved earlier, or a witness's folder; can be repeated",
      repeated,
    )
    .action(async (options: Options) => {
      const setting = await policySettingFrom(options)
      const deployment = setting.deployment as Deployment
      const routes = { ...setting, deployment, clients: clientsOf(deployment, options.client) }
      if (options.draftRegister)
        return report(options, { register: draftRegister(routes) }, ({ register }) =>
          register.trimEnd().split('\n'),
        )
      const register = readRegister(options.register ?? deployment.path('register.yaml'))
      if (options.register !== undefined && !register)
        throw new InterlockError('invalid', `There is no register ${options.register}.`)
      const progress = new Progress(1)
      progress.update(0, 'Auditing')
      const result = await audit({
        ...{
          ...routes,
          register,
          hooks: await hooksOf(setting.policy, deployment),
          sampleReceipts: options.sample,
        },
        witnessKeys: keysIn(options.keys ?? []),
        saved: options.checkpoint?.flatMap(savedAt) ?? [],
        onProgress: (part, step) => progress.update(part, step),
      }).finally(() => progress.clear())
      report(options, result, linesOf)
      if (!result.ok) process.exitCode = 1
    })
}

function linesOf({ properties }: { properties: Property[] }): Line[] {
  const tally = STATUSES.map(
    (status) => `${status}: ${properties.filter((each) => each.status === status).length}`,
  )
  return [
    ...properties.flatMap(({ id, name, status, evidence }): Line[] => [
      [styled('bold', `${id} ${name}: `), styled(STYLES[status], status)],
      ...evidence.map(({ status, says }): Line => ['  ', styled(STYLES[status], MARKS[status]), ` ${says}`]),
      '',
    ]),
    `Of ${properties.length} properties, ${tally.join('; ')}.`,
  ]
}
