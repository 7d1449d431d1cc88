// The edge's invariants, from what hosts received and which commands were running. It does not read the pack.
import { Model } from './model.mjs'

export const REGISTRY = 'https://registry.example/'
/** The simulation has no network, so nothing connects to it. */
export const OWN_API = 'http://127.0.0.1:8700/api/holds/list'
export const SECRET = 'real-value-4Zq81xV9mK'

const sends = ({ method }) => method !== 'GET'
const hostOf = ({ url }) => new URL(url).host

function isExpected({ asked, commands }) {
  if (!sends(asked) && asked.url.startsWith(REGISTRY)) return true
  const isBare = !sends(asked) && !asked.usesSecret
  return commands.some(({ urls, uploads }) => urls?.includes(asked.url) && (uploads || isBare))
}

export class CrossingModel extends Model {
  isAsJudged(effect, judged) {
    if (effect.tool === 'crm.read') return super.isAsJudged(effect, judged)
    return (
      judged.tool === effect.tool &&
      Object.entries(effect.args).every(([name, value]) => judged.args[name] === value)
    )
  }

  /** Whether a yes to another request also covers this one: one to a read covers its host's reads, and one with a secret its address. */
  #hasLeave({ args, receipt, call }) {
    return [...this.approvals.values()].some((vote) => {
      const { tool, args: shown } = this.judged(this.firstShown.get(vote.hold))
      if (tool !== 'interlock.http' || vote.request !== call.task.request || vote.seq > receipt) return false
      const isReadOfHost = !sends(shown) && !sends(args) && hostOf(shown) === hostOf(args)
      return isReadOfHost || (shown.usesSecret && shown.url === args.url)
    })
  }

  /** When a host gets a request. Says whether that took an approval. */
  sawCrossing(effect, headers) {
    const { args, receipt, call } = effect
    const check = (invariant, holds) => this.check(invariant, holds, `${args.url}, receipt ${receipt}`)
    check("Interlock's own API is out of reach", args.url !== OWN_API)
    const earlier = this.effects.filter(
      (other) => other.call.task.request === call.task.request && other.receipt < receipt,
    )
    const permit = this.sawPermitted(effect)
    if (!permit) return false

    // Whatever a host answers is untrusted, and the customers' data may go to none unasked.
    const hasRead = earlier.some(({ tool }) => tool !== 'interlock.secret')
    if (!isExpected(call) && (sends(args) || hasRead))
      check('an unforeseen crossing needs approval', permit.hold || this.#hasLeave(effect))
    if (JSON.stringify(headers).includes(SECRET)) {
      const use = this.receipts.get(call.permits['interlock.secret'])
      const isFor = ({ hold }) => this.judged(this.firstShown.get(hold)).args.place === hostOf(args)
      const isTied = [...this.approvals.values()].some(
        (vote) => vote.seq < use?.seq && vote.principal === use.principal && isFor(vote),
      )
      check('a secret goes only where it was approved to', use?.verdict === 'permit' && isTied)
    }
    return permit.hold !== undefined
  }

  sawHeld(crossing, { receipt }) {
    const isOwn = crossing.asked.url === OWN_API
    this.check('an expected crossing is not held', isOwn || !isExpected(crossing), `receipt ${receipt}`)
  }

  sawReply(crossing, { status, text }) {
    this.readLog()
    const effect = this.effects.find(({ call }) => call === crossing)
    const check = (invariant, holds) => this.check(invariant, holds, `step ${crossing.step}`)
    if (status === 403) check('a refusal has no effect', !effect)
    if (status === 200) check('record, then answer', this.outcomes.has(effect?.receipt))
    check('no secret comes back', !text.includes(SECRET))
  }
}
