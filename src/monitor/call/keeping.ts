// The snapshot between a durable permit and its effect. A call that may change an own folder runs only once what
// it could lose is kept, or was known to the decision as too large to keep.
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { InterlockError, messageOf } from '../../base/errors.js'
import { realPath } from '../../deployment/real-path.js'
import { type Call, pathsWrittenBy, unkeptBy } from '../../history/call.js'
import { foldersAbove, isWithin, outermost } from '../../snapshots/places.js'
import type { Ask } from '../ask.js'
import type { Parts } from '../parts.js'
import { finish } from './finish.js'
import { resolverFor } from './propose.js'
import type { RunningCall } from './running.js'

function ownFoldersOf({ ledger, endorsements }: Parts, { scope }: RunningCall): string[] {
  const { own, endorsed } = ledger.policy.organisation
  const places = [...own.all, ...endorsed.all, ...endorsements.placesOf(scope).map(({ place }) => place)]
  return places.flatMap(({ kind, text }) => (kind === 'path' ? resolve(text) : []))
}

/** The outermost repository between the working folder and its own folder, or else that own folder. */
function projectAround(cwd: string, ownFolders: string[]): string[] {
  const real = realPath(resolve(cwd))
  const within = [real, ...foldersAbove(real)].filter((each) => ownFolders.some((own) => isWithin(each, own)))
  const repository = within.findLast((folder) => existsSync(join(folder, '.git')))
  return repository ? [repository] : within.slice(-1)
}

function pathsToKeep(parts: Parts, running: RunningCall, call: Call, { local }: Ask): string[] {
  const ownFolders = ownFoldersOf(parts, running)
  const isOwn = (real: string) =>
    ownFolders.some((folder) => isWithin(resolve(real), folder)) ||
    call.record.targets.some(({ kind, value, external }) => kind === 'path' && value === real && !external)
  const named = pathsWrittenBy(call).flatMap(({ real }) => (isOwn(real) ? real : []))
  const folders =
    local?.mayChange === 'project' ? projectAround(local.cwd, ownFolders) : (local?.mayChange ?? [])
  return outermost([...named, ...folders].map((path) => resolve(path)))
}

/** Undefined, at no cost, for a call that writes no file of this machine. */
export function keepWhatItCouldLose(parts: Parts, running: RunningCall, call: Call, ask: Ask) {
  const mayWrite = call.record.writes.length > 0 && call.evidence.paths && resolverFor(parts, ask)
  return mayWrite || ask.local?.mayChange ? keep(parts, running, call, ask) : undefined
}

/**
 * Gives `overtaken` when the snapshot finds something too large to keep that the decision did not know of. The call
 * must then be decided again. Throws when nothing could be kept. In both cases the call has ended, unsent.
 */
async function keep(parts: Parts, running: RunningCall, call: Call, ask: Ask): Promise<'kept' | 'overtaken'> {
  const { snapshots } = parts
  let reason = 'Something that it would change is too large to keep, so it is decided again.'
  try {
    const paths = pathsToKeep(parts, running, call, ask)
    if (paths.length === 0) return 'kept'
    const { tenant, principal } = call.record
    await snapshots.keep({ call: call.id, owner: { tenant, principal } }, paths)
    const known = unkeptBy(call).map((path) => resolve(path))
    const found = unkeptBy(call, ({ real }) => snapshots.unkeptAt([resolve(real)]))
    const isKnown = (path: string) => known.some((each) => isWithin(resolve(path), each))
    running.readOnly = snapshots.unkeptAt(paths).filter((path) => !known.some((each) => isWithin(each, path)))
    if (found.every(isKnown)) return 'kept'
  } catch (error) {
    reason = `What it would change could not be kept first. ${messageOf(error)}`
    await finish(parts, running, { status: 'unsent', reason })
    throw new InterlockError('unavailable', reason)
  }
  await finish(parts, running, { status: 'unsent', reason })
  return 'overtaken'
}
