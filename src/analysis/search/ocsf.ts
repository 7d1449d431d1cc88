import type { DecisionReceipt, Receipt } from '../../receipts/receipt.js'
import type { LogRow } from './rows.js'
import { endingOf, summaryOf } from './summary.js'

// Each receipt is one API Activity event of OCSF 1.6.0. A decision also has the Security Control profile.

const CLASS_UID = 6003
const OTHER = 99

/** By a call's first verb in this order. */
const ACTIVITIES = [
  [4, 'Delete', ['delete', 'conceal']],
  [3, 'Update', ['write', 'edit-payee']],
  [1, 'Create', ['pay', 'grant', 'persist']],
  [OTHER, 'Execute', ['execute']],
  [2, 'Read', ['read']],
  [1, 'Create', ['send']],
] as const

const INFORMATIONAL = { severity_id: 1, severity: 'Informational' }
const LOW = { severity_id: 2, severity: 'Low' }
const DENIED = { action_id: 2, action: 'Denied' }
const CONTROLS = {
  permit: { action_id: 1, action: 'Allowed', disposition_id: 1, disposition: 'Allowed' },
  approved: { action_id: 1, action: 'Allowed', disposition_id: 8, disposition: 'Approved' },
  observed: { action_id: 3, action: 'Observed', disposition_id: 15, disposition: 'Detected', ...LOW },
  repeat: { action_id: 4, action: 'Modified', disposition_id: 6, disposition: 'Dropped' },
  hold: { ...DENIED, disposition_id: 14, disposition: 'Delayed', ...LOW },
  deny: {
    ...DENIED,
    disposition_id: 2,
    disposition: 'Blocked',
    severity_id: 3,
    severity: 'Medium',
    is_alert: true,
  },
}

const SUCCESS = { status_id: 1, status: 'Success' }
const FAILURE = { status_id: 2, status: 'Failure' }
const STATUSES = {
  ok: SUCCESS,
  happened: SUCCESS,
  'did-not-happen': FAILURE,
  error: FAILURE,
  unsent: FAILURE,
  unknown: { status_id: 0, status: 'Unknown' },
}

function controlOf({ verdict, rule, policy, approvers, observed, repeats }: DecisionReceipt) {
  const permit = repeats ? 'repeat' : observed ? 'observed' : approvers ? 'approved' : 'permit'
  return {
    ...CONTROLS[verdict === 'permit' ? permit : verdict],
    policy: { uid: policy, name: rule ?? observed?.[0]?.rule },
  }
}

/** The person who acted. An agent acts for its principal. */
const personIn = (receipt: Receipt) =>
  'approver' in receipt
    ? receipt.approver
    : 'by' in receipt
      ? receipt.by
      : (receipt as DecisionReceipt).principal

export function ocsfOf({ receipt, targets, resources, does, amount, ...row }: LogRow) {
  const status = endingOf(row)
  const { seq, time, kind, log } = receipt
  const { tenant, agent, request, task, tool } = receipt as Partial<DecisionReceipt>
  const [activity, name] = ACTIVITIES.find(([, , verbs]) => verbs.some((verb) => does.includes(verb))) ?? [
    OTHER,
    kind,
  ]
  const person = personIn(receipt)
  const touched = [
    ...targets.map((name) => ({ name, type: 'target', role_id: 1, role: 'Target' })),
    ...resources.map((name) => ({ name, type: 'resource', role_id: 3, role: 'Affected' })),
  ]
  return {
    ...{
      category_uid: 6,
      category_name: 'Application Activity',
      class_uid: CLASS_UID,
      class_name: 'API Activity',
    },
    ...{ activity_id: activity, activity_name: name, type_uid: CLASS_UID * 100 + activity },
    time,
    message: `${receipt.kind === 'decision' ? receipt.verdict : kind} ${summaryOf(receipt, targets)}`,
    ...INFORMATIONAL,
    ...(receipt.kind === 'decision' && controlOf(receipt)),
    ...(status && { ...STATUSES[status], status_code: status }),
    metadata: {
      version: '1.6.0',
      product: { name: 'Interlock', vendor_name: 'Interlock' },
      profiles: kind === 'decision' ? ['security_control'] : undefined,
      ...{ uid: `${log}:${seq}`, event_code: kind, tenant_uid: tenant, correlation_uid: request },
    },
    actor: {
      app_name: agent ?? 'Interlock',
      user: person && { name: person },
      session: task && { uid: task },
    },
    src_endpoint: { svc_name: agent ?? 'Interlock' },
    api: {
      operation: tool ?? kind,
      request: { uid: String('call' in receipt ? receipt.call : seq) },
    },
    resources: touched.length > 0 ? touched : undefined,
    unmapped: { amount, receipt },
  }
}
