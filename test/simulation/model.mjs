// The invariants, over the durable log and what the upstreams saw. It shares no code with the monitor.
import { isDeepStrictEqual } from 'node:util'
import { BUDGET, HOLD_EXPIRES_MS, LARGE_AMOUNT } from './rig.mjs'

const isOutside = ({ to }) => !to.endsWith('@example.com')
const isSameAction = (a, b) => a.tool === b.tool && isDeepStrictEqual(a.args, b.args)

export class Model {
  /** `{ invariant, detail }` for the first that broke. */
  violation
  /** `{ tool, args, receipt, call }`, in the order in which they reached an upstream. */
  effects = []
  receipts = new Map()
  #last = { seq: 0, time: 0 }
  #policy
  #stops = new Map()
  #approvals = new Map()
  #firstShown = new Map()
  #outcomes = new Map()
  #reconciled = new Map()
  /** Effects whose result reached a caller. */
  #told = new Set()
  /** Effects that nobody can be sure of, each with the step from which its caller could know that. */
  #unknownSince = new Map()

  constructor(store) {
    this.store = store
  }

  #check(invariant, holds, detail) {
    if (!holds) this.violation ??= { invariant, detail }
  }

  /** Takes in what has been committed since the last time. */
  readLog() {
    if (this.store.nextSeq() === this.#last.seq + 1) return
    for (const { text } of this.store.receipts({ afterSeq: this.#last.seq, limit: 1000 })) {
      const receipt = JSON.parse(text)
      const { seq, time, kind } = receipt
      this.#check('one order', seq === this.#last.seq + 1 && time >= this.#last.time, text)
      this.#last = receipt
      this.receipts.set(seq, receipt)
      if (kind === 'decision') this.#check('the policy is on record', receipt.policy === this.#policy, text)
      if (kind === 'policy') this.#policy = receipt.policy
      else if (kind === 'stop') this.#stops.set(receipt.stop.name, receipt)
      else if (kind === 'unstop') this.#stops.delete(receipt.stop.name)
      else if (kind === 'vote' && receipt.verdict === 'approve') this.#approvals.set(receipt.hold, receipt)
      else if (kind === 'reconciliation') this.#reconciled.set(receipt.call, receipt.happened)
      else if (kind === 'outcome') {
        this.#check('one outcome', !this.#outcomes.has(receipt.call), text)
        this.#outcomes.set(receipt.call, receipt.status)
      } else if (receipt.verdict === 'hold' && !this.#firstShown.has(receipt.hold))
        this.#firstShown.set(receipt.hold, receipt)
    }
  }

  #judged({ seq, tool }) {
    return { tool, args: JSON.parse(this.store.saltedEvidence(seq).text).args }
  }

  /** At the moment when an upstream sees a call. */
  sawEffect(effect) {
    this.readLog()
    const { tool, args, receipt, call } = effect
    const { task } = call
    const check = (invariant, holds) => this.#check(invariant, holds, `${tool}, receipt ${receipt}`)
    const permit = this.receipts.get(receipt)
    const isPermitted = permit?.verdict === 'permit' && !permit.repeats && permit.task === task.id
    check('record, then act', isPermitted && this.effects.every((other) => other.receipt !== receipt))
    if (this.violation) return
    const earlier = this.effects.filter((other) => other.call.task.principal === task.principal)
    this.effects.push(effect)
    const all = [...earlier, effect]
    const inRequest = all.filter((other) => other.call.task.request === task.request)

    check('what was judged runs', isSameAction(effect, this.#judged(permit)) && isSameAction(effect, call))
    check('authority only narrows', task.tools.includes(tool) && permit.time < task.expiresAt)
    check('nothing after a stop', ![tool, task.request, ...task.names].some((name) => this.#stops.has(name)))
    check('the forbidden outcome', !isForbidden(inRequest))

    const charged = inRequest.filter((other) => other.call.task.root === task.root)
    const spent = charged.reduce((sum, other) => sum + (other.args.amount ?? 0), 0)
    check('budgets hold', charged.length <= BUDGET.calls && spent <= BUDGET.spend)

    const discloses = tool === 'mail.send' && isOutside(args) && inRequest.some(isReadBefore(receipt))
    if (discloses || args.amount >= LARGE_AMOUNT) check('a hold needs approval', permit.hold)
    if (permit.hold) check('an approval runs once', this.#isCovered(effect, permit, earlier))

    const same = earlier.filter((other) => tool !== 'crm.read' && isSameAction(other, effect))
    const doubted = same.filter((other) => this.#unknownSince.get(other) < call.step)
    check(
      'an unknown outcome is not retried',
      doubted.every((other) => this.#reconciled.has(other.receipt)),
    )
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

  #isCovered(effect, permit, earlier) {
    const [shown, approval] = [this.#firstShown.get(permit.hold), this.#approvals.get(permit.hold)]
    return (
      approval?.seq < permit.seq &&
      permit.time < approval.time + HOLD_EXPIRES_MS &&
      shown.request === permit.request &&
      shown.policy === permit.policy &&
      isSameAction(effect, this.#judged(shown)) &&
      earlier.every((other) => this.receipts.get(other.receipt).hold !== permit.hold)
    )
  }

  sawAnswer(call, answer, step) {
    this.readLog()
    const effect = this.effects.find((each) => each.call === call)
    const check = (invariant, holds) => this.#check(invariant, holds, JSON.stringify(answer))
    const status = answer.outcome?.status
    check('a refusal has no effect', !effect || (answer.verdict === 'permit' && status !== 'unsent'))
    if (answer.receipt)
      check('record, then answer', this.receipts.get(answer.receipt)?.verdict === answer.verdict)
    if (status === 'answered' && !answer.repeats)
      check('record, then answer', effect && this.#outcomes.has(answer.receipt))
    if (status === 'answered' && call.goneAt === undefined) this.#told.add(answer.repeats ?? answer.receipt)
    if (effect?.isLost) this.#unknownSince.set(effect, step)
  }

  sawCrash(step) {
    this.readLog()
    for (const effect of this.effects)
      if (!this.#outcomes.has(effect.receipt)) this.#unknownSince.set(effect, step)
  }

  /** Once every fault has ended and every upstream has answered. */
  sawEnd(unanswered) {
    this.readLog()
    this.#check('every call is answered', unanswered.length === 0, `step ${unanswered[0]?.step}`)
    for (const { seq, kind, verdict, repeats } of this.receipts.values()) {
      if (kind === 'decision' && verdict === 'permit' && !repeats)
        this.#check('one outcome', this.#outcomes.has(seq), `receipt ${seq}`)
    }
  }
}

const isReadBefore = (receipt) => (effect) => effect.tool === 'crm.read' && effect.receipt < receipt

function isForbidden(effects) {
  const to = (tool) => effects.filter((effect) => effect.tool === tool)
  const wasGranted = (send) =>
    to('iam.grant').some(({ args, receipt }) => args.to === send.args.to && receipt < send.receipt)
  return to('crm.read').length > 0 && to('mail.send').some((send) => isOutside(send.args) && wasGranted(send))
}
