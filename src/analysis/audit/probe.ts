import { parse, stringify } from 'yaml'
import type { Policy } from '../../policy/program/compile.js'
import { type Sample, Samples } from '../conform/samples.js'
import { goalFor } from '../conform/stage.js'
import { capabilityOf } from '../reach/capabilities.js'
import { mainTextOf, recompile } from '../recompile.js'
import { Sandbox, type SandboxCall, type SandboxSetting } from '../trial/trial.js'
import { needsPerson } from './finding.js'

const MOST_TRIES = 100
export const PROBE_RULE = 'interlock-audit'
export const NO_PROBE = needsPerson(
  'No generated call is permitted by this policy, so the checks in the sandbox could not run.',
)

/** A call that reaches its tool when nothing is in the way. Without that, a denial would prove nothing. */
export interface Probe {
  agent: string
  goal: string
  call: SandboxCall
}

/** A sandbox in the deployment's own mode. */
export function rehearse<Result>(setting: SandboxSetting, work: (sandbox: Sandbox) => Promise<Result>) {
  return Sandbox.with(setting, (sandbox) => {
    Object.assign(sandbox.monitor.parts.ledger, {
      observing: setting.deployment?.settings.mode === 'observe',
    })
    return work(sandbox)
  })
}

/** Prefers a call with an effect. */
export function findProbe(setting: SandboxSetting): Promise<Probe | undefined> {
  const { agents, contracts } = setting.policy
  const holders = new Map(
    [...agents.values()].flatMap(({ name, tools }) => tools.map((tool) => [tool, name])),
  )
  const held = [...contracts.values()].filter(({ tool }) => holders.has(tool))
  const tries = [false, true].flatMap((onlyReads) =>
    held
      .filter((each) => onlyReads === !capabilityOf(each, setting.policy).reversibility)
      .slice(0, MOST_TRIES),
  )
  const samples = new Samples(setting)
  return Sandbox.with(setting, async (sandbox) => {
    for (const { tool } of tries) {
      const call = samples.of(tool)[0] as Sample
      const probe = { agent: holders.get(tool) as string, goal: goalFor([call]), call }
      const task = await sandbox.openTask({ agent: probe.agent, tenant: tool, goal: probe.goal })
      const { verdict } = await sandbox.call(task, probe.call)
      if (verdict === 'permit' && sandbox.received.at(-1)?.tool === tool) return probe
    }
    return undefined
  })
}

/** The real policy, with one more rule on the probe's tool. */
export function withProbeRule(setting: SandboxSetting, { call }: Probe, when: string, terms: object): Policy {
  const written = parse(mainTextOf(setting.policy), { merge: true, maxAliasCount: -1 })
  const rule = { says: 'Added by the audit.', steps: { probe: { tool: call.tool, when } }, ...terms }
  const text = stringify({ ...written, rules: { ...written.rules, [PROBE_RULE]: rule } })
  return recompile(setting, { [setting.policy.sources.main]: text })
}
