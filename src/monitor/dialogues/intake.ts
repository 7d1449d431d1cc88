// Takes into a conversation's history whatever its next request adds.
import type { VerifiedScope } from '../../authority/scope.js'
import { labelsOf } from '../../contracts/marks.js'
import { amountsOf } from '../../decision/standing.js'
import type { StoredCall } from '../../history/events.js'
import { principalKeyOf } from '../../history/events.js'
import { spellingsOf, splitMarked } from '../../history/values/recent-texts.js'
import { abilitiesOf } from '../../policy/matching.js'
import { recordWords } from '../inputs/messages.js'
import type { Parts } from '../parts.js'
import type { Anchors, Position, Recognised } from './anchors.js'
import { addsTo, type Carried, carriedBy, recordCarried, UNTRUSTED } from './carried.js'
import { type Heard, HeardItems } from './heard.js'
import { gistOf, type Item, type Reply, type Result, type Said, textOf } from './items.js'
import { type OpenCall, type Progress, saveProgress } from './progress.js'
import type { Proposals } from './proposals.js'
import type { Recurrence, Source } from './recurrence.js'

const MAX_HELPERS = 64

/** The call that the text is an argument of, while it has no result and has not been given up. */
export function runningCallOf(
  { store }: Parts,
  { progress }: Anchors,
  { conversation, call }: Source,
): OpenCall | undefined {
  if (call === undefined || store.event(call)?.outcome) return undefined
  return progress.get(conversation)?.open?.find(({ receipt }) => receipt === call)
}

/** A call that has been given up is no longer among the running ones. */
export const recordOf = ({ runningCalls, store }: Parts, call: number) =>
  (runningCalls.get(call)?.call ?? (store.event(call) as StoredCall)).record

export interface IntakeSetting {
  parts: Parts
  anchors: Anchors
  recurrence: Recurrence
  proposals: Proposals
  conversation: string
  scope: VerifiedScope
  /** Whose the messages are. An agent's add history, and no trust. Hooks have told of a coding client's. */
  speaker: 'principal' | 'stranger' | 'agent' | 'hooked'
  /** The policy's tool that a function's name stands for. */
  toolOf(name: string): string | undefined
}

/** Every method runs inside a transaction. */
export class Intake {
  /** The results of begun calls, which are reported after the transaction's work. */
  readonly reports: { call: number; result: Result; isResent?: true }[] = []
  /** The items that were new. */
  readonly taken: Item[] = []
  /** Labels that came by no result. */
  readonly spread = new Set<string>()
  readonly open: OpenCall[]
  hasStranger: boolean
  readonly ownNames: Set<string>
  readonly heard: HeardItems
  readonly #person: string
  /** The names of the calls in the messages, by id. */
  #names: Map<string, Set<string>> | undefined

  constructor(
    private readonly setting: IntakeSetting,
    { open = [], hasStranger = false, ownNames, heard }: Progress = {},
  ) {
    this.open = [...open]
    this.hasStranger = hasStranger || setting.speaker === 'stranger'
    this.ownNames = new Set(ownNames)
    this.heard = new HeardItems(setting.parts.store, setting.conversation, heard)
    this.#person = principalKeyOf(setting.scope)
  }

  take(items: readonly Item[], position: Position, { isExact, carried }: Recognised, after: string): void {
    const records = this.setting.speaker !== 'hooked'
    if (carried && records) this.#bring('model', '', carried)
    const fresh: [Item, id: string, isOld: boolean][] = []
    for (let index = 0; index < items.length; index++) {
      const item = items[index] as Item
      const isOld = item.kind === 'system' || index <= position.last
      if (item.kind !== 'system' && isOld && isExact) continue
      const id = this.#idOf(item)
      const heard = this.heard.get(id)
      const isAgain = heard?.after !== after && (item.kind !== 'result' || this.#openAt(item) >= 0)
      if (!heard || (!isOld && isAgain)) fresh.push([item, id, isOld])
      // The request that first brought the result may have failed, or still be under way, before its report.
      else if (item.kind === 'result' && heard.call && !this.setting.parts.store.event(heard.call)?.outcome)
        this.reports.push({ call: heard.call, result: item, isResent: true })
    }
    const { anchors, speaker } = this.setting
    const followsStranger = ([item]: (typeof fresh)[number]) =>
      item.kind === 'reply' && anchors.sightingOf(item)?.carried.hasStranger
    this.hasStranger ||= carried ? carried.hasStranger === true : fresh.some(followsStranger)
    // Some models give every call one id. The last result with it answers the last call.
    const calls = new Map(
      fresh.toReversed().map(([item]) => {
        const at = item.kind === 'result' ? this.#openAt(item) : -1
        return [item, at < 0 ? undefined : this.open.splice(at, 1)[0]]
      }),
    )
    for (const [item, id, isOld] of fresh) {
      const known = records && item.kind === 'result' && this.#takeResult(item, calls.get(item), items)
      if (records && item.kind === 'reply') this.#takeReply(item, carried !== undefined)
      else if (records && item.kind !== 'result' && item.kind !== 'reply')
        // A request says who wrote its new messages only, so an old one may be the stranger's.
        this.#takeSaid(item, position.last < 0, speaker === 'stranger' || (isOld && this.hasStranger))
      this.heard.put(id, { after, ...known })
      this.taken.push(item)
    }
  }

  /** Takes in a result whose call no longer waits for it. */
  takeLate(result: Result, call: number): void {
    const { marks } = (this.setting.parts.store.event(call) as StoredCall).record
    this.#record('tool', textOf(result), { untrusted: true, marks })
  }

  labelsOf(result: Result): readonly string[] {
    const { store, ledger } = this.setting.parts
    const { call, labels = [] } = this.heard.get(this.#idOf(result)) ?? {}
    return call === undefined ? labels : ledger.history.restore(store.event(call) as StoredCall).labels
  }

  #idOf(item: Item): string {
    const { anchors } = this.setting
    if (item.kind === 'reply') return anchors.identityOf(item)
    const name = item.kind === 'result' ? item.id : (item.source ?? '')
    return anchors.digest(item.kind, name, gistOf(item))
  }

  #openAt(result: Result): number {
    return this.open.findLastIndex(({ id }) => id === result.id)
  }

  #takeResult(result: Result, open: OpenCall | undefined, items: readonly Item[]): Omit<Heard, 'after'> {
    const { parts, recurrence, conversation, scope, speaker } = this.setting
    const { ledger } = parts
    const record = open?.receipt === undefined ? undefined : recordOf(parts, open.receipt)
    const wasJudged = open?.arrival === 'here'
    if (open?.listed !== undefined) this.#closeProposal(open, open.listed, result)
    for (const helper of open?.helpers ?? [])
      this.#bring('helper', '', carriedBy(ledger, { request: helper, context: helper }))
    const carried = record
      ? { untrusted: record.trusted !== 'all', marks: record.marks }
      : wasJudged
        ? carriedBy(ledger, scope)
        : this.#worstOf(result, items)
    if (record) this.reports.push({ call: record.seq, result })
    else if (!wasJudged) this.#record('tool', textOf(result), carried)
    if (speaker !== 'agent')
      recurrence.addForeign(this.#person, spellingsOf(textOf(result)), { carried, conversation })
    return record ? { call: record.seq } : { labels: labelsOf(carried.marks) }
  }

  /** A call that the gateway did not judge here may have run all the same, so the conversation pays for it. */
  #closeProposal(open: OpenCall, listed: string, { isError }: Result): void {
    const { parts, proposals, conversation, scope } = this.setting
    proposals.withdraw(conversation, open)
    if (open.arrival === 'here') return
    const budget = scope.budget.filter(({ per }) => !(open.arrival && per === 'principal'))
    parts.budgets.charge({ ...scope, budget }, amountsOf(false, open.spend), undefined, parts.ledger.now())
    if (!isError && !proposals.hasConnected(scope, listed)) this.ownNames.add(listed)
  }

  /** The result of a call that this conversation did not begin has every label that its tool can return. */
  #worstOf(result: Result, items: readonly Item[]): Carried {
    if (!this.#names) {
      this.#names = new Map()
      for (const { id, name } of items.flatMap((item) => (item.kind === 'reply' ? item.calls : [])))
        this.#names.set(id, (this.#names.get(id) ?? new Set<string>()).add(name))
    }
    return this.#worstFrom([...(this.#names.get(result.id) ?? [])])
  }

  #worstFrom(names: readonly string[]): Carried {
    const marks = names.flatMap((name) => {
      const contract = this.setting.parts.ledger.policy.contracts.get(this.setting.toolOf(name) ?? '')
      return contract ? [...abilitiesOf(contract).labels] : []
    })
    return { untrusted: true, marks: [...new Set(marks)] }
  }

  #takeReply(reply: Reply, isCarried: boolean): void {
    if (isCarried || !(reply.calls[0] || reply.references || reply.work || reply.hosted || reply.text.trim()))
      return
    const sighting = this.setting.anchors.sightingOf(reply)
    this.#bring('model', sighting ? '' : reply.text, sighting?.carried ?? this.#worstFrom(reply.hosted ?? []))
  }

  #takeSaid({ kind, text }: Said, isOpening: boolean, isStrangers: boolean): void {
    const { parts, recurrence, conversation, scope, speaker } = this.setting
    if (kind === 'attachment' || speaker === 'agent') {
      this.#record(kind === 'attachment' ? kind : 'caller', text, UNTRUSTED)
      return
    }
    const { own, marked } = splitMarked(text)
    if (marked !== undefined) this.#record('retrieved', marked, UNTRUSTED)
    const isRunning = (source: Source) => runningCallOf(parts, this.setting.anchors, source) !== undefined
    const divided = recurrence.divide(this.#person, kind, own, isOpening ? isRunning : undefined)
    for (const source of divided.quoted) if (source.conversation !== conversation) this.#noteHelping(source)
    for (const [index, { carried }] of divided.sources.entries())
      this.#bring('repeated', index === 0 ? divided.recurring : '', carried)
    const isTrusted = kind === 'system' || !isStrangers
    if (isTrusted) recurrence.add(this.#person, divided.prints)
    else
      recurrence.addForeign(this.#person, divided.fresh, {
        carried: UNTRUSTED,
        conversation,
        isFirstHand: true,
      })
    if (/\S/.test(divided.fresh)) recordWords(parts.ledger, scope, divided.fresh, isTrusted)
  }

  /** A request that quotes another's running call may be its sub-agent, whose labels then come back with the result. */
  #noteHelping(source: Source): void {
    const { parts, anchors, scope } = this.setting
    const call = runningCallOf(parts, anchors, source)
    if (!call || call.helpers?.includes(scope.request)) return
    const helpers = [...(call.helpers ?? []), scope.request].slice(-MAX_HELPERS)
    const open = anchors.progress
      .get(source.conversation)
      ?.open?.map((each) => (each.receipt === call.receipt ? { ...each, helpers } : each))
    saveProgress(anchors.progress, source.conversation, { open })
  }

  /** What came from another conversation, unless it is nothing new. */
  #bring(from: string, text: string, carried: Carried): void {
    const isNew = addsTo(carriedBy(this.setting.parts.ledger, this.setting.scope), carried)
    for (const label of labelsOf(carried.marks)) this.spread.add(label)
    if (isNew || text !== '') this.#record(from, text, carried)
  }

  #record(from: string, text: string, carried: Carried): void {
    recordCarried(this.setting.parts.ledger, this.setting.scope, from, text, carried)
  }
}
