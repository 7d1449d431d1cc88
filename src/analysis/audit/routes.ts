import { counted, listed } from '../../base/wording.js'
import { upstreamOf } from '../../contracts/resources.js'
import { isEdgeTool } from '../../policy/edge.js'
import type { Subject } from './audit.js'
import { type Finding, met, needsPerson, notMet } from './finding.js'
import { registerText } from './register.js'

/** One client configuration, by the ways in which its servers are reached. */
export interface Client {
  file: string
  /** Why it could not be read. */
  fault?: string
  /** Servers that the client reaches by itself. */
  direct: string[]
  /** Entries that lead to Interlock. */
  mediated: string[]
  /** Whether it starts `interlock connect`, which reads the data folder. */
  startsBridge: boolean
}

/** The coding clients whose hook asks this deployment. */
export interface Hooks {
  clients: string[]
  /** Why their commands are not contained. */
  obstacle?: string
}

/** Whether hooks are installed, and every command that they see starts in a sandbox. */
export const isContained = ({ hooks }: Pick<Subject, 'hooks'>) =>
  Boolean(hooks?.clients.length && !hooks.obstacle)

type Routes = Pick<Subject, 'policy' | 'hooks' | 'pinned' | 'deployment' | 'clients' | 'register'>

const MOST_NAMED = 10
const some = (names: readonly string[]) => listed(names, MOST_NAMED)
const ifAny = (names: readonly string[], finding: (named: string) => Finding) =>
  names.length > 0 ? [finding(some(names))] : []

const isLocal = ({ deployment }: Routes, upstream: string) => deployment.settings.upstreams?.[upstream]?.local
const heldTools = ({ policy }: Routes) => [
  ...new Set([...policy.agents.values()].flatMap(({ tools }) => tools.filter((tool) => !isEdgeTool(tool)))),
]
const routesAround = ({ clients, deployment }: Routes) => [
  ...new Set([...clients.flatMap(({ direct }) => direct), ...deployment.settings.sandbox.hosts]),
]

export const draftRegister = (routes: Routes) => registerText(heldTools(routes).sort(), routesAround(routes))

function checkCommands({ hooks }: Routes): Finding[] {
  if (!hooks?.clients.length) return []
  const commands = `The shell commands of ${listed(hooks.clients)}`
  if (hooks.obstacle)
    return [notMet(`${commands} are not contained, so the code that they run acts unseen. ${hooks.obstacle}`)]
  return [
    met(`${commands} start in a sandbox, and what crosses its edge is a call.`),
    process.platform === 'darwin'
      ? notMet(
          "On macOS, a contained command reaches this machine's loopback services and the keychain unseen.",
        )
      : needsPerson(
          'A program that was permitted to run outside the sandbox acts unseen from then on. Review those calls.',
        ),
  ]
}

/** P1 */
export function checkMediation(routes: Routes): Finding[] {
  const { clients, deployment, register } = routes
  const findings = clients.flatMap(({ file, fault, direct, mediated }) => {
    if (fault) return needsPerson(`${file} could not be examined. ${fault}`)
    if (direct.length > 0)
      return notMet(`${file} reaches ${some(direct)} directly, where no rule sees the calls.`)
    return mediated.length > 0 ? met(`${file} reaches its tools through Interlock alone.`) : []
  })
  if (findings.length === 0)
    findings.push(
      needsPerson('No client configuration with a tool server was found. Name one with --client.'),
    )
  const local = deployment.upstreamNames.filter((name) => isLocal(routes, name))
  findings.push(
    ...ifAny(local, (named) =>
      needsPerson(`The client runs the tools of ${named} itself. Confirm that its hook cannot be removed.`),
    ),
  )
  findings.push(...checkCommands(routes))
  if (!register) {
    const says = isContained(routes)
      ? 'Whether other agents have credentials or a network of their own cannot be seen from here. Declare them in a register.'
      : "An agent's own credentials and network access cannot be seen from here. Declare them in a register."
    return [...findings, needsPerson(says)]
  }
  const excluded = [...register.excluded.keys()]
  return [
    ...findings,
    excluded.length > 0
      ? needsPerson(
          `The register excludes ${some(excluded)}. Confirm that nothing outside can be changed that way.`,
        )
      : met('The register declares no other route.'),
  ]
}

/** P9 */
export function checkScope(routes: Routes): Finding[] {
  const { register, pinned, policy } = routes
  if (!register) return [notMet('There is no register. Start one with "interlock audit --draft-register".')]
  const { covered, excluded } = register
  const held = heldTools(routes)
  const exists = (tool: string) =>
    pinned && !isLocal(routes, upstreamOf(tool)) ? pinned.has(tool) : policy.contracts.has(tool)
  const gaps = [
    ...ifAny(
      held.filter((tool) => !covered.has(tool)),
      (named) => notMet(`Agents hold tools that are not listed as covered: ${named}.`),
    ),
    ...ifAny(
      [...covered].filter((tool) => !exists(tool)),
      (named) => notMet(`Listed as covered, but not among the deployment's tools: ${named}.`),
    ),
    ...ifAny(
      routesAround(routes).filter((route) => !excluded.has(route)),
      (named) => notMet(`Reached without Interlock, and not listed as excluded: ${named}.`),
    ),
    ...ifAny(
      [...excluded].flatMap(([route, why]) => (why ? [] : route)),
      (named) => notMet(`Excluded with no reason: ${named}.`),
    ),
    ...ifAny(
      [...excluded.keys()].filter((route) => covered.has(route)),
      (named) => notMet(`Listed as both covered and excluded: ${named}.`),
    ),
  ]
  if (gaps.length > 0) return gaps
  const tally = `${counted(covered.size, 'covered tool')} and ${counted(excluded.size, 'excluded route')}`
  return [
    met(`The register's ${tally} account for all that the policy and the client configurations show.`),
    ...(pinned
      ? []
      : [needsPerson('No tool is pinned yet, so the real tools are unknown. Start Interlock once.')]),
  ]
}
