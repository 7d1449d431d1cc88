import type { Command } from 'commander'
import { diffLines } from 'diff'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { Catalogue, type ToolChange } from '../../catalogue/catalogue.js'
import { indented } from '../../catalogue/tool-lock.js'
import { policySettingOf, readPolicy } from '../../runtime/policy-files.js'
import { describeChange } from '../../runtime/tool-changes.js'
import { ask, deploymentOf } from '../access.js'
import { confirm } from '../confirm.js'
import { type CommonOptions, command } from '../options.js'
import { type Line, print, report, styled, warn } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'accept [tools...]',
    'Review new and changed tools, and pin them in the lock file.',
    'accept',
    'accept mail.send --yes',
  )
    .option('--yes', 'accept without asking')
    .action(async (tools: string[], options: CommonOptions & { yes?: boolean }) => {
      const deployment = await deploymentOf(options)
      const catalogue = new Catalogue(deployment, () => {})
      const failures = await catalogue.discover().finally(() => catalogue.close())
      for (const { reason } of failures) warn(reason)
      const changes = chosen(catalogue.changes, tools)
      if (changes.length === 0) return report(options, { accepted: [] }, () => ['No tool is new or changed.'])

      const { policy } = readPolicy(deployment.policyFile, {
        ...policySettingOf(deployment, catalogue),
        tools: undefined,
      })
      if (!options.json)
        print(...changes.flatMap((change) => [describeChange(change, policy), ...diffOf(change), '']))
      if (!options.yes && !(await confirm('Accept these definitions?')))
        throw new InterlockError('refused', 'Nothing was accepted.')
      catalogue.accept(changes)
      if (deployment.data.address()) await ask(options, 'server/reload', {})
      report(options, { accepted: changes.map(({ tool }) => tool) }, ({ accepted }) => [
        `Pinned in ${catalogue.lockFile}: ${accepted.join(', ')}.`,
      ])
    })
}

function chosen(changes: ToolChange[], tools: string[]): ToolChange[] {
  const changed = changes.map(({ tool }) => tool)
  const unknown = tools.find((tool) => !changed.includes(tool))
  if (unknown)
    throw new InterlockError(
      'invalid',
      `"${unknown}" is not a new or changed tool. ${suggest(unknown, changed)}`,
    )
  return changes.filter(({ tool }) => tools.length === 0 || tools.includes(tool))
}

function diffOf({ pinned, offered }: ToolChange): Line[] {
  const textOf = (definition: ToolChange['pinned']) => (definition ? `${indented(definition)}\n` : '')
  return diffLines(textOf(pinned), textOf(offered)).flatMap(({ value, added, removed }) =>
    value
      .split('\n')
      .slice(0, -1)
      .map(
        (line): Line =>
          added ? [styled('green', `+ ${line}`)] : removed ? [styled('red', `- ${line}`)] : `  ${line}`,
      ),
  )
}
