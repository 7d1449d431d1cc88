import { InterlockError } from '../base/errors.js'
import type { Catalogue } from '../catalogue/catalogue.js'
import type { Deployment } from '../deployment/deployment.js'
import type { Policy } from '../policy/program/compile.js'
import type { Store } from '../store/store.js'
import { Shelf } from './bundles/shelf.js'
import { compileSources, loadPolicy, policySettingOf } from './policy-files.js'

/** Throws to keep a policy file from taking effect. */
export type Vet = (policy: Policy, deployment: Deployment, catalogue: Catalogue) => Promise<void>

/** The policy that should be in force: the newest bundle once one has been published, and until then the file. */
export async function policyToEnforce(
  deployment: Deployment,
  catalogue: Catalogue,
  store: Store,
  vet?: Vet,
): Promise<Policy> {
  const setting = policySettingOf(deployment, catalogue)
  const shelf = new Shelf(store)
  const newest = shelf.newest()
  if (!newest) {
    const policy = loadPolicy(deployment.policyFile, setting)
    if (store.documents('setting').get('policy') !== policy.version)
      await vet?.(policy, deployment, catalogue)
    return policy
  }
  // Each node checks the signature for itself, so being able to write the store is not enough to change the policy.
  const { openBundle } = await import('./bundles/bundle.js')
  const { bundle } = await openBundle(shelf.signed(newest.version), deployment)
  if (bundle.kind === 'policy' && bundle.version === newest.version)
    return compileSources(bundle.sources, setting)
  throw new InterlockError('refused', `What the store holds as bundle ${newest.version} is another one.`)
}
