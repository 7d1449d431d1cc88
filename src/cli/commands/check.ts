import type { Command } from 'commander'
import { toolsByLoggedName } from '../../analysis/replay/tool-names.js'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { counted } from '../../base/wording.js'
import { Catalogue } from '../../catalogue/catalogue.js'
import { DeclaredTools } from '../../catalogue/declared-tools.js'
import { printClause } from '../../datalog/print.js'
import type { Deployment } from '../../deployment/deployment.js'
import { isSelfReported, reporterOf } from '../../deployment/local-upstreams.js'
import { ProblemsError } from '../../deployment/user-files.js'
import { declaresTrust } from '../../history/intake.js'
import { formatProblem, type Problem } from '../../policy/problem.js'
import type { Policy } from '../../policy/program/compile.js'
import { retentionProblems } from '../../runtime/erasure/retention.js'
import { policySettingOf, readPolicy } from '../../runtime/policy-files.js'
import { describeChange } from '../../runtime/tool-changes.js'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { type Line, report, styled } from '../output.js'

interface Options extends CommonOptions {
  policy?: string
  explain?: boolean
}

interface Findings {
  policy?: Policy
  problems: readonly Problem[]
  /** Tools that are withheld until a person accepts them. */
  withheld: string[]
  notes: string[]
}

export function define(program: Command): void {
  command(
    program,
    'check',
    "Find every mistake in the deployment and the policy, against the tools' schemas.",
    'check',
    'check --policy policy.yaml --explain',
  )
    .option('--policy <file>', 'check this policy alone, with no deployment')
    .option('--explain', 'print the Datalog that each rule compiles to')
    .action(async (options: Options) => {
      const { policy, problems, withheld, notes } = await findings(options)
      const ok = policy !== undefined && withheld.length === 0
      const observed = policy?.rules.filter(({ observe }) => observe).map(({ name }) => name) ?? []
      const datalog = options.explain
        ? policy?.rules.map(({ name, says, clauses }) => ({ name, says, clauses: clauses.map(printClause) }))
        : undefined
      report(options, { ok, policy: policy?.version, problems, withheld, observed, notes, datalog }, () => [
        ...(datalog ?? []).flatMap(({ name, says, clauses }): Line[] => [
          [styled('dim', `% ${name}: ${says}`)],
          ...clauses.flatMap((clause) => clause.split('\n')),
          '',
        ]),
        ...problems.flatMap((problem) => [...formatProblem(problem).split('\n'), '']),
        ...notes,
        ...observed.map((name) => `The rule ${name} is only observed: it is recorded, and not enforced.`),
        ...withheld,
        summaryOf(policy, problems),
        ...(withheld.length > 0
          ? [`But the lock file differs for ${counted(withheld.length, 'tool')}. Run "interlock accept".`]
          : []),
      ])
      if (!ok) process.exitCode = 1
    })
}

function summaryOf(policy: Policy | undefined, problems: readonly Problem[]): string {
  const errors = problems.filter(({ severity }) => severity === 'error').length
  if (!policy) return `${counted(errors, 'mistake')} found.`
  const rules = new Set(policy.rules.map(({ name }) => name)).size
  return `Policy ${policy.version} is sound: ${counted(policy.contracts.size, 'tool')}, ${counted(policy.agents.size, 'agent')}, ${counted(rules, 'rule')}.`
}

async function findings(options: Options): Promise<Findings> {
  if (options.policy !== undefined) return { ...readPolicy(options.policy), withheld: [], notes: [] }
  try {
    return await withDeployment(options)
  } catch (error) {
    if (error instanceof ProblemsError) return { problems: error.problems, withheld: [], notes: [] }
    throw error
  }
}

/** What the contracts of an application's own functions promise in vain, and what waits for one. */
function localNotes(deployment: Deployment, { contracts, labels }: Policy): string[] {
  const trusting = [...contracts.values()]
    .filter(({ tool }) => isSelfReported(deployment, tool, 'agent'))
    .filter((contract) => [contract, ...contract.cases].some(({ terms }) => declaresTrust(terms)))
    .map(({ tool }) => tool)
  const when =
    reporterOf(deployment) === 'agent'
      ? 'vouch for nothing, whatever "returns" trusts, since they are the agent\'s own word. They do on the model route, under an application key'
      : "vouch only under an application key. Under an agent's token they are its own word"
  const declared = new DeclaredTools(deployment.data).list().map(({ definition }) => definition.name)
  const waiting = declared.filter((name) => !toolsByLoggedName(contracts.keys()).has(name))
  const withheld = Object.values(deployment.settings.models ?? {}).flatMap(({ withhold }) => withhold)
  const unknown = withheld.find((label) => !labels.has(label))
  if (unknown !== undefined)
    throw new InterlockError(
      'refused',
      `"withhold" names "${unknown}", which is no label. ${suggest(unknown, labels.keys())}`,
    )
  return [
    ...(trusting.length > 0 ? [`The results of ${trusting.join(', ')} ${when}.`] : []),
    ...(waiting.length > 0
      ? [`Declared by an application, with no contract: ${waiting.join(', ')}. Run "interlock accept".`]
      : []),
  ]
}

async function withDeployment(options: Options): Promise<Findings> {
  const deployment = await deploymentOf(options)
  const catalogue = new Catalogue(deployment, () => {})
  try {
    const failures = await catalogue.discover()
    const { policy, problems } = readPolicy(deployment.policyFile, policySettingOf(deployment, catalogue))
    const tooShort = policy ? retentionProblems(deployment, policy) : []
    const uncovered = [...catalogue.definitions.keys()].filter(
      (tool) => policy && !policy.contracts.has(tool),
    )
    const against = catalogue.pinned ? 'checked against the lock file' : 'not checked'
    return {
      policy: tooShort.length > 0 ? undefined : policy,
      problems: [...problems, ...tooShort],
      withheld: policy ? catalogue.changes.map((change) => describeChange(change, policy)) : [],
      notes: [
        ...failures.map(({ reason }) => `${reason} Its arguments are ${against}.`),
        ...(failures.length > 0 ? ['"interlock doctor" shows what an upstream said as it failed.'] : []),
        ...(uncovered.length > 0 ? [`No contract, so not offered to agents: ${uncovered.join(', ')}.`] : []),
        ...(policy ? localNotes(deployment, policy) : []),
        ...(deployment.settings.mode === 'observe'
          ? ['OBSERVE MODE: rules are recorded and not enforced.']
          : []),
      ],
    }
  } finally {
    await catalogue.close()
  }
}
