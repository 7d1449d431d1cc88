import { dirname, resolve } from 'node:path'
import type { VerifiedScope } from '../../authority/scope.js'
import type { JsonObject } from '../../base/json.js'
import { labelOf } from '../../contracts/marks.js'
import { possiblePaths } from '../../contracts/possible-paths.js'
import { upstreamOf } from '../../contracts/resources.js'
import { type Proposal, resolvedPath, situate } from '../../decision/situate.js'
import type { CallEvidence, PathEvidence } from '../../history/events.js'
import type { Ask } from '../ask.js'
import type { Stamp } from '../ledger.js'
import type { Parts } from '../parts.js'
import { redactionOf } from '../secrets/redaction.js'
import { tracesOf } from '../secrets/traces.js'
import type { Prepared } from './prepare.js'
import { ServerPaths } from './server-paths.js'

/** Each level costs a question to the file system, and every other call waits meanwhile. */
const MAX_PATH_LEVELS_PER_CALL = 20_000

type Resolver = Pick<ServerPaths, 'resolve'>

const resolvers = new WeakMap<object, { paths: Parts['paths']; resolver: Resolver | undefined }>()

/** How the tool reads a path. Undefined for a remote upstream, whose files are not this machine's. */
export function resolverFor({ deployment, paths }: Parts, { tool, local }: Ask): Resolver | undefined {
  if (local) return { resolve: (text) => paths.resolve(text, [local.cwd]) }
  const written = deployment.settings.upstreams?.[upstreamOf(tool)] ?? deployment
  if (resolvers.get(written)?.paths !== paths) {
    const spec = deployment.upstream(upstreamOf(tool))
    resolvers.set(written, {
      paths,
      resolver: spec?.kind === 'stdio' ? new ServerPaths(paths, spec) : undefined,
    })
  }
  return resolvers.get(written)?.resolver
}

/** The only way to a proposal: from a verified scope that holds its tool. */
export function propose(
  parts: Parts,
  scope: VerifiedScope,
  ask: Ask,
  prepared: Prepared,
  { seq, time }: Stamp,
): Proposal {
  const { ledger, paths, endorsements, attempts, deployment } = parts
  const { contract, action, facts } = prepared
  const { args, local } = ask
  if (!scope.tools.includes(contract.tool)) throw new Error('The scope does not hold the tool.')

  const evidence: CallEvidence = { args, facts }
  if (local) Object.assign(evidence, { selfReported: local.selfReported, repeatable: local.repeatable })
  if (contract.idempotency) {
    const given = args[contract.idempotency.argument]
    evidence.key = given ? String(given) : (attempts.of({ ...scope, action }).retryKey ?? `${action}-${seq}`)
  }
  const resolver = resolverFor(parts, ask)
  const takesWhole = local?.takesWhole
  let levels = 0
  const lookUp = {
    path(text: string): PathEvidence {
      levels += text.split('/').length
      if (levels > MAX_PATH_LEVELS_PER_CALL)
        throw new Error(`The paths of one call have ${MAX_PATH_LEVELS_PER_CALL} levels at most, in all.`)
      const path = resolver?.resolve(text) ?? paths.resolve(text, [dirname(deployment.file)])
      const unkept = resolver ? parts.snapshots.unkeptAt([resolve(path.real)]) : []
      if (unkept.length > 0) path.unkept = unkept
      if (!takesWhole || path.guarded !== 'above') return path
      return { ...path, guarded: takesWhole.includes(text) ? 'inside' : undefined }
    },
    recalled: (isExposed: (mark: string) => boolean, told: JsonObject) =>
      ledger.history.recalled(scope, told, time, isExposed, tracesOf(parts, scope)),
  }
  const proposal = {
    seq,
    time,
    actor: scope,
    contract,
    action,
    evidence,
    lookUp,
    redaction: redactionOf(parts, scope.request, ask, facts),
  }

  if (local?.shedsSecrets === 'always' || (local?.shedsSecrets && !proposal.redaction)) {
    const { marks } = ledger.history.request(scope.request).context(scope.context)
    const sheds = [...marks.keys()].filter((mark) => ledger.policy.labels.get(labelOf(mark))?.secret)
    if (sheds.length > 0) evidence.sheds = sheds
  }
  for (const text of takesWhole ?? []) resolvedPath(proposal, text)
  // Interlock's own files are guarded even where a contract forgot to say that an argument is a path.
  for (const [name, value] of resolver ? Object.entries(args) : []) {
    if (contract.terms.content?.includes(name)) continue
    for (const text of possiblePaths(value, name)) resolvedPath(proposal, text)
  }
  if (
    endorsements.hasContent(scope.tenant) &&
    endorsements.clears(scope.tenant, situate(proposal, ledger.policy, ledger.history))
  ) {
    evidence.cleared = true
  }
  return proposal
}
