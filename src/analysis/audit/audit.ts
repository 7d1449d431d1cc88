import type { Deployment } from '../../deployment/deployment.js'
import type { TrialSetting } from '../../runtime/trial/trial.js'
import { checkAuthority } from './authority.js'
import { checkCustody, checkIndependence } from './custody.js'
import { checkFaults } from './faults.js'
import { type Finding, notMet, type Status, statusOf } from './finding.js'
import { checkLog, type LogQuestions } from './log.js'
import { findProbe } from './probe.js'
import type { Register } from './register.js'
import { type Client, checkMediation, checkScope, type Hooks } from './routes.js'
import { checkSequences } from './sequences.js'

export interface Subject extends TrialSetting, LogQuestions {
  deployment: Deployment
  clients: readonly Client[]
  hooks?: Hooks
  register?: Register
}

export interface Property {
  id: string
  name: string
  status: Status
  evidence: Finding[]
}

/** Calls go to stand-ins in a trial, and the log is only read. */
export async function audit(subject: Subject): Promise<{ ok: boolean; properties: Property[] }> {
  const observing =
    subject.deployment.settings.mode === 'observe'
      ? [notMet('The deployment is in observe mode, so no rule stops a call.')]
      : []
  const probe = await findProbe(subject)
  const log = await checkLog(subject)
  const properties = Object.entries({
    'Complete mediation': checkMediation(subject),
    Independence: checkIndependence(subject),
    'Fail-closed': [...observing, ...(await checkFaults(subject, probe))],
    'Reviewable policy': log.replay,
    'Human authority': await checkAuthority(subject, probe),
    'Signer independence': checkCustody(subject, log.verified),
    'Tamper-evident receipts': log.tampering,
    'Sequence awareness': [...observing, ...(await checkSequences(subject))],
    'Declared scope': checkScope(subject),
  }).map(([name, evidence], index) => ({ id: `P${index + 1}`, name, status: statusOf(evidence), evidence }))
  return { ok: properties.every(({ status }) => status !== 'not met'), properties }
}
