import { InterlockError } from '../../../base/errors.js'
import { Catalogue } from '../../../catalogue/catalogue.js'
import { Deployment } from '../../../deployment/deployment.js'
import { ProblemsError } from '../../../deployment/user-files.js'
import type { CommonOptions } from '../../options.js'
import { probe } from '../probe.js'
import { checkClients } from './clients.js'
import { checkPolicy, checkSettings, checkUpstreams, checkVariables, findingOf } from './files.js'
import { type Finding, failure } from './finding.js'
import { checkHooks } from './hooks.js'
import { checkDataFolder, checkNativeModule, checkNode } from './machine.js'
import { checkServer } from './server.js'
import { checkClock, checkRoom } from './store.js'

/** Everything between a client and its tools, in the order in which a start needs it. It changes nothing. */
export async function examine(options: CommonOptions & { from?: string[] }): Promise<Finding[]> {
  const findings = [checkNode(process.versions.node), await checkNativeModule()]
  const attempt = async <Result>(subject: string, work: () => Result | Promise<Result>) => {
    try {
      return await work()
    } catch (error) {
      if (!(error instanceof InterlockError)) throw error
      if (error instanceof ProblemsError)
        findings.push(...error.problems.map((each) => findingOf(subject, each)))
      else findings.push(failure(subject, error.message, 'Put that right, and run "interlock doctor" again.'))
      return undefined
    }
  }

  const deployment = await attempt('Deployment', () => new Deployment(options.config, options.data))
  if (!deployment) return findings
  const unset = checkVariables(deployment)
  findings.push(...checkSettings(deployment), checkDataFolder(deployment.data), ...unset)
  const catalogue = await attempt('Lock file', async () => {
    if (unset.length > 0) return new Catalogue(deployment, () => {})
    const probed = await probe(deployment)
    findings.push(...checkUpstreams(deployment, probed))
    return probed.catalogue
  })
  const checked = catalogue && (await attempt('Policy', () => checkPolicy(deployment, catalogue)))
  findings.push(...(await checkRoom(deployment.data)))
  findings.push(...((await attempt('Store', () => checkClock(deployment.data))) ?? []))
  return [
    ...findings,
    ...(checked?.findings ?? []),
    ...(await checkServer(deployment, checked?.policy)),
    ...checkClients(deployment, checked?.policy, options.from),
    ...(await checkHooks(deployment)),
  ]
}
