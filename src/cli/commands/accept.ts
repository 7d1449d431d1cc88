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
import { DeclaredReview } from '../setup/declared.js'

export function define(program: Command): void {
  command(
    program,
    'accept [tools...]',
    "Review new and changed tools: pin an upstream's, and draft contracts for an application's.",
    'accept',
    'accept mail.send --yes',
  )
    .option('--yes', 'accept without asking')
    .action(async (tools: string[], options: CommonOptions & { yes?: boolean }) => {
      const deployment = await deploymentOf(options)
      const catalogue = new Catalogue(deployment, () => {})
      const failures = await catalogue.discover().finally(() => catalogue.close())
      for (const { reason } of failures) warn(reason)
      const review = new DeclaredReview(deployment, catalogue)
      checkNamed([...catalogue.changes, ...review.waiting], tools)
      const isChosen = ({ tool }: { tool: string }) => tools.length === 0 || tools.includes(tool)
      const [changes, declared] = [catalogue.changes.filter(isChosen), review.waiting.filter(isChosen)]
      const drafted = declared.length > 0 ? review.draft(declared) : undefined
      if (changes.length === 0 && !drafted)
        return report(options, { accepted: [] }, () => ['No tool is new or changed.'])

      const { policy } = readPolicy(deployment.policyFile, {
        ...policySettingOf(deployment, catalogue),
        tools: undefined,
      })
      if (!options.json)
        print(
          ...changes.flatMap((change) => [describeChange(change, policy), ...diffOf(change), '']),
          ...(drafted?.lines ?? []),
        )
      if (!options.yes && !(await confirm('Accept these definitions?')))
        throw new InterlockError('refused', 'Nothing was accepted.')
      drafted?.accept()
      if (changes.length > 0) catalogue.accept(changes)
      if (deployment.data.address()) await ask(options, 'server/reload', {})
      const [pinned, added] = [
        changes.map(({ tool }) => tool),
        [...new Set(declared.map(({ tool }) => tool))],
      ]
      report(options, { accepted: [...pinned, ...added] }, () => [
        ...(pinned.length > 0 ? [`Pinned in ${catalogue.lockFile}: ${pinned.join(', ')}.`] : []),
        ...(added.length > 0 ? [`Added to ${deployment.policyFile}: ${added.join(', ')}.`] : []),
      ])
    })
}

function checkNamed(changes: { tool: string }[], tools: string[]): void {
  const changed = changes.map(({ tool }) => tool)
  const unknown = tools.find((tool) => !changed.includes(tool))
  if (unknown)
    throw new InterlockError(
      'invalid',
      `"${unknown}" is not a new or changed tool. ${suggest(unknown, changed)}`,
    )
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
