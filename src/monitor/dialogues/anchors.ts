// Tells which conversation a list of messages belongs to, with no help from the application. Each reply is
// remembered by keyed digests, its anchors, and a later request shows which reply it follows.
import { createHash, type Hash, hash } from 'node:crypto'
import { InterlockError } from '../../base/errors.js'
import { canonicalJson } from '../../base/json.js'
import type { Documents, Store } from '../../store/store.js'
import { type Carried, joinCarried } from './carried.js'
import type { Lead } from './heard.js'
import { argumentsOf, gistOf, type Item, type Messages, type Reply } from './items.js'
import { type Progress, progressIn, type Refusal } from './progress.js'

const DIGEST_CHARS = 22
const MAX_HEADS = 64
const MAX_REPLIES_SOUGHT = 64
/** A shorter text, such as "Done.", may be an application's own wording, and tells no conversation by itself. */
const MIN_TELLING_CHARS = 40

/** A reply after exactly these messages. Users who type the same words can be given the same reply. */
interface Anchor {
  /** `setting` tells apart their instructions, their users and the arguments of their calls. */
  heads: [conversation: string, setting: string][]
  carried: Carried
}

/** A reply, whatever came before it. */
export interface Sighting {
  /** The last that has had it. */
  conversation: string
  isShared?: boolean
  /** Its anchor and setting, while it has been given only once. Most replies so need one document. */
  only?: [anchor: string, setting: string]
  carried: Carried
}

/** A response, or an item of one, that the provider keeps. */
interface Stored {
  conversation: string
  identity: string
  /** The response that the provider knows, which after a refusal is not the first. */
  last: string
  untold?: Refusal[]
}

/** Where a list of messages stands. */
export interface Position {
  /** A digest of all of it but the instructions, which may change from turn to turn. */
  dialogue: string
  /** A digest of the instructions and the end user. */
  setting: string
  /** The index of its last reply, or -1. */
  last: number
  anchor?: string
}

export interface Recognised {
  conversation?: string
  /** Whether that conversation has taken in all items up to the last reply. */
  isExact?: boolean
  /** What the replies carry, when they are known and their conversation is not. */
  carried?: Carried
  stored?: Stored
}

/** Frameworks reword a reply's arguments, and drop its text beside calls. They keep the calls' ids. */
const markerOf = ({ text, calls: [call], work = '' }: Reply) =>
  call ? `call ${call.id} ${call.name}` : `text ${text.trim() || work}`

const digestOf = (state: Hash) => state.digest('base64url').slice(0, DIGEST_CHARS)

/** The anchors of one principal's applications, or of one task. Writes run inside a transaction. */
export class Anchors {
  readonly progress: Documents<Progress>
  readonly #anchors: Documents<Anchor>
  readonly #sightings: Documents<Sighting>
  readonly #stored: Documents<Stored>

  /** `owner` is secret, so that the store gives no way to test a guess. */
  constructor(
    store: Store,
    private readonly owner: string,
  ) {
    this.progress = progressIn(store)
    this.#anchors = store.documents('anchor')
    this.#sightings = store.documents('reply')
    this.#stored = store.documents('stored-reply')
  }

  digest(...texts: string[]): string {
    return hash('sha256', `${this.owner}\0${texts.join('\0')}`, 'base64url').slice(0, DIGEST_CHARS)
  }

  identityOf(reply: Reply): string {
    return this.#storedOf(reply)?.identity ?? this.digest(markerOf(reply))
  }

  #storedOf({ references }: Reply): Stored | undefined {
    return references?.map((id) => this.#storedAs(id))[0]
  }

  positionOf({ items, previous = '', endUser, memo }: Messages): Position {
    const last = items.findLastIndex(({ kind }) => kind === 'reply')
    const seed = `${this.owner}\0${previous}\0`
    const { hashed } = memo ?? {}
    const isKnown = hashed?.seed === seed && hashed.count <= last && items[hashed.count - 1] === hashed.last
    const state = isKnown ? hashed.state.copy() : createHash('sha256').update(seed)
    let count = isKnown ? hashed.count : 0
    const addUntil = (end: number) => {
      let text = ''
      for (; count < end; count++) text += this.#written(items[count] as Item)
      if (text !== '') state.update(text)
    }
    if (memo) {
      addUntil(Math.min(memo.settled, last))
      memo.hashed = { seed, count, last: items[count - 1], state: state.copy() }
    }
    addUntil(last)
    const anchor =
      last < 0 ? undefined : this.digest(digestOf(state.copy()), this.identityOf(items[last] as Reply))
    addUntil(items.length)
    const instructions = items.filter(({ kind }) => kind === 'system').map(gistOf)
    const setting = this.digest(endUser === undefined ? '' : canonicalJson(endUser), ...instructions)
    return { dialogue: digestOf(state), setting, last, anchor }
  }

  #written(item: Item): string {
    if (item.kind === 'system') return ''
    let text = ''
    if (item.kind === 'result') for (const block of item.content) text += block.text
    else
      text =
        item.kind === 'reply'
          ? (this.#storedOf(item)?.identity ?? markerOf(item))
          : (item.source ?? item.text)
    return `${item.kind} ${text.length} ${text}`
  }

  /** `named` is the conversation that the application says it is. `isAnonymous` is for a user whom it has not named. */
  recognise(
    { items, previous }: Messages,
    position: Position,
    named?: string,
    isAnonymous = false,
  ): Recognised {
    if (previous !== undefined) {
      const stored = this.#storedAs(previous)
      const sighting = this.#sightings.get(stored.identity)
      if ((named ?? stored.conversation) === stored.conversation)
        return { conversation: stored.conversation, stored }
      return { conversation: named, stored, carried: sighting?.carried }
    }
    const reply = items[position.last] as Reply
    const anchor =
      position.anchor === undefined ? undefined : this.#anchorOf(position.anchor, this.sightingOf(reply))
    const heads = anchor?.heads ?? []
    if (named !== undefined) {
      const isExact = heads.some(([conversation]) => conversation === named)
      return { conversation: named, isExact, carried: isExact ? undefined : anchor?.carried }
    }
    const exact =
      anchor && (this.#storedOf(reply)?.conversation ?? this.#choose(heads, position, reply, isAnonymous))
    if (exact) return { conversation: exact, isExact: true }
    // The history was trimmed, summarised or edited, or many conversations have had it word for word.
    const replies = items.filter((item) => item.kind === 'reply').slice(-MAX_REPLIES_SOUGHT)
    for (const reply of replies.reverse()) {
      const isTelling =
        reply.calls.length > 0 || (reply.text ? reply.text.length >= MIN_TELLING_CHARS : reply.work)
      const sighting = isTelling ? this.sightingOf(reply) : undefined
      const conversation =
        this.#storedOf(reply)?.conversation ?? (!sighting?.isShared && sighting?.conversation)
      if (conversation) return { conversation }
    }
    return { carried: anchor?.carried }
  }

  /**
   * Conversations that are the same word for word can stand for each other, so each is continued once. When none
   * is waiting, the request is a retry or a branch. A conversation with a hold stands for no other user's, and two
   * unnamed users must never be in one, or each could take up the other's later holds.
   */
  #choose(
    heads: Anchor['heads'],
    position: Position,
    reply: Reply,
    isAnonymous: boolean,
  ): string | undefined {
    if (heads.length === 1) return heads[0]?.[0]
    const setting = this.#settingOf(position, reply)
    const same = heads.filter((head) => head[1] === setting).map(([conversation]) => conversation)
    if (same.length === 1) return same[0]
    const alike = same.filter((conversation) => !(isAnonymous && this.progress.get(conversation)?.holds))
    const waiting = alike.findLast((conversation) => {
      const progress = this.progress.get(conversation)
      return progress?.isWhole && progress.answered === position.anchor
    })
    const isRepeated = (conversation: string) => {
      const { asked, isCutOff } = this.progress.get(conversation) ?? {}
      return asked === askedAt(position) && (isCutOff || !isAnonymous)
    }
    return waiting ?? alike.findLast(isRepeated)
  }

  #anchorOf(id: string, sighting: Sighting | undefined): Anchor | undefined {
    if (sighting?.only?.[0] !== id) return this.#anchors.get(id)
    return { heads: [[sighting.conversation, sighting.only[1]]], carried: sighting.carried }
  }

  #settingOf({ setting }: Position, { calls }: Reply): string {
    return this.digest(setting, canonicalJson(calls.map(({ args }) => argumentsOf(args) ?? null))).slice(
      0,
      12,
    )
  }

  sightingOf(reply: Reply): Sighting | undefined {
    return this.#sightings.get(this.identityOf(reply))
  }

  /** Whether no other conversation has had a reply with this identity. */
  isOnlyIn(identity: string, conversation: string): boolean {
    const sighting = this.#sightings.get(identity)
    return sighting?.conversation === conversation && !sighting.isShared
  }

  /** What the provider keeps for anyone else, or from before, has a history that Interlock cannot know. */
  #storedAs(id: string): Stored {
    const stored = this.#stored.get(this.digest(id))
    if (stored) return stored
    throw new InterlockError(
      'invalid',
      `${JSON.stringify(id.slice(0, 80))} is no response or item that this principal got through Interlock. Send the history itself.`,
    )
  }

  /** Remembers a reply to the messages at this position. Returns its anchor, and its identities. */
  add(conversation: string, position: Position, reply: Reply, carried: Carried) {
    // Some frameworks send each call back as a turn of its own.
    const turns = reply.calls.length > 1 ? reply.calls.map((call) => ({ ...reply, calls: [call] })) : [reply]
    // An application may keep the provider's summary, and nothing else of the turn.
    if (reply.work && (reply.text || reply.calls[0])) turns.push({ ...reply, text: '', calls: [] })
    const identities = turns.map((turn) => this.identityOf(turn))
    const anchor = this.digest(position.dialogue, identities[0] as string)
    const setting = this.#settingOf(position, reply)
    for (const [at, identity] of identities.entries()) {
      const seen = this.#sightings.get(identity)
      if (seen?.only) this.#anchors.put(seen.only[0], this.#anchorOf(seen.only[0], seen) as Anchor)
      this.#sightings.put(identity, {
        conversation,
        isShared: seen && (seen.isShared || seen.conversation !== conversation),
        only: at === 0 && !seen ? [anchor, setting] : undefined,
        carried: joinCarried(seen?.carried, carried),
      })
      if (at > 0 || !seen) continue
      const known = this.#anchors.get(anchor)
      const others = known?.heads.filter(([other]) => other !== conversation).slice(1 - MAX_HEADS) ?? []
      this.#anchors.put(anchor, {
        heads: [...others, [conversation, setting]],
        carried: joinCarried(known?.carried, carried),
      })
    }
    return { anchor, identities }
  }

  addStored(ids: readonly string[], reply: Reply, stored: Omit<Stored, 'identity'>): Lead[] {
    const value = { ...stored, identity: this.identityOf(reply) }
    const digests = ids.map((id) => this.digest(id))
    for (const digest of digests) this.#stored.put(digest, value)
    return digests.map((digest) => ['stored-reply', digest])
  }
}

export const askedAt = ({ dialogue, setting }: Position) => dialogue + setting
