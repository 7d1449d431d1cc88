import { listed } from '../../base/wording.js'
import type { Approver } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'
import type { SandboxSetting } from '../trial/trial.js'
import { type Finding, met, notMet } from './finding.js'
import { NO_PROBE, type Probe, rehearse, withProbeRule } from './probe.js'

/** P5 */
export async function checkAuthority(setting: SandboxSetting, probe: Probe | undefined): Promise<Finding[]> {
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
    return names.length < quorum
      ? notMet(`${name} needs ${quorum} approvers, and has only ${listed(names)}.`)
      : met(`${name} is decided by ${listed(names, Infinity)}.`)
  })
}

function tryHold(setting: SandboxSetting, probe: Probe, { name, may, tenant }: Approver): Promise<Finding> {
  const policy = withProbeRule(setting, probe, 'true', { verdict: 'approve', family: may[0] })
  return rehearse({ ...setting, policy }, async (sandbox) => {
    const task = await sandbox.openTask({ agent: probe.agent, tenant, goal: probe.goal })
    await sandbox.call(task, probe.call)
    const { answer } = await sandbox.call(task, probe.call)
    if (answer?.verdict !== 'hold' || sandbox.received.length > 0)
      return notMet(`A call to ${probe.call.tool} that needs approval does not wait for it.`)
    await sandbox.transact(({ votes }) => votes.cast(answer.hold, name, 'approve'))
    await sandbox.call(task, probe.call)
    await sandbox.call(task, probe.call)
    const runs: number = sandbox.received.length
    return runs === 1
      ? met(`A held call to ${probe.call.tool} waits until ${name} approves, and then runs once.`)
      : notMet(`After one approval by ${name}, a held call to ${probe.call.tool} ran ${runs} times.`)
  })
}

function tryStop(setting: SandboxSetting, { agent, goal, call }: Probe): Promise<Finding> {
  return rehearse(setting, async (sandbox) => {
    const task = await sandbox.openTask({ agent, goal })
    await sandbox.call(task, { ...call, outcome: 'running' })
    const [running] = sandbox.monitor.parts.flights.all
    const startedAt = performance.now()
    const stop = {
      kind: 'agent',
      name: agent,
      tenant: task.tenant,
      by: 'audit',
      reason: 'An audit.',
    } as const
    await sandbox.transact(({ stops }) => stops.add(stop))
    const tookMs = (performance.now() - startedAt).toFixed(1)
    const { answer } = await sandbox.call(task, call)
    const isStopped = answer?.verdict === 'deny' && answer.rule === 'stop' && sandbox.received.length === 1
    return isStopped && running?.cancellation.reason !== undefined
      ? met(
          `Stopping ${agent} took ${tookMs} ms in the sandbox. Its running call was cancelled, and its next denied.`,
        )
      : notMet(`After a stop, a call by ${agent} went on.`)
  })
}
