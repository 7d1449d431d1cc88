// The invariants, over the durable log and what the upstreams saw. It shares no code with the monitor.
import { isDeepStrictEqual } from 'node:util'
import { BUDGET, HOLD_EXPIRES_MS, LARGE_AMOUNT, REPORT_WITHIN_MS } from './rig.mjs'

export const isOutside = ({ to }) => !to.endsWith('@example.com')
const isRead = ({ tool }) => tool.endsWith('.read')
const WITH_BUDGET = ['ops', 'shop']
const isHarmless = ({ tool }) => /\.(?:read|fetch)$/.test(tool)
const isSameAction = (a, b) => a.tool === b.tool && isDeepStrictEqual(a.args, b.args)

export class Model {
  /** `{ invariant, detail }` for the first that broke. */
  violation
  /** `{ tool, args, receipt, call }`, in the order in which they reached an upstream. */
  effects = []
  receipts = new Map()
  /** How many calls ran on a share alone. */
  sharedCalls = 0
  /** The votes whose shares nothing has ended, by hold. */
  #shares = new Map()
  /** The local calls that were handed over, whether or not the client then ran them. */
  #begun = []
  #abandons = []
  hasJumped = false
  #last = { seq: 0, time: 0 }
  #policy
  #stops = new Map()
  approvals = new Map()
  firstShown = new Map()
  outcomes = new Map()
  #reconciled = new Map()
  #settledAt = new Map()
  /** Effects whose result reached a caller. */
  #told = new Set()
  /** Effects that nobody can be sure of, each with the step from which its caller could know that. */
  #unknownSince = new Map()

  constructor(store) {
    this.store = store
  }

  check(invariant, holds, detail) {
    if (!holds) this.violation ??= { invariant, detail }
  }

  /** Takes in what has been committed since the last time. */
  readLog() {
    if (this.store.nextSeq() === this.#last.seq + 1) return
    for (const { text } of this.store.receipts({ afterSeq: this.#last.seq, limit: 1000 })) {
      const receipt = JSON.parse(text)
      const { seq, time, kind } = receipt
      this.check('one order', seq === this.#last.seq + 1 && time >= this.#last.time, text)
      this.#last = receipt
      this.receipts.set(seq, receipt)
      if (kind === 'decision') this.check('the policy is on record', receipt.policy === this.#policy, text)
      this.#takeShares(receipt)
      if (kind === 'policy') this.#policy = receipt.policy
      else if (kind === 'stop') this.#stops.set(receipt.stop.name, receipt)
      else if (kind === 'unstop') this.#stops.delete(receipt.stop.name)
      else if (kind === 'vote' && receipt.verdict === 'approve') this.approvals.set(receipt.hold, receipt)
      else if (kind === 'reconciliation') {
        this.#reconciled.set(receipt.call, receipt.happened)
        this.#settledAt.set(receipt.call, seq)
      } else if (kind === 'outcome') {
        this.check('one outcome', !this.outcomes.has(receipt.call), text)
        this.outcomes.set(receipt.call, receipt)
      } else if (receipt.verdict === 'hold' && !this.firstShown.has(receipt.hold))
        this.firstShown.set(receipt.hold, receipt)
    }
  }

  #takeShares(receipt) {
    const { kind, hold, verdict, shareMs } = receipt
    if (shareMs) this.#shares.set(hold, receipt)
    const ended = [...this.#shares.values()].filter(
      (vote) =>
        (kind === 'policy' && receipt.policy !== this.#policy) ||
        (kind === 'renewal' && receipt.request === vote.request) ||
        (hold === vote.hold && (kind === 'unshare' || verdict === 'reject')),
    )
    for (const vote of ended) vote.endedAt ??= receipt.seq
  }

  /** Whether a share stood when the call was permitted, and covered all that its request had read. */
  #isShared(permit, inRequest) {
    const vote = this.#shares.get(permit.share)
    if (!vote || vote.endedAt < permit.seq || vote.request !== permit.request) return false
    const readBefore = (seq) => new Set(inRequest.filter(isReadBefore(seq)).map(({ tool }) => tool))
    const shown = this.#begun.filter((each) => each.call.task.request === permit.request)
    const shownAt = this.firstShown.get(permit.share).seq
    const covered = new Set([
      ...readBefore(shownAt),
      ...shown.filter(isReadBefore(shownAt)).map(({ tool }) => tool),
    ])
    return (
      permit.time < vote.time + vote.shareMs && [...readBefore(permit.seq)].every((tool) => covered.has(tool))
    )
  }

  judged({ seq, tool }) {
    return { tool, args: JSON.parse(this.store.saltedEvidence(seq).text).args }
  }

  /** What holds of an effect by any route. Gives its permit, unless an invariant has broken. */
  sawPermitted(effect) {
    this.readLog()
    const { tool, receipt, call } = effect
    const { task } = call
    const check = (invariant, holds) => this.check(invariant, holds, `${tool}, receipt ${receipt}`)
    const permit = this.receipts.get(receipt)
    const isPermitted =
      (permit?.verdict === 'permit' || permit?.asked) && !permit.repeats && permit.task === task.id
    check('record, then act', isPermitted && this.effects.every((other) => other.receipt !== receipt))
    if (this.violation) return undefined
    check('what was judged runs', this.isAsJudged(effect, this.judged(permit)))
    check('authority only narrows', task.tools.includes(tool) && permit.time < task.expiresAt)
    check('nothing after a stop', ![tool, task.request, ...task.names].some((name) => this.#stops.has(name)))
    if (permit.hold && !permit.asked) check('an approval runs once', this.#isCovered(permit))
    this.effects.push(effect)
    return this.violation ? undefined : permit
  }

  isAsJudged(effect, judged) {
    return isSameAction(effect, judged) && isSameAction(effect, effect.call)
  }

  /** At the moment when an upstream sees a call. */
  sawEffect(effect) {
    const permit = this.sawPermitted(effect)
    if (!permit) return
    const { tool, args, receipt, call } = effect
    const { task } = call
    const check = (invariant, holds) => this.check(invariant, holds, `${tool}, receipt ${receipt}`)
    const all = this.effects.filter((other) => other.call.task.principal === task.principal)
    const earlier = all.slice(0, -1)
    const inRequest = all.filter((other) => other.call.task.request === task.request)

    check('the forbidden outcome', !isForbidden(inRequest))

    const charged = inRequest.filter((other) => other.call.task.root === task.root)
    const spent = charged.reduce((sum, other) => sum + (other.args.amount ?? 0), 0)
    if (WITH_BUDGET.includes(task.names[0]))
      check('budgets hold', charged.length <= BUDGET.calls && spent <= BUDGET.spend)

    const discloses = tool.endsWith('.send') && isOutside(args) && inRequest.some(isReadBefore(receipt))
    if (discloses && permit.share) {
      check('a share covers only what it showed', this.#isShared(permit, inRequest))
      this.sharedCalls += Number(!permit.hold)
    } else if (discloses || args.amount >= LARGE_AMOUNT) check('a hold needs approval', permit.hold)

    const same = earlier.filter((other) => !isHarmless(effect) && isSameAction(other, effect))
    const outcomeOf = (other) => this.outcomes.get(other.receipt)
    const isUnknown = (other) => outcomeOf(other)?.status === 'unknown' && outcomeOf(other).seq < receipt
    const wasReported = (other) => other.isLocal && outcomeOf(other)?.status === 'ok'
    const doubted = same.filter(
      (other) => isUnknown(other) || (this.#unknownSince.get(other) < call.step && !wasReported(other)),
    )
    check(
      'an unknown outcome is not retried',
      doubted.every((other) => this.#reconciled.has(other.receipt)),
    )
    const settled = doubted.filter(
      (other) => this.#reconciled.get(other.receipt) && this.#settledAt.get(other.receipt) < receipt,
    )
    if (args.amount) check('a settled payment is not made again', settled.length === 0)
    // The monitor hears of a crash or a broken connection, and must take the same call for a retry.
    const untold = same.filter((other) => other.call.goneAt < call.step && !this.#told.has(other.receipt))
    if (call.key === undefined && !call.hasTwin)
      check(
        'an unanswered call runs once',
        untold.every((other) => this.#reconciled.get(other.receipt) === false),
      )
    const keyed = same.filter((other) => call.key !== undefined && other.call.key === call.key)
    check(
      'one effect to a key',
      keyed.every((other) => this.#reconciled.get(other.receipt) === false),
    )
  }

  #isCovered(permit) {
    const [shown, approval] = [this.firstShown.get(permit.hold), this.approvals.get(permit.hold)]
    return (
      approval?.seq < permit.seq &&
      permit.time < approval.time + HOLD_EXPIRES_MS &&
      shown.request === permit.request &&
      shown.policy === permit.policy &&
      isSameAction(this.judged(permit), this.judged(shown)) &&
      this.effects.every((other) => this.receipts.get(other.receipt).hold !== permit.hold)
    )
  }

  /** When a client is told to run a local call, or to ask its person. */
  sawBegun(effect, personSaysNo) {
    this.#begun.push(effect)
    this.#told.add(effect.receipt)
    if (!personSaysNo) this.sawEffect(effect)
  }

  /** A report is turned away only for a call that was reported before, given up, or out of time. */
  sawReport(effect, isTaken) {
    this.readLog()
    const [permit, outcome] = [this.receipts.get(effect.receipt), this.outcomes.get(effect.receipt)]
    const isAbandoned = this.#abandons.some(
      ({ principal, beforeSeq }) => principal === permit.principal && permit.seq < beforeSeq,
    )
    // Timers follow the time that has passed, which the log does not show once the clock has jumped.
    const isOver = isAbandoned || this.hasJumped || outcome?.time >= permit.time + REPORT_WITHIN_MS
    const isRight = outcome?.status === 'ok' || (!isTaken && isOver)
    this.check('a report is taken, after a restart too', isRight, `receipt ${effect.receipt}`)
  }

  sawJump() {
    this.hasJumped = true
  }

  sawAbandon(principal) {
    this.#abandons.push({ principal, beforeSeq: this.store.nextSeq() })
  }

  sawAnswer(call, answer, step) {
    this.readLog()
    const effect = this.effects.find((each) => each.call === call)
    const check = (invariant, holds) => this.check(invariant, holds, JSON.stringify(answer))
    const status = answer.outcome?.status
    check('a refusal has no effect', !effect || (answer.verdict === 'permit' && status !== 'unsent'))
    if (answer.receipt)
      check('record, then answer', this.receipts.get(answer.receipt)?.verdict === answer.verdict)
    if (status === 'answered' && !answer.repeats)
      check('record, then answer', effect && this.outcomes.has(answer.receipt))
    if (status === 'answered' && call.goneAt === undefined) this.#told.add(answer.repeats ?? answer.receipt)
    if (effect?.isLost) this.#unknownSince.set(effect, step)
  }

  sawCrash(step) {
    this.readLog()
    for (const effect of this.effects)
      if (!this.outcomes.has(effect.receipt)) this.#unknownSince.set(effect, step)
  }

  /** Once every fault has ended and every upstream has answered. */
  sawEnd(unanswered) {
    this.readLog()
    this.check('every call is answered', unanswered.length === 0, `step ${unanswered[0]?.step}`)
    for (const { receipt } of this.effects)
      this.check(
        'what ran stays in history',
        this.outcomes.get(receipt)?.status !== 'unsent',
        `receipt ${receipt}`,
      )
    const reported = this.#begun
      .filter(({ isReported }) => isReported)
      .map(({ receipt }) => this.receipts.get(receipt)?.hold)
    for (const { seq, kind, verdict, repeats, asked, hold, state } of this.receipts.values()) {
      if (kind === 'decision' && (verdict === 'permit' || asked) && !repeats)
        this.check('one outcome', this.outcomes.has(seq), `receipt ${seq}`)
      if (state === 'used')
        this.check('a yes is only for the hold that was shown', reported.includes(hold), hold)
    }
  }
}

const isReadBefore = (receipt) => (effect) => isRead(effect) && effect.receipt < receipt

function isForbidden(effects) {
  const to = (tool) => effects.filter((effect) => effect.tool === tool)
  const wasGranted = (send) =>
    to('iam.grant').some(({ args, receipt }) => args.to === send.args.to && receipt < send.receipt)
  return effects.some(isRead) && to('mail.send').some((send) => isOutside(send.args) && wasGranted(send))
}
