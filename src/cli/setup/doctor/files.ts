import { counted } from '../../../base/wording.js'
import type { Catalogue } from '../../../catalogue/catalogue.js'
import type { Deployment } from '../../../deployment/deployment.js'
import { ProblemsError } from '../../../deployment/user-files.js'
import { formatProblem, type Problem } from '../../../policy/problem.js'
import type { Policy } from '../../../policy/program/compile.js'
import { policySettingOf, readPolicy } from '../../../runtime/policy-files.js'
import { describeChange } from '../../../runtime/tool-changes.js'
import { type Probe, toolsOf } from '../probe.js'
import { type Finding, failure, fine, warning } from './finding.js'
import { isOpenToOthers } from './machine.js'
import { checkDefinitions, checkLookUps, TELL_AUTHORS } from './tools.js'

/** The line itself is left out: people paste this output into reports, and the line may hold a secret. */
export function findingOf(subject: string, { severity, help, excerpt: _, ...problem }: Problem): Finding {
  const find = severity === 'error' ? failure : warning
  return find(subject, formatProblem({ severity, ...problem }), help ?? 'Edit that line.')
}

export function checkVariables(deployment: Deployment): Finding[] {
  return deployment.upstreamNames.flatMap((name) => {
    try {
      deployment.upstream(name)
      return []
    } catch (error) {
      if (!(error instanceof ProblemsError)) throw error
      return error.problems.map((problem) => findingOf(`Upstream ${name}`, problem))
    }
  })
}

export function checkUpstreams(deployment: Deployment, { catalogue, failures, omissions }: Probe): Finding[] {
  const leftOut = [...omissions].flatMap(([name, lines]) =>
    [...new Set(lines)].map((line) => warning(`Upstream ${name}`, line, TELL_AUTHORS)),
  )
  const answers = deployment.upstreamNames.map((name) => {
    const [subject, reason] = [`Upstream ${name}`, failures.get(name)]
    const { local, url } = deployment.settings.upstreams?.[name] ?? {}
    if (local) return fine(subject, 'It is local: the agent runs these tools itself.')
    if (reason === undefined)
      return fine(subject, `It answers, with ${counted(toolsOf(catalogue, name).length, 'tool')}.`)
    const fix = url
      ? `Check its url and headers in ${deployment.file}. A server that signs you in through the browser needs a token there.`
      : `Check its command, args, cwd and env in ${deployment.file}. It gets no environment but the one written there.`
    return failure(subject, reason, fix)
  })
  return [...answers, ...leftOut, ...checkDefinitions(catalogue)]
}

export function checkSettings({ file, settings }: Deployment): Finding[] {
  const holdsValues = Object.values(settings.upstreams ?? {})
    .flatMap(({ env, headers }) => Object.values({ ...env, ...headers }))
    .some((text) => !text.includes('${'))
  return [
    holdsValues && isOpenToOthers(file)
      ? warning(
          'Deployment',
          `${file} may hold secrets, and other users can read it.`,
          'Set its mode to 600 with chmod.',
        )
      : fine('Deployment', file),
    settings.mode === 'observe'
      ? warning(
          'Mode',
          'OBSERVE MODE: rules are recorded and not enforced.',
          'Read "interlock observed". Then set "mode: enforce" and run "interlock shutdown".',
        )
      : fine('Mode', 'Rules are enforced.'),
  ]
}

export function checkPolicy(
  deployment: Deployment,
  catalogue: Catalogue,
): { policy?: Policy; findings: Finding[] } {
  const { policy, problems } = readPolicy(deployment.policyFile, policySettingOf(deployment, catalogue))
  const findings = problems.map((problem) => findingOf('Policy', problem))
  if (!policy) return { findings }

  const granted = new Set([...policy.agents.values()].flatMap(({ tools }) => [...tools]))
  const offered = [...catalogue.definitions.keys()]
  const withheld = (why: string, fix: string, tools: string[]) =>
    tools.length > 0 ? [warning('Tools', `${why}: ${tools.join(', ')}.`, fix)] : []
  findings.push(
    fine('Policy', `${deployment.policyFile} is sound.`),
    ...checkLookUps(policy, catalogue),
    ...catalogue.changes.map((change) =>
      (granted.has(change.tool) ? failure : warning)(
        'Tools',
        describeChange(change, policy),
        'Review it with "interlock accept".',
      ),
    ),
    ...withheld(
      'Withheld for want of a contract',
      'Write one under "tools" in the policy, and give the tool to an agent.',
      offered.filter((tool) => !policy.contracts.has(tool)),
    ),
    ...withheld(
      'Given to no agent',
      'List them under an agent\'s "tools" if you want them.',
      offered.filter((tool) => policy.contracts.has(tool) && !granted.has(tool)),
    ),
  )
  return { policy, findings }
}
