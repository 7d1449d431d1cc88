import { existsSync, readdirSync } from 'node:fs'
import { resolve } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { suggest } from '../base/suggest.js'
import { DataFolder, readIfPresent } from '../deployment/data-folder.js'
import type { Deployment } from '../deployment/deployment.js'
import { servedUsualFolder } from '../deployment/running-server.js'
import { httpRequester, type Requester } from '../sdk/request.js'
import type { InputOf, OperationName, OutputOf } from '../server/api/api.js'
import type { CommonOptions } from './options.js'
import { warn } from './output.js'

/** Whose credential a command uses: an approver's, a token, or by default the operator's. */
export interface AccessOptions extends CommonOptions {
  as?: string
  bearer?: string
}

export async function deploymentOf({ config, data }: CommonOptions): Promise<Deployment> {
  const { Deployment } = await import('../deployment/deployment.js')
  return new Deployment(config, data)
}

export async function dataFolderOf(options: CommonOptions): Promise<DataFolder> {
  const known = options.data ?? servedUsualFolder(options.config)
  return known === undefined ? (await deploymentOf(options)).data : new DataFolder(resolve(known))
}

export function credentialIn(folder: DataFolder, name: string): string {
  const credential = readIfPresent(folder.credentialFile(name))?.trim()
  if (credential) return credential
  throw new InterlockError(
    'unauthenticated',
    `${folder.credentialFile(name)} is missing. Start Interlock again to write it.`,
  )
}

function credentialFor(folder: DataFolder, { as, bearer }: AccessOptions): string {
  if (bearer !== undefined) return bearer
  if (as === undefined) return credentialIn(folder, 'operator')
  const approvers = folder.credentialFile('approvers')
  const names = existsSync(approvers) ? readdirSync(approvers) : []
  if (names.includes(as)) return credentialIn(folder, `approvers/${as}`)
  throw new InterlockError('refused', `There is no credential for an approver "${as}". ${suggest(as, names)}`)
}

/** Runs the work against the folder's server, or if none runs, against a monitor in this process. */
export async function withApi<Result>(
  options: AccessOptions,
  work: (request: Requester) => Promise<Result>,
): Promise<Result> {
  const folder = await dataFolderOf(options)
  const announced = folder.address()
  if (announced) return work(httpRequester(announced.url, credentialFor(folder, options)))

  const deployment = await deploymentOf(options)
  const found = await (await import('../deployment/folder-lock.js')).lockOrFindServer(folder)
  if ('server' in found) return work(httpRequester(found.server.url, credentialFor(folder, options)))

  const [{ openMonitor }, { Api }] = await Promise.all([
    import('../runtime/open.js'),
    import('../server/api/api.js'),
  ])
  const { passesItsTests } = await import('../analysis/policy-tests/vet.js')
  const opened = await openMonitor(deployment, found.unlock, {
    log: warn,
    discover: false,
    vet: passesItsTests,
  })
  try {
    const api = new Api(opened.faces, () => {})
    const identity = await api.identities.of(credentialFor(folder, options))
    return await work(((name, input) => api.run(identity, name, input)) as Requester)
  } finally {
    await opened.close()
  }
}

export function ask<Name extends OperationName>(
  options: AccessOptions,
  name: Name,
  input: InputOf<Name>,
): Promise<OutputOf<Name>> {
  return withApi(options, (request) => request(name, input))
}
