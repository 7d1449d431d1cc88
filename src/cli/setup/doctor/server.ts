import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../../../base/errors.js'
import type { Deployment } from '../../../deployment/deployment.js'
import type { Policy } from '../../../policy/program/compile.js'
import { httpRequester } from '../../../sdk/request.js'
import { digestOfSettings } from '../../../server/api/in-force.js'
import { VERSION } from '../../../server/version.js'
import { credentialIn } from '../../access.js'
import { healthOf } from '../health.js'
import { type Finding, failure, fine, warning } from './finding.js'

const SUBJECT = 'Server'
const RESTART = 'Run "interlock shutdown". Your client starts a new server at its next call.'

export async function checkServer(deployment: Deployment, onDisk: Policy | undefined): Promise<Finding[]> {
  const { data } = deployment
  const addressFile = join(data.path, 'server.json')
  const address = data.address()
  if (!address) {
    return existsSync(addressFile)
      ? [
          warning(
            SUBJECT,
            'The last one ended without shutting down.',
            `The next start recovers. ${data.logFile} may say why.`,
          ),
        ]
      : [fine(SUBJECT, 'None is running. A client starts one when it connects.')]
  }
  const where = `${address.url} (process ${address.pid})`
  const health = await healthOf(address.url)
  if (!health) {
    const fix = `If that process is Interlock, end it. If it is not, remove ${addressFile}.`
    return [failure(SUBJECT, `No Interlock answers at ${where}.`, fix)]
  }

  try {
    const running = await httpRequester(address.url, credentialIn(data, 'operator'))('server/in-force', {})
    return [
      health.mode === deployment.settings.mode
        ? fine(SUBJECT, `It answers at ${where}.`)
        : failure(
            SUBJECT,
            `It is in ${health.mode.toUpperCase()} MODE, though ${deployment.file} says otherwise.`,
            RESTART,
          ),
      running.version !== VERSION &&
        failure(SUBJECT, `It is version ${running.version}, and this is ${VERSION}.`, RESTART),
      running.settings !== digestOfSettings(deployment) &&
        failure(SUBJECT, `${deployment.file} has changed since it started.`, RESTART),
      onDisk !== undefined &&
        running.policy !== onDisk.version &&
        failure(SUBJECT, 'The policy on disk is not the one in force.', 'Run "interlock reload".'),
    ].filter((finding) => finding !== false)
  } catch (error) {
    return [
      failure(
        SUBJECT,
        `It refuses to report at ${where}: ${messageOf(error)}`,
        `End process ${address.pid}. Your client starts a new server.`,
      ),
    ]
  }
}
