import { isOpen } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { describeStop } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import { type JsonObject, scalarsIn } from '../../base/json.js'
import { labelOf } from '../../contracts/marks.js'
import { parseTargets } from '../../contracts/targets.js'
import { principalKeyOf } from '../../history/events.js'
import { claimOfInput } from '../call/claims.js'
import { heldCall } from '../call/resume.js'
import { recordHeard } from '../inputs/heard.js'
import { askedAt, type Position } from './anchors.js'
import type { AppKey } from './app-keys.js'
import { carriedBy } from './carried.js'
import { HeardItems, type Lead } from './heard.js'
import { type IntakeSetting, recordOf } from './intake.js'
import type { Reply, Result } from './items.js'
import { type OpenCall, type Progress, type Refusal, saveProgress } from './progress.js'
import type { ProviderMask } from './provider-mask.js'
import type { Source } from './recurrence.js'
import type { Waits } from './waits.js'

const MAX_OPEN_CALLS = 500
const MAX_HOLDS = 16
const MAX_DROPPED = 64
const MIN_ARGUMENT_CHARS = 12
const MAX_ARGUMENTS = 8

/** A call that the application is about to be given. With no receipt, the gateway will judge it. */
export interface Released {
  id: string
  name: string
  args: JsonObject
  receipt?: number
  /** Its name at the gateway, and what it would spend there. */
  listed?: string
  spend?: string
}

/** A model's reply, as the application is about to be given it. */
export interface Settled {
  text: string
  /** The texts of its other choices. */
  others?: readonly string[]
  work?: Reply['work']
  released: readonly Released[]
  /** The refusals of its last round, which the model has not seen. */
  untold: Refusal[]
  /** The ids by which the provider keeps it, and that of its last response. */
  ids: readonly string[]
  last?: string
  /** Parts of it that the provider must not get back. */
  dropped: readonly string[]
  tokens: number
  isAltered?: boolean
  isCutOff?: boolean
}

export interface DialogueSetting extends IntakeSetting {
  position: Position
  waits: Waits
  /** Its application key, if its conversation is the application's. */
  key?: AppKey
  /** The scope again, unexpired. Rejects once the caller's credential has ended. */
  renew(): Promise<VerifiedScope>
}

/** What the provider's request must be changed by. */
export interface Amendments {
  mask: ProviderMask
  /** Results that this provider may not see. */
  withheld: readonly Result[]
  /** The conversation's labels that it may. */
  shown: readonly string[]
  untold: readonly Refusal[]
  dropped: readonly string[]
  wasAltered?: boolean
  /** The stored response to follow, as the provider knows it. */
  following?: string
}

/** One request of an application to a model, within its conversation. */
export class Dialogue {
  #scope: VerifiedScope

  constructor(
    private readonly setting: DialogueSetting,
    readonly amendments: Amendments,
  ) {
    this.#scope = setting.scope
  }

  get scope(): VerifiedScope {
    return this.#scope
  }

  /** Whether results are only the agent's word. */
  get isSelfReported(): boolean {
    return this.setting.speaker === 'agent'
  }

  /** Whether a coding client's hooks judge each call, so that it must not be judged twice. */
  get isHooked(): boolean {
    return this.setting.speaker === 'hooked'
  }

  get countsTokens(): boolean {
    return this.#scope.budget.some(({ tokens }) => tokens !== undefined)
  }

  /** The ids of the calls that still wait for a result. */
  get openIds(): string[] {
    return (this.#progress.open ?? []).map(({ id }) => id)
  }

  /** Whether the application can have this tool from the gateway, and not merely a function that is named like it. */
  usesGateway(listed: string): boolean {
    const { key, proposals } = this.setting
    const isOwn = this.#progress.ownNames?.includes(listed) && !proposals.hasConnected(this.#scope, listed)
    return key === undefined || (proposals.hasConnected(this.#scope) && !isOwn)
  }

  /** A reply can take long, so this comes before each decision. */
  async renew(): Promise<VerifiedScope> {
    this.#scope = await this.setting.renew()
    return this.#scope
  }

  /** The conversation's held calls that have been approved since, and that the model can now make again. */
  approved(): { hold: string; name: string; args?: JsonObject }[] {
    const { parts } = this.setting
    const isApproved = ({ hold }: { hold: string }) => parts.holds.get(hold).state === 'approved'
    return (this.#progress.holds ?? []).filter(isApproved).map((held) => {
      try {
        return { ...held, args: heldCall(parts, this.#scope, held.hold).args }
      } catch {
        // Its secrets were not kept, and the model has their digests.
        return held
      }
    })
  }

  /** Says which addresses an answer may show as images. Undefined while there is nothing labelled to send out. */
  imageCheck(): ((address: string) => boolean) | undefined {
    const { ledger } = this.setting.parts
    const { labels, organisation } = ledger.policy
    const { marks } = carriedBy(ledger, this.#scope)
    if (ledger.observing || marks.every((mark) => labels.get(labelOf(mark))?.audience.anyone))
      return undefined
    return (address) => {
      const targets = parseTargets('url', address)
      const { origins } = ledger.history.request(this.#scope.request)
      // An endorsed place is still outside, so it gets only an address that the model did not compose.
      return (
        targets.length > 0 &&
        targets.every((url) => !url.unparsed && (organisation.own.covers(url) || origins.of(url).length > 0))
      )
    }
  }

  /** Takes in what a provider's own tool found, although nobody had asked for one. */
  noteUnasked(found: string): Promise<void> {
    return recordHeard(this.setting.parts, this.#scope, 'provider', found)
  }

  /** Makes the hold one that a retry of this request takes up. Call what it resolves with once the wait is over. */
  async noteHold(hold: string, name: string): Promise<() => void> {
    const { conversation, position, waits } = this.setting
    await this.#transact(() => {
      const others = this.#openHolds().filter((each) => each.hold !== hold)
      const heard = this.#heard()
      heard.put(hold, { leads: [['held-request', askedAt(position)]] })
      this.#save({ holds: [...others, { hold, name }].slice(-MAX_HOLDS), heard: heard.kept })
      waits.add(askedAt(position), conversation, hold)
    })
    return waits.attend(hold)
  }

  /** Remembers the reply, so that the next request is known by it. It must be durable before the reply ends. */
  settle({
    text,
    others = [],
    work,
    released,
    untold,
    ids,
    last,
    dropped,
    tokens,
    isAltered,
    isCutOff,
  }: Settled): Promise<void> {
    const { parts, anchors, conversation, position, recurrence, key } = this.setting
    const person = principalKeyOf(this.#scope)
    const reply: Reply = { kind: 'reply', text, calls: [...released], work }
    return this.#transactBeforeRelease(() => {
      if (tokens > 0 && this.countsTokens)
        parts.budgets.charge(
          this.#scope,
          { calls: 0, retries: 0, spend: '0', tokens },
          undefined,
          parts.ledger.now(),
        )
      if (isCutOff && this.#progress.asked === askedAt(position)) this.#save({ isCutOff })
      if (text === '' && !work && released.length + ids.length + others.length === 0) return
      const carried = { hasStranger: this.#progress.hasStranger, ...carriedBy(parts.ledger, this.#scope) }
      const heard = this.#heard()
      const remember = (choice: Reply, stored: Lead[] = []) => {
        const { anchor, identities } = anchors.add(conversation, position, choice, carried)
        // The conversation's own reply brings nothing when it comes back.
        for (const [at, identity] of identities.entries())
          heard.put(identity, { leads: at === 0 ? [['anchor', anchor], ...stored] : undefined })
        const source: Source = { carried, conversation, reply: [anchor, identities[0] as string] }
        if (key) recurrence.addForeign(person, choice.text, source)
        return anchor
      }
      for (const other of others) if (other !== '') remember({ kind: 'reply', text: other, calls: [] })
      const anchor = remember(
        reply,
        last === undefined
          ? []
          : anchors.addStored(ids, reply, { conversation, last, untold: orNone(untold) }),
      )
      const before = this.#progress
      this.#save({
        answered: anchor,
        heard: heard.kept,
        wasAltered: before.wasAltered || isAltered || undefined,
        open: orNone(
          [...(before.open ?? []), ...released.map((call) => this.#opened(call))].slice(-MAX_OPEN_CALLS),
        ),
        untold: orNone(untold),
        spread: orNone([...new Set([...(before.spread ?? []), ...this.amendments.shown])]),
        holds: orNone(this.#openHolds()),
        dropped: orNone([...(before.dropped ?? []), ...dropped].slice(-MAX_DROPPED)),
      })
      if (!key) return
      for (const { args, receipt: call } of released) {
        const texts = scalarsIn(args).filter((each) => String(each).length >= MIN_ARGUMENT_CHARS)
        for (const each of texts.slice(0, MAX_ARGUMENTS))
          recurrence.addForeign(person, String(each), { carried, conversation, call })
      }
    })
  }

  /** Waits for the commit, and for that of any stop lifted meanwhile: the stop stands again if that one fails. */
  async #transactBeforeRelease(work: () => void): Promise<void> {
    const { stops } = this.setting.parts
    for (let seen = -1; seen !== stops.liftings; ) {
      const next = seen < 0 ? work : () => {}
      seen = stops.liftings
      await this.#transact(next)
    }
  }

  /** Throws if a stop has come since the calls were permitted. Nothing may be awaited between this and their release. */
  checkNotStopped(released: readonly Released[]): void {
    const { parts, key } = this.setting
    for (const { receipt } of released) {
      const call = receipt === undefined ? undefined : recordOf(parts, receipt)
      const stop =
        parts.stops.covering({ scope: this.#scope, tool: call?.tool, does: call?.does }) ??
        (key && parts.stops.covering({ scope: key }))
      if (stop) throw new InterlockError('refused', describeStop(stop))
    }
  }

  #opened({ id, name, listed = '', spend, args, receipt }: Released): OpenCall {
    const { proposals, conversation, key } = this.setting
    if (receipt !== undefined) return { id, name, receipt }
    // A token, or a hook, puts the call into this request by itself.
    if (key === undefined) return { id, name }
    proposals.add(this.#scope, listed, args, { conversation, call: id, key: key.task })
    const carried = carriedBy(this.setting.parts.ledger, this.#scope)
    for (const holder of [key, this.#scope]) proposals.addBehind(holder, listed, carried)
    return { id, name, listed, spend }
  }

  #openHolds() {
    return (this.#progress.holds ?? []).filter(({ hold }) => isOpen(this.setting.parts.holds.get(hold)))
  }

  #heard(): HeardItems {
    return new HeardItems(this.setting.parts.store, this.setting.conversation, this.#progress.heard)
  }

  get #progress(): Progress {
    return this.setting.anchors.progress.get(this.setting.conversation) ?? {}
  }

  #save(changes: Progress): void {
    saveProgress(this.setting.anchors.progress, this.setting.conversation, changes)
  }

  #transact(work: () => void): Promise<void> {
    const { parts } = this.setting
    return parts.store.transact(work, () => claimOfInput(parts, this.#scope))
  }
}

export const orNone = <Item>(list: Item[]) => (list.length > 0 ? list : undefined)
