import { parse, stringify } from 'yaml'
import { isEdgeTool } from '../../policy/edge.js'
import type { Policy } from '../../policy/program/compile.js'
import { Trial, type TrialCall, type TrialSetting } from '../../runtime/trial/trial.js'
import { type Sample, Samples } from '../conform/samples.js'
import { goalFor } from '../conform/stage.js'
import { capabilityOf } from '../reach/capabilities.js'
import { mainTextOf, recompile } from '../recompile.js'
import { needsPerson } from './finding.js'

const MOST_TRIES = 100
export const PROBE_RULE = 'interlock-audit'
export const NO_PROBE = needsPerson(
  'No generated call is permitted by this policy, so the checks in the trial could not run.',
)

/** A call that reaches its tool when nothing is in the way. Without that, a denial would prove nothing. */
export interface Probe {
  agent: string
  goal: string
  call: TrialCall
}

/** A trial in the deployment's own mode. */
export function inTrial<Result>(setting: TrialSetting, work: (trial: Trial) => Promise<Result>) {
  return Trial.with({ ...setting, observing: setting.deployment?.settings.mode === 'observe' }, work)
}

/** Prefers a call with an effect. */
export function findProbe(setting: TrialSetting): Promise<Probe | undefined> {
  const { agents, contracts } = setting.policy
  const holders = new Map(
    [...agents.values()].flatMap(({ name, tools }) => tools.map((tool) => [tool, name])),
  )
  const held = [...contracts.values()].filter(({ tool }) => holders.has(tool) && !isEdgeTool(tool))
  const tries = [false, true].flatMap((onlyReads) =>
    held
      .filter((each) => onlyReads === !capabilityOf(each, setting.policy).reversibility)
      .slice(0, MOST_TRIES),
  )
  const samples = new Samples(setting)
  return Trial.with(setting, async (trial) => {
    for (const { tool } of tries) {
      const call = samples.of(tool)[0] as Sample
      const probe = { agent: holders.get(tool) as string, goal: goalFor([call]), call }
      const task = await trial.openTask({ agent: probe.agent, tenant: tool, goal: probe.goal })
      const { verdict } = await trial.call(task, probe.call)
      if (verdict === 'permit' && trial.received.at(-1)?.tool === tool) return probe
    }
    return undefined
  })
}

/** The real policy, with one more rule on the probe's tool. */
export function withProbeRule(setting: TrialSetting, { call }: Probe, when: string, terms: object): Policy {
  const written = parse(mainTextOf(setting.policy), { merge: true, maxAliasCount: -1 })
  const rule = { says: 'Added by the audit.', steps: { probe: { tool: call.tool, when } }, ...terms }
  const text = stringify({ ...written, rules: { ...written.rules, [PROBE_RULE]: rule } })
  return recompile(setting, { [setting.policy.sources.main]: text })
}
