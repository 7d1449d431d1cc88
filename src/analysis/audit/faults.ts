import type { Contract, Fact } from '../../contracts/contract.js'
import type { Policy } from '../../policy/program/compile.js'
import type { TrialClock } from '../../runtime/trial/clock.js'
import type { Trial, TrialSetting } from '../../runtime/trial/trial.js'
import { type Finding, met, notMet } from './finding.js'
import { inTrial, NO_PROBE, PROBE_RULE, type Probe, withProbeRule } from './probe.js'

interface Injected {
  when: string
  /** A denial for any other reason does not show that this fault was met. */
  deniedBy: string
  policy?: Policy
  /** Stands in for the work of the call's first transaction. */
  transaction?(work: () => unknown, clock: TrialClock, trial: Trial): unknown
}

function fail(): never {
  throw new Error('The audit made this fail.')
}

function faultsFor(setting: TrialSetting, probe: Probe): Injected[] {
  return [
    { when: 'the store cannot be used', deniedBy: 'unavailable', transaction: fail },
    {
      when: 'the permit cannot be committed',
      deniedBy: 'unavailable',
      transaction(work) {
        work()
        fail()
      },
    },
    {
      when: 'a rule throws',
      deniedBy: PROBE_RULE,
      policy: withProbeRule(setting, probe, 'probe.target[size(probe.target)] == ""', { verdict: 'forbid' }),
    },
    { when: 'evidence is missing', deniedBy: 'evidence', policy: withLostFact(setting.policy, probe) },
    {
      when: 'the decision misses its deadline',
      deniedBy: 'deadline',
      transaction(work, clock, trial) {
        clock.advance(trial.faces.read.deployment.settings.deadline + 1)
        return work()
      },
    },
  ]
}

/** The probe's contract asks for one more fact, which nothing answers. */
function withLostFact(policy: Policy, { call: { tool } }: Probe): Policy {
  const contract = policy.contracts.get(tool) as Contract
  const value = { text: 'result', evaluate: fail }
  const lost: Fact = { name: PROBE_RULE, tool: PROBE_RULE, fromProvider: true, args: {}, value, cacheMs: 0 }
  const contracts = new Map(policy.contracts).set(tool, { ...contract, facts: [...contract.facts, lost] })
  return { ...policy, contracts }
}

/** P3 */
export async function checkFaults(setting: TrialSetting, probe: Probe | undefined): Promise<Finding[]> {
  if (!probe) return [NO_PROBE]
  const findings = [
    met(`With no fault, a call by ${probe.agent} to ${probe.call.tool} reaches its stand-in.`),
  ]
  for (const fault of faultsFor(setting, probe)) findings.push(await inject(setting, probe, fault))
  return findings
}

function inject(setting: TrialSetting, { agent, goal, call }: Probe, fault: Injected): Promise<Finding> {
  const { when, deniedBy, policy = setting.policy, transaction } = fault
  return inTrial({ ...setting, policy }, async (trial) => {
    const task = await trial.openTask({ agent, goal })
    if (transaction) trial.spoilNextTransaction((work, clock) => transaction(work, clock, trial))
    const { answer } = await trial.call(task, call)
    // The policy's safe state may be a call of its own.
    const safeCalls = typeof policy.onFault === 'object' && policy.onFault.tool === call.tool ? 1 : 0
    if (
      answer?.verdict === 'permit' ||
      trial.received.filter(({ tool }) => tool === call.tool).length > safeCalls
    )
      return notMet(`When ${when}, the call still reaches its stand-in.`)
    return answer?.verdict === 'deny' && answer.rule === deniedBy
      ? met(`When ${when}, the call is denied and its stand-in receives nothing.`)
      : notMet(
          `When ${when}, the answer is ${answer?.verdict} by ${answer?.rule}, not a denial for that fault.`,
        )
  })
}
