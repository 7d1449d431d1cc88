import { InterlockError } from '../base/errors.js'
import type { JsonObject } from '../base/json.js'
import { describeAction } from '../contracts/action.js'
import type { Contract } from '../contracts/contract.js'
import { Call } from '../history/call.js'
import type { Actor, CallEvidence, CallRecord, PathEvidence } from '../history/events.js'
import type { History } from '../history/history.js'
import { joinInfluence } from '../history/influence.js'
import { withoutOwnAddress } from '../history/values/own-address.js'
import type { Policy } from '../policy/program/compile.js'
import { Asking } from './asked.js'
import { exposes, marksPassed } from './audience.js'
import { doubtsAbout, traceSteering } from './steering.js'

/** Puts keyed digests in place of a call's secrets, in all that is kept of it. */
export interface Redaction {
  text(text: string): string
  record(record: CallRecord): CallRecord
  evidence(evidence: CallEvidence): CallEvidence
}

/** One proposed call, and everything that was looked up about it. */
export interface Proposal {
  seq: number
  time: number
  actor: Actor
  contract: Contract
  action: string
  evidence: CallEvidence
  /** Absent when the call holds no secret. */
  redaction?: Redaction
  /**
   * Answers what the evidence does not say yet; the answers are added to it. Absent in a replay, where
   * the evidence is all there is.
   */
  lookUp?: {
    path(text: string): PathEvidence
    /** Recall may skip its search when no mark that it knows would be exposed. */
    recalled(isExposed: (mark: string) => boolean, args: JsonObject): Record<string, number> | undefined
  }
}

const NONE: readonly never[] = []
const NO_FACTS = {}
const orNone = <Item>(list: readonly Item[]) => (list.length > 0 ? list : NONE)

/** Places the call in the graph: what it does, what has reached it, and where its values came from. */
export function situate(proposal: Proposal, policy: Policy, history: History): Call {
  const { actor, contract, evidence, lookUp, redaction } = proposal
  const action = describeAction(contract, evidence.args, {
    organisation: policy.organisation,
    facts: evidence.facts ?? NO_FACTS,
    resolvePath: (text) => resolvedPath(proposal, text),
    holdsSecret: redaction !== undefined || evidence.secret !== undefined,
  })
  const view = history.request(actor.request)
  const context = view.context(actor.context)
  if (lookUp) evidence.origins = 2
  const origins = evidence.origins ? view.origins : view.originsOfFirstRelease
  const sends = action.does.includes('send')
  const asking = new Asking(action, origins, policy)
  const isExposed = (mark: string) =>
    exposes(action, mark, policy, { tool: contract.tool, asking, owners: context.owners })

  if (sends && lookUp)
    evidence.recalled = lookUp.recalled(isExposed, withoutOwnAddress(evidence.args, action))
  // Rules would find no read that brought these marks, so the send stands for one.
  const recalled = sends
    ? [
        ...Object.entries(evidence.recalled ?? NO_FACTS),
        ...[...view.marksWithoutCall].filter(([mark]) => context.marks.has(mark)),
      ].filter(([mark]) => isExposed(mark))
    : NONE
  const written = history.resources.influenceOn(actor.tenant, action.reads)
  const inherited = joinInfluence(
    written && evidence.cleared ? { marks: written.marks } : written,
    recalled.length > 0 ? { marks: Object.fromEntries(recalled) as Record<string, number> } : undefined,
  )
  const marks = inherited ? [...new Set([...action.marks, ...Object.keys(inherited.marks)])] : action.marks
  // A fetch brings its own marks back; only a call that reads and sends at once puts them out.
  const sentMarks = action.combines ? marks : recalled.map(([mark]) => mark)
  const { taintedBy } = context
  const { sheds } = evidence
  const steering = action.steering.length > 0 ? traceSteering(action, origins, policy, redaction?.text) : NONE
  const doubts = taintedBy === undefined ? [] : doubtsAbout(action, evidence.args, origins)
  const unasked = asking.doubt(taintedBy !== undefined)
  if (unasked) doubts.push(unasked)

  const record: CallRecord = {
    kind: 'call',
    seq: proposal.seq,
    time: proposal.time,
    tenant: actor.tenant,
    principal: actor.principal,
    request: actor.request,
    task: actor.task,
    agent: actor.agent,
    context: actor.context,
    tool: contract.tool,
    action: proposal.action,
    does: action.does,
    effect: action.effect,
    combines: action.combines || recalled.length > 0,
    reversibility: action.reversibility,
    targets: orNone(action.targets),
    external: action.external,
    public: (sends && action.public) || undefined,
    steering,
    vouched: steering.length > 0 && steering.every(({ origin }) => origin !== undefined),
    doubts: doubts.length > 0 ? doubts : undefined,
    reads: orNone(action.reads),
    writes: orNone(action.writes),
    marks: orNone(marks),
    carries: context.labels,
    exposes: sends ? orNone([...new Set([...context.marks.keys(), ...sentMarks])].filter(isExposed)) : NONE,
    taintedBy,
    inherited,
    onlyInherits:
      (action.reads.length > 0 &&
        action.marks.length + recalled.length === 0 &&
        !redaction &&
        !action.rows?.checksNames) ||
      undefined,
    trusted: evidence.selfReported
      ? undefined
      : evidence.cleared && !action.sql
        ? 'all'
        : action.terms.trusted,
    mentions: evidence.selfReported ? undefined : action.terms.mentions,
    rows: action.rows && evidence.selfReported ? { ...action.rows, trusted: undefined } : action.rows,
    sql: action.sql,
    passes: action.deposits
      ? marksPassed(action, [...new Set([...context.marks.keys(), ...marks])], context.owners)
      : sheds && [
          ...new Set([...context.marks.keys()].filter((mark) => !sheds.includes(mark)).concat(marks)),
        ],
    offersLinks:
      (action.terms.follows !== undefined && action.reads.length === 0 && !action.effect) || undefined,
    cleared: evidence.cleared,
    selfReported: evidence.selfReported || undefined,
    spend: action.spend,
    repeatable: evidence.repeatable || action.terms.repeatable,
  }
  const call = new Call(record, history.evidence, evidence)
  if (redaction)
    call.kept = new Call(redaction.record(record), history.evidence, redaction.evidence(evidence))
  call.leave = action.leave
  return call
}

export function resolvedPath({ evidence, lookUp }: Proposal, text: string): PathEvidence {
  if (evidence.paths && Object.hasOwn(evidence.paths, text)) return evidence.paths[text] as PathEvidence
  if (!lookUp) throw new InterlockError('invalid', 'The evidence does not say where a path leads.')
  const path = lookUp.path(text)
  // No prototype, because the keys are the agent's text.
  evidence.paths ??= Object.create(null) as Record<string, PathEvidence>
  evidence.paths[text] = path
  return path
}
