import { listed } from '../../base/wording.js'
import type { Approver } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'
import type { TrialSetting } from '../../runtime/trial/trial.js'
import { type Finding, met, notMet } from './finding.js'
import { inTrial, NO_PROBE, type Probe, withProbeRule } from './probe.js'

/** P5 */
export async function checkAuthority(setting: TrialSetting, probe: Probe | undefined): Promise<Finding[]> {
  const approver = [...setting.policy.approvers.values()].find(({ may }) => may.length > 0)
  const named = approver
    ? approversByRule(setting.policy)
    : [notMet('The policy gives no person authority over a hold.')]
  if (!probe) return [...named, NO_PROBE]
  return [
    ...named,
    ...(approver ? [await tryHold(setting, probe, approver)] : []),
    await tryStop(setting, probe),
  ]
}

/** A policy does not load while a rule that its agents can set off has no approver. */
function approversByRule({ rules, approvers }: Policy): Finding[] {
  const holding = new Map(
    rules.filter(({ verdict }) => verdict === 'approve').map((rule) => [rule.name, rule]),
  )
  return [...holding.values()].flatMap(({ name, family, approval: { quorum, escalate } }) => {
    const names = [...approvers.values()]
      .filter(
        (each) => each.may.includes(name) || each.may.includes(family) || escalate?.to.includes(each.name),
      )
      .map((each) => each.name)
    if (names.length === 0) return []
    return names.length < quorum && !names.some((each) => approvers.get(each)?.group)
      ? notMet(`${name} needs ${quorum} approvers, and has only ${listed(names)}.`)
      : met(`${name} is decided by ${listed(names, Infinity)}.`)
  })
}

function tryHold(setting: TrialSetting, probe: Probe, { name, may, tenant }: Approver): Promise<Finding> {
  const policy = withProbeRule(setting, probe, 'true', { verdict: 'approve', family: may[0] })
  return inTrial({ ...setting, policy }, async (trial) => {
    const task = await trial.openTask({ agent: probe.agent, tenant, goal: probe.goal })
    await trial.call(task, probe.call)
    const { answer } = await trial.call(task, probe.call)
    if (answer?.verdict !== 'hold' || trial.received.length > 0)
      return notMet(`A call to ${probe.call.tool} that needs approval does not wait for it.`)
    await trial.vote(answer.hold, name, 'approve')
    await trial.call(task, probe.call)
    await trial.call(task, probe.call)
    const runs: number = trial.received.length
    return runs === 1
      ? met(`A held call to ${probe.call.tool} waits until ${name} approves, and then runs once.`)
      : notMet(`After one approval by ${name}, a held call to ${probe.call.tool} ran ${runs} times.`)
  })
}

function tryStop(setting: TrialSetting, { agent, goal, call }: Probe): Promise<Finding> {
  return inTrial(setting, async (trial) => {
    const task = await trial.openTask({ agent, goal })
    await trial.call(task, { ...call, outcome: 'running' })
    const startedAt = performance.now()
    const stop = {
      kind: 'agent',
      name: agent,
      tenant: task.tenant,
      by: 'audit',
      reason: 'An audit.',
    } as const
    await trial.faces.control.stop(stop)
    const tookMs = (performance.now() - startedAt).toFixed(1)
    const { answer } = await trial.call(task, call)
    const isStopped = answer?.verdict === 'deny' && answer.rule === 'stop' && trial.received.length === 1
    return isStopped && trial.hasCancelledCalls
      ? met(
          `Stopping ${agent} took ${tookMs} ms in the trial. Its running call was cancelled, and its next denied.`,
        )
      : notMet(`After a stop, a call by ${agent} went on.`)
  })
}
