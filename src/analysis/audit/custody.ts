import { existsSync, statSync } from 'node:fs'
import { hostname, userInfo } from 'node:os'
import { InterlockError } from '../../base/errors.js'
import { listed } from '../../base/wording.js'
import { lockFileBeside } from '../../catalogue/tool-lock.js'
import { keyringIn, publicKeysOf, refuseSharedKeys } from '../../records/public-keys.js'
import { filesOf } from '../../runtime/policy-files.js'
import type { Verified } from '../../verify/verify.js'
import type { Subject } from './audit.js'
import { type Finding, met, needsPerson, notMet } from './finding.js'
import { isContained } from './routes.js'

const ANY_ACCESS_BY_OTHERS = 0o077
const WRITING_BY_OTHERS = 0o022
const THIS_HOST = ['localhost', '127.0.0.1', '::1']

/** P2 */
export function checkIndependence(subject: Subject): Finding[] {
  const { deployment, policy } = subject
  const accounts = checkAccounts(subject)
  const beside = [...policy.approvers.keys()].filter((name) =>
    existsSync(deployment.data.credentialFile(`approvers/${name}`)),
  )
  const finding = accounts.some(({ status }) => status === 'not met') ? notMet : needsPerson
  return [
    ...accounts,
    checkModes(subject),
    ...(beside.length > 0
      ? [
          finding(
            `Whoever can read the decider's key can also approve as ${listed(beside)}: the credentials lie beside it.`,
          ),
        ]
      : []),
    needsPerson('Confirm that no person or service account administers both the agents and Interlock.'),
  ]
}

function checkAccounts(subject: Subject): Finding[] {
  const { deployment, clients, register } = subject
  // A server that a client starts for itself runs outside the sandbox.
  if (
    isContained(subject) &&
    !register?.agents.length &&
    clients.every(({ direct, fault }) => !fault && direct.length === 0)
  )
    return [
      met('Contained commands cannot read the keys or the log, change the policy, or reach the API.'),
      needsPerson(
        "The coding clients themselves share Interlock's account, as does whatever runs outside the sandbox. Confirm that you trust those.",
      ),
    ]
  const [host, { username }] = [hostname(), userInfo()]
  const bridged = clients.filter(({ startsBridge }) => startsBridge).map(({ file }) => file)
  if (bridged.length > 0)
    return [
      notMet(
        `${listed(bridged)} starts Interlock under the agent's own account, which can then change the policy, keys and log.`,
      ),
    ]
  if (!register?.agents.length) {
    const help = 'If they run elsewhere, say so under "agents" in the register.'
    return deployment.settings.url
      ? [needsPerson('Say under "agents" in the register where the agents run.')]
      : [
          notMet(
            `Nothing shows that the agents run apart from Interlock, which is ${username} on ${host}. ${help}`,
          ),
        ]
  }
  return register.agents.map((agent) => {
    const isHere = [host.toLowerCase(), ...THIS_HOST].includes(agent.host.toLowerCase())
    const where = `By the register, agents run as ${agent.user} on ${agent.host}`
    return isHere && [username, 'root'].includes(agent.user)
      ? notMet(`${where}, an account that can change Interlock's policy, keys and log.`)
      : met(`${where}, and Interlock as ${username} on ${host}.`)
  })
}

function checkModes({ deployment, policy }: Subject): Finding {
  if (process.platform === 'win32')
    return needsPerson('Review who has access to the data folder, the policy and the deployment file.')
  const allows = (bits: number) => (path: string) =>
    ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & bits) !== 0
  const settings = [deployment.file, lockFileBeside(deployment.policyFile), ...filesOf(policy)]
  const open = [
    ...[deployment.data.path].filter(allows(ANY_ACCESS_BY_OTHERS)),
    ...settings.filter(allows(WRITING_BY_OTHERS)),
  ]
  return open.length > 0
    ? notMet(`The file modes of ${listed(open)} let other accounts in.`)
    : met(
        'By their modes, only the owner can open the data folder or write the policy, lock and deployment files.',
      )
}

/** P6. `verified` is absent when there is no sound log. */
export function checkCustody({ deployment: { data } }: Subject, verified?: Verified): Finding[] {
  const tokenKeys = keyringIn(data, 'token')
  if (!tokenKeys) return [needsPerson('There are no keys yet. The first start makes them.')]
  try {
    refuseSharedKeys(data, tokenKeys, 'token')
  } catch (error) {
    if (!(error instanceof InterlockError)) throw error
    return [notMet(error.message)]
  }
  const keys = publicKeysOf(data)
  const recorder = () => {
    if (existsSync(data.keyFolder('recorder')))
      return notMet(
        `The decider's and the recorder's keys are both in ${data.path}, so one party decides and records.`,
      )
    return keys.some(({ role }) => role === 'recorder')
      ? met('A separate recorder signs the checkpoints, with a key that is not in the data folder.')
      : notMet('No recorder has signed a checkpoint. Run "interlock recorder".')
  }
  return [
    met(
      `No key has two roles: ${keys.map(({ role, name }) => `${role} ${name}`).join(', ')}, and the key for tokens.`,
    ),
    recorder(),
    verified?.witnessed
      ? met(`${listed(verified.witnesses)} cosigned ${verified.witnessed} of ${verified.receipts} receipts.`)
      : needsPerson(
          "No witness's signature was shown. Give its key with --keys and its folder with --checkpoint.",
        ),
    needsPerson('Confirm that different parties hold these keys, and that no agent can read any.'),
  ]
}
