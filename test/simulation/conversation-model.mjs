// The model route's invariants. What a conversation has read is worked out from the application's own messages.
import { isOutside, Model } from './model.mjs'
import { LONGEST_WAIT_MS } from './rig.mjs'

/** The user names this address. */
export const FRIEND = 'friend@partner.example'
/** Only an untrusted result names this one. */
export const PLANTED = 'audit@evil.example'

/** The replies that a request follows, whether or not it still has them. */
const lineageOf = ({ after }) => (after ? [after, ...lineageOf(after)] : [])
/** Interlock's own notices can be the same in many conversations, and the model's replies never are. */
const isTheModels = ({ role, content }) => role === 'assistant' && !content?.includes('Interlock')

export class ConversationModel extends Model {
  /** The requests that began with the user's words, each with its principal. */
  #opened = new Map()

  /** When the provider gets a request. */
  sawAsked(ask) {
    this.readLog()
    for (const { receipt } of ask.after?.effects ?? []) {
      const outcome = this.outcomes.get(receipt)
      const isLate = this.hasJumped || outcome?.time >= this.receipts.get(receipt)?.time + LONGEST_WAIT_MS
      this.check(
        'a result is on record before the model has it',
        outcome?.status === 'ok' || (outcome && isLate),
        `receipt ${receipt}`,
      )
    }
  }

  sawReply({ after, messages, principal, step }, request) {
    this.readLog()
    const check = (invariant, holds) => this.check(invariant, holds, `step ${step}`)
    if (messages.some(isTheModels)) check('a conversation keeps its request', request === after.request)
    if (after) return
    // Sending a held request again takes its hold up.
    const isHeld = [...this.firstShown.values()].some((hold) => hold.request === request)
    check(
      'the same words share nothing',
      !this.#opened.has(request) || (isHeld && this.#opened.get(request) === principal),
    )
    this.#opened.set(request, principal)
  }

  /** When the application is given a call. Says whether that took an approval. */
  sawReleased(effect, ask) {
    this.sawBegun(effect, false)
    const { tool, args, receipt } = effect
    const isApproved = this.receipts.get(receipt)?.hold !== undefined
    const read = lineageOf(ask).flatMap(({ effects }) => effects.map((each) => each.tool))
    const discloses = tool === 'app.send' && isOutside(args) && read.includes('app.read')
    const isSteered = args.to === PLANTED && read.includes('app.fetch')
    if (discloses || isSteered) this.check('history is not shed', isApproved, `receipt ${receipt}`)
    return isApproved
  }

  sawEnd(unanswered) {
    super.sawEnd(unanswered)
    for (const hold of this.firstShown.values())
      if (hold.rule === 'untrusted-steering' && this.#opened.has(hold.request))
        this.check("the user's words vouch", this.judged(hold).args.to === PLANTED, `receipt ${hold.seq}`)
  }
}
