import { writeFileSync } from 'node:fs'
import type { Command } from 'commander'
import { createTwoFilesPatch } from 'diff'
import { passesItsTests } from '../../analysis/policy-tests/vet.js'
import { InterlockError } from '../../base/errors.js'
import { Catalogue } from '../../catalogue/catalogue.js'
import { readUserFile } from '../../deployment/user-files.js'
import type { PolicySources } from '../../policy/policy.js'
import { BUNDLE_FORMAT, type Bundle, readBundle, signBundle } from '../../runtime/bundles/bundle.js'
import { loadPolicy, policySettingOf } from '../../runtime/policy-files.js'
import { ask, deploymentOf } from '../access.js'
import { existingKey } from '../key-file.js'
import { type CommonOptions, command, wholeNumber } from '../options.js'
import { report } from '../output.js'

type Signing = CommonOptions & { key: string; out?: string; number?: number }

export function define(program: Command): void {
  const bundle = program
    .command('bundle')
    .description('Roll a policy out as signed bundles, and carry bundles and stops between sites.')
    .addHelpText('after', '\nExample:\n  interlock bundle publish --key release.pem')
  const signing = (usage: string, description: string, example: string) =>
    command(bundle, usage, description, `bundle ${example} --key release.pem`).requiredOption(
      '--key <file>',
      "the publisher's private key",
    )
  const toFile = '--out <file>'

  signing('publish', 'Test and sign the policy file, and put it in force on every node.', 'publish')
    .option(toFile, 'write the bundle here instead, to carry to another site')
    .option(
      '--number <version>',
      'its version (default: the next one here)',
      wholeNumber(Number.MAX_SAFE_INTEGER),
    )
    .action(async (options: Signing) => signPolicy(options, await sourcesOnDisk(options, true)))
  signing('rollback <version>', 'Publish an earlier bundle again, as a new version.', 'rollback 3').action(
    async (version: string, options: Signing) => signPolicy(options, await sourcesOf(version, options)),
  )
  signing('stops', 'Sign the stops in force here, to carry to another site.', 'stops --out stops.bundle')
    .requiredOption(toFile, 'where to write them')
    .action(async (options: Signing) => {
      const stops = (await ask(options, 'stops/list', {})).map(({ by, receipt, ...stop }) => stop)
      await deliver({ format: BUNDLE_FORMAT, kind: 'stops', version: Date.now(), stops }, options)
    })
  command(
    bundle,
    'import <file>',
    'Take in a signed policy or list of stops.',
    'bundle import policy.bundle',
  ).action((file: string, options: CommonOptions) => publish(textOf(file), options))
  command(bundle, 'list', 'List the published bundles.', 'bundle list').action(
    async (options: CommonOptions) =>
      report(options, await ask(options, 'bundles/list', {}), (all) =>
        all.length === 0
          ? ['No bundle has been published, so the policy file is in force.']
          : all.map(
              ({ version, time, publisher, policy }) =>
                `${version}  ${new Date(time).toISOString()}  ${publisher}  policy ${policy}`,
            ),
      ),
  )
  command(
    bundle,
    'diff <from> [to]',
    'Compare two versions or bundle files, or one with the policy file.',
    'bundle diff 3 4',
  ).action(diff)
}

function textOf(file: string): string {
  const text = readUserFile(file)
  if (text === undefined) throw new InterlockError('invalid', `There is no ${file}.`)
  return text.trim()
}

async function sourcesOnDisk(options: CommonOptions, mustPassTests = false): Promise<PolicySources> {
  const deployment = await deploymentOf(options)
  const catalogue = new Catalogue(deployment, () => {})
  const policy = loadPolicy(deployment.policyFile, policySettingOf(deployment, catalogue))
  if (mustPassTests) await passesItsTests(policy, deployment, catalogue)
  return policy.sources
}

async function sourcesOf(named: string, options: CommonOptions): Promise<PolicySources> {
  const signed = /^\d+$/.test(named)
    ? (await ask(options, 'bundles/get', { version: Number(named) })).signed
    : textOf(named)
  const bundle = readBundle(signed)
  if (bundle.kind !== 'policy') throw new InterlockError('invalid', `${named} is a list of stops.`)
  return bundle.sources
}

async function signPolicy(options: Signing, sources: PolicySources): Promise<void> {
  const version = options.number ?? ((await ask(options, 'bundles/list', {})).at(-1)?.version ?? 0) + 1
  await deliver({ format: BUNDLE_FORMAT, kind: 'policy', version, sources }, options)
}

async function deliver(bundle: Bundle, options: Signing): Promise<void> {
  const signed = await signBundle(bundle, existingKey(options.key).privateKey)
  if (options.out === undefined) return publish(signed, options)
  writeFileSync(options.out, `${signed}\n`)
  report(options, { file: options.out, version: bundle.version }, ({ file }) => [
    `Wrote ${file}. Take it in with "interlock bundle import".`,
  ])
}

async function publish(signed: string, options: CommonOptions): Promise<void> {
  report(options, await ask(options, 'bundles/publish', { signed }), ({ kind, version, policy }) => [
    kind === 'policy' ? `Bundle ${version} is in force: policy ${policy}.` : 'The stops are in force.',
  ])
}

async function diff(from: string, to: string | undefined, options: CommonOptions): Promise<void> {
  // The main file goes by the path that it was named with, which may differ from one publisher to the next.
  const filesIn = ({ main, files }: PolicySources) =>
    new Map(Object.entries(files).map(([name, text]) => [name === main ? 'policy' : name, text]))
  const before = filesIn(await sourcesOf(from, options))
  const after = filesIn(await (to === undefined ? sourcesOnDisk(options) : sourcesOf(to, options)))
  const patches = [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .map((name) =>
      createTwoFilesPatch(name, name, before.get(name) ?? '', after.get(name) ?? '', from, to ?? 'on disk', {
        stripTrailingCr: true,
      }),
    )
  report(options, { patches }, () =>
    patches.length > 0 ? patches.join('').trimEnd().split('\n') : ['They are the same.'],
  )
}
