import { InterlockError } from '../../base/errors.js'
import type { Parts } from '../../monitor/parts.js'
import { compileSources, policySettingOf } from '../policy-files.js'
import { type BundleOf, openBundle } from './bundle.js'
import { Shelf } from './shelf.js'

/** Takes a signed bundle in. A policy is checked against this node's tools first, so a bad one is never stored. */
export async function publish(
  parts: Parts,
  signed: string,
): Promise<{ kind: 'policy' | 'stops'; version: number }> {
  const { deployment, catalogue, store, ledger } = parts
  const { bundle, publisher } = await openBundle(signed, deployment)
  const { kind, version } = bundle
  const policy =
    bundle.kind === 'policy'
      ? compileSources(bundle.sources, policySettingOf(deployment, catalogue)).version
      : undefined
  await store.transact(() => {
    if (bundle.kind === 'stops') replaceStops(parts, bundle, publisher)
    if (policy) new Shelf(store).add({ version, policy, publisher, time: ledger.now() }, signed)
    ledger.record({ kind: 'bundle', of: kind, version, publisher }, { signed })
  })
  return { kind, version }
}

/** A publisher's list takes the place of its last one. It neither lifts nor shortens anyone else's stop. */
function replaceStops(
  { store, stops }: Parts,
  { version, stops: listed }: BundleOf<'stops'>,
  publisher: string,
): void {
  const by = `publisher:${publisher}`
  const versions = store.documents<number>('stop-list')
  if (version <= (versions.get(publisher) ?? 0))
    throw new InterlockError('refused', `A newer list of stops from ${publisher} has been taken in.`)
  versions.put(publisher, version)
  const isSame = (a: (typeof listed)[number], b: typeof a) =>
    a.kind === b.kind && a.name === b.name && a.tenant === b.tenant
  const inForce = stops.list()
  for (const stop of inForce)
    if (stop.by === by && !listed.some((each) => isSame(each, stop))) stops.remove(stop, by)
  for (const stop of listed)
    if (!inForce.some((each) => each.by !== by && isSame(each, stop))) stops.add({ ...stop, by })
}
