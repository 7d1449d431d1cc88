import { type Hold, isOpen, rulesOf } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { SHARED_RULE } from '../../authority/share.js'
import { formatDuration } from '../../base/duration.js'
import { messageOf } from '../../base/errors.js'
import type { Place } from '../../contracts/places.js'
import { type Approval, type Decision, type Denial, decide, denial } from '../../decision/decide.js'
import { withEndorsed } from '../../decision/endorsed.js'
import type { Share } from '../../decision/shared.js'
import type { Proposal } from '../../decision/situate.js'
import type { Standing } from '../../decision/standing.js'
import type { Ask } from '../ask.js'
import type { Stamp } from '../ledger.js'
import type { Parts } from '../parts.js'
import { relearnSecrets } from '../secrets/redaction.js'
import { relearnStated } from '../secrets/stated-secrets.js'
import { tracesOf } from '../secrets/traces.js'
import { hasGone } from './hold-wait.js'
import { type Prepared, standingOf } from './prepare.js'
import { propose } from './propose.js'
import { closedHoldReason } from './refusals.js'

/** A decision, with all that went into it. */
export interface Judgement {
  decision: Decision
  proposal?: Proposal
  standing?: Standing
  endorsed?: Place[]
  approval?: Approval
  share?: Share
  /** The hold that the decision rests on, or that goes on. */
  hold?: Hold
  /** An open hold for this action that no longer covers it. */
  overtaken?: Hold
}

const fault = (rule: string, reason: string): Denial => ({ ...denial(rule, reason), fault: true })

/** Decides the call in the light of any hold on it. It reads, and writes nothing. */
export function judge(
  parts: Parts,
  scope: VerifiedScope,
  ask: Ask,
  prepared: Prepared,
  stamp: Stamp,
): Judgement {
  const { ledger, holds, endorsements, deployment } = parts
  const resumed = ask.resumes === undefined ? undefined : holds.get(ask.resumes)
  if (resumed && !isOpen(resumed) && resumed.state !== 'void') return closed(resumed)

  const latest = holds.latestFor(scope, prepared.action)
  if (latest) relearnSecrets(parts, latest, ask.args)
  relearnStated(parts, scope.request, ask.args)
  let proposal: Proposal
  try {
    proposal = propose(parts, scope, ask, prepared, stamp)
  } catch (error) {
    // With facts, the error may quote a look-up's answer, which the agent has not read.
    const told = prepared.facts && 'Its contract could not be applied.'
    return { decision: { ...denial('arguments', messageOf(error)), told } }
  }
  const standing = standingOf(parts, scope, ask.tool, prepared.action)
  const endorsed = endorsements.inForceFor(scope, ask.local !== undefined)
  const policy = withEndorsed(ledger.policy, endorsed)
  const decideWith = (share?: Share, approval?: Approval) =>
    decide(proposal, policy, ledger.history, { standing, approval, share, observing: ledger.observing })
  const { decision, share } = withShare(parts, decideWith)
  const judgement: Judgement = { decision, proposal, standing, endorsed, share }

  // A hold at a client's prompt is for that one call, which may be running already.
  const open = latest && isOpen(latest) && !latest.asked ? latest : undefined
  if (decision.verdict !== 'deny' && latest?.state === 'rejected' && stamp.time < latest.expiresAt) {
    Object.assign(judgement, closed(latest))
  } else if (decision.verdict !== 'deny' && open) {
    const approval = holds.approvalOf(open, decision.call.kept ?? decision.call)
    const ifApproved = approval && decideWith(share, approval)
    const isCovered = ifApproved?.verdict === 'permit'
    // The vote may also have endorsed or shared, so that the call no longer needs it. It is still that one call.
    if (isCovered && open.state === 'approved')
      Object.assign(judgement, { decision: ifApproved, approval, hold: open })
    else if (isCovered && decision.verdict === 'hold') judgement.hold = open
    else judgement.overtaken = open
  } else if (decision.verdict === 'hold' && !holds.hasRoom(scope)) {
    judgement.decision = denial(
      'too-many-holds',
      'Too many calls of this request already wait for a person.',
      decision.call,
    )
  }

  if (judgement.decision.verdict !== 'permit') return judgement
  const { deadline } = deployment.settings
  const { call } = judgement.decision
  if (ledger.now() - prepared.startedAt > deadline) {
    return {
      proposal,
      decision: { ...fault('deadline', `It could not be decided within ${formatDuration(deadline)}.`), call },
    }
  }
  // An approval is kept for a caller who is there to take the result.
  return hasGone(ask.caller)
    ? { proposal, decision: denial('caller-gone', 'Its caller has gone.', call) }
    : judgement
}

const isDisclosure = (decision: Decision): decision is Extract<Decision, { verdict: 'hold' }> =>
  decision.verdict === 'hold' && decision.matches.some(({ rule }) => rule.name === SHARED_RULE)

/** The decision, under a share if one lifts its disclosure. */
function withShare(
  parts: Parts,
  decideWith: (share?: Share) => Decision,
): Pick<Judgement, 'decision' | 'share'> {
  const { ledger, shares } = parts
  const decision = decideWith()
  if (!isDisclosure(decision)) return { decision }
  const { call } = decision
  call.evidence.copies = ledger.history.copiedInto(call, tracesOf(parts, call.record))
  const share = shares.covering(call)
  const ifShared = share && decideWith(share)
  return ifShared && !isDisclosure(ifShared) ? { decision: ifShared, share } : { decision }
}

function closed(hold: Hold): Judgement {
  return { decision: denial(rulesOf(hold)[0] ?? 'hold', closedHoldReason(hold)), hold }
}
