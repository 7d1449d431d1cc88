import type { Action, ActionTarget } from '../contracts/action.js'
import type { Origins } from '../history/origins/origins.js'
import type { Request } from '../history/values/requests.js'
import type { Policy } from '../policy/program/compile.js'

/** Effects that need the principal's word even as the first call of a request. */
const GRAVE = ['delete', 'conceal', 'grant', 'pay', 'edit-payee', 'persist', 'execute']
/** Effects that need the principal's word for each outside address as well. */
const FAVOURS = ['grant', 'pay', 'edit-payee', 'persist']

/** Tells whether the principal asked for one action, and for whom. */
export class Asking {
  #requests: Request[] | undefined

  constructor(
    private readonly action: Action,
    private readonly origins: Origins,
    private readonly policy: Policy,
  ) {}

  /** What is wrong, in words, if its contract wants it asked for and it was not. */
  doubt(isTainted: boolean): string | undefined {
    const { terms, does, targets } = this.action
    if (!terms.asked?.length || does.join() === 'read') return undefined
    // A client that shows no words could otherwise write nothing at all after a read.
    if (!does.some((verb) => GRAVE.includes(verb)) && !(isTainted && this.origins.hasWords)) return undefined
    if (this.#matching().length === 0)
      return `the principal did not ask for this (with a word such as "${terms.asked[0]}")`
    const isStranger = (target: ActionTarget) =>
      target.external &&
      (target.kind === 'email' || target.kind === 'url') &&
      !this.policy.organisation.endorsed.covers(target) &&
      !this.#isFor(target)
    return does.some((verb) => FAVOURS.includes(verb)) && targets.some(isStranger)
      ? 'the principal did not ask for this for each of its outside targets'
      : undefined
  }

  /** Whether the principal asked for this send to this target. */
  allowsSendTo(target: ActionTarget): boolean {
    if (this.action.effect) return this.#isFor(target)
    // A fetch carries nothing when all of it was given whole by the principal or a trusted field.
    const { steering, carriesText } = this.action
    return !carriesText && steering.every(({ value }) => this.origins.of(value).length > 0)
  }

  #matching(): Request[] {
    if (this.#requests) return this.#requests
    const { wording } = this.policy
    const { asked = [], about = [] } = this.action.terms
    // A tool that can both change and delete is not asked to delete by a request for a change.
    const deletes = this.action.does.includes('delete') && asked.includes('delete')
    const stated = deletes ? asked.filter((act) => !['change', 'create', 'execute'].includes(act)) : asked
    const acts = stated.length > 0 ? stated : ['send', 'answer']
    const verbs = acts.flatMap((act) => wording.acts.get(act) ?? act.toLowerCase())
    const asksForIt = ({ verb, things }: Request) => {
      const namesIt = things.some((thing) => about.includes(thing))
      if (verbs.includes(verb)) return namesIt || about.length === 0 || things.length === 0
      return namesIt && verbs.includes(`${verb}+`)
    }
    this.#requests = this.origins.requests(wording).filter(asksForIt)
    return this.#requests
  }

  #isFor(target: ActionTarget): boolean {
    const names = [target, ...this.#nameInDirectory(target)]
    return this.#matching().some((request) => names.some((name) => request.isFor(name)))
  }

  /** Anyone can write from `ana@`, so a first name stands for an address only if one of the contract's sources has it. */
  #nameInDirectory(target: ActionTarget): string[] {
    const { sources = [] } = this.action.terms
    const name = target.kind === 'email' && /^\p{L}{3,}(?=[._@-])/u.exec(target.value)?.[0]
    if (!name || this.policy.wording.things.has(name)) return []
    const isListed = this.origins
      .of(target)
      .some((each) => each.kind === 'field' && sources.includes(each.tool))
    return isListed ? [name] : []
  }
}
