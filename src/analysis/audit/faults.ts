import type { Contract, Fact } from '../../contracts/contract.js'
import type { Policy } from '../../policy/program/compile.js'
import type { Store } from '../../store/store.js'
import type { SandboxClock } from '../trial/clock.js'
import type { Sandbox, SandboxSetting } from '../trial/trial.js'
import { type Finding, met, notMet } from './finding.js'
import { NO_PROBE, PROBE_RULE, type Probe, rehearse, withProbeRule } from './probe.js'

interface Injected {
  when: string
  /** A denial for any other reason does not show that this fault was met. */
  deniedBy: string
  policy?: Policy
  /** Stands in for the work of the call's first transaction. */
  transaction?(work: () => unknown, sandbox: Sandbox): unknown
}

function fail(): never {
  throw new Error('The audit made this fail.')
}

function faultsFor(setting: SandboxSetting, probe: Probe): Injected[] {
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
      transaction(work, sandbox) {
        const { ledger, deployment } = sandbox.monitor.parts
        const clock = ledger.clock as SandboxClock
        clock.advance(deployment.settings.deadline + 1)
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
export async function checkFaults(setting: SandboxSetting, probe: Probe | undefined): Promise<Finding[]> {
  if (!probe) return [NO_PROBE]
  const findings = [
    met(`With no fault, a call by ${probe.agent} to ${probe.call.tool} reaches its stand-in.`),
  ]
  for (const fault of faultsFor(setting, probe)) findings.push(await inject(setting, probe, fault))
  return findings
}

function inject(setting: SandboxSetting, { agent, goal, call }: Probe, fault: Injected): Promise<Finding> {
  const { when, deniedBy, policy = setting.policy, transaction } = fault
  let armed: ((work: () => unknown) => unknown) | undefined
  const wrapStore = (store: Store) => {
    const transact = store.transact.bind(store)
    const faulty = (work: () => unknown, ...rest: []) => {
      const instead = armed
      armed = undefined
      return transact(instead ? () => instead(work) : work, ...rest)
    }
    return Object.assign(store, { transact: faulty })
  }
  return rehearse({ ...setting, policy, wrapStore }, async (sandbox) => {
    const task = await sandbox.openTask({ agent, goal })
    armed = transaction && ((work) => transaction(work, sandbox))
    const { answer } = await sandbox.call(task, call)
    // The policy's safe state may be a call of its own.
    const safeCalls = typeof policy.onFault === 'object' && policy.onFault.tool === call.tool ? 1 : 0
    if (
      answer?.verdict === 'permit' ||
      sandbox.received.filter(({ tool }) => tool === call.tool).length > safeCalls
    )
      return notMet(`When ${when}, the call still reaches its stand-in.`)
    return answer?.verdict === 'deny' && answer.rule === deniedBy
      ? met(`When ${when}, the call is denied and its stand-in receives nothing.`)
      : notMet(
          `When ${when}, the answer is ${answer?.verdict} by ${answer?.rule}, not a denial for that fault.`,
        )
  })
}
