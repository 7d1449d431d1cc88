// The monitor's side of the model route. It places each request of an application in its conversation, takes in
// what the request adds, and says what the provider may be shown. Calls take the one path, by `calls.begin`.
import { hash } from 'node:crypto'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { principalKeyOf } from '../../history/events.js'
import { splitMarked } from '../../history/values/recent-texts.js'
import { claimOf } from '../call/claims.js'
import { report } from '../call/reports.js'
import { recordAgentMessage } from '../inputs/messages.js'
import { newTimedId } from '../ledger.js'
import type { Monitor } from '../monitor.js'
import type { Parts } from '../parts.js'
import type { Person } from '../tokens/rolling.js'
import { Anchors, askedAt, type Position, type Recognised } from './anchors.js'
import { type AppKey, AppKeys, type KeyTerms, taskOfKey } from './app-keys.js'
import { Audience } from './audience.js'
import { addsTo, carriedBy, recordCarried } from './carried.js'
import { Dialogue, type DialogueSetting, orNone } from './dialogue.js'
import { Instructions } from './instructions.js'
import { Intake, runningCallOf } from './intake.js'
import type { Messages } from './items.js'
import { conversationsIn, saveProgress } from './progress.js'
import { Proposals } from './proposals.js'
import { Recurrence, type Source } from './recurrence.js'
import { Scopes } from './scopes.js'
import { Waits } from './waits.js'

/** Who asks a model: an application, or an agent that holds a token. */
export type ModelCaller =
  { key: AppKey; scope?: undefined } | { key?: undefined; scope: VerifiedScope; token: string }

export interface Entry extends Messages, Pick<DialogueSetting, 'toolOf'> {
  /** The principal and the conversation are only an application's to name. */
  principal?: string
  conversation?: string
  isUntrusted: boolean
  /** Whether the client says that it has sent this request before. */
  isRetry?: boolean
  /** The conversation as a coding client's hooks would know it. */
  hooksKey?: string
  /** The labels that this provider may not see. */
  withholds: readonly string[]
}

interface Taken {
  setting: DialogueSetting
  intake: Intake
  stored: Recognised['stored']
}

const openingOf = ({ functions }: Messages) =>
  hash(
    'sha256',
    functions
      .map(({ name }) => name)
      .sort()
      .join(),
    'base64url',
  ).slice(0, 8)

export class Dialogues {
  readonly #parts: Parts
  readonly #keys: AppKeys
  readonly #scopes: Scopes
  readonly #audience: Audience
  readonly #instructions = new Instructions()
  readonly #shared: Pick<DialogueSetting, 'parts' | 'recurrence' | 'proposals' | 'waits'>

  constructor(private readonly monitor: Monitor) {
    const { parts } = monitor
    this.#parts = parts
    this.#keys = new AppKeys(parts)
    this.#scopes = new Scopes(parts)
    this.#audience = new Audience(parts)
    this.#shared = {
      parts,
      recurrence: new Recurrence(parts),
      proposals: new Proposals(parts),
      waits: new Waits(parts),
    }
  }

  issueKey(terms: KeyTerms) {
    return this.#transact(terms, () => this.#keys.issue(terms))
  }

  async authenticate(token = ''): Promise<ModelCaller> {
    if (taskOfKey(token) === undefined) return { scope: await this.monitor.authenticate(token), token }
    return { key: this.#keys.verify(token) }
  }

  /** Throws once the credential has ended, or its agent is stopped. */
  check(caller: ModelCaller, principal?: string): void {
    if (caller.key) this.#keys.check(caller.key, principal)
    else this.monitor.checkStillGood(caller.token, caller.scope)
  }

  hideCredential(credential: string): void {
    this.#audience.hideCredential(credential)
  }

  /** For texts that belong to no conversation. Throws if the provider must not get them. */
  maskOutside(caller: ModelCaller, texts: readonly string[], withholds: readonly string[]) {
    this.check(caller)
    return this.#audience.maskOutside(texts, withholds, caller.scope)
  }

  /** Takes a request in. Rejects if the provider must not get it. */
  async enter(caller: ModelCaller, entry: Entry): Promise<Dialogue> {
    const { tasks, budgets, ledger, store } = this.#parts
    if (!caller.key && (entry.principal ?? entry.conversation) !== undefined)
      throw new InterlockError(
        'refused',
        "An agent's token says who it is, and in which request. Use an application key.",
      )
    const { tenant, principal } = caller.key ?? caller.scope
    const person = { tenant, principal: entry.principal ?? principal }
    this.check(caller, person.principal)
    this.#instructions.study((caller.key ?? caller.scope).task, entry.items)

    let taken: Taken | undefined
    const committed = this.#transact(person, () => {
      const { setting, found } = this.#place(caller, person, entry)
      tasks.checkNotStopped(setting.scope)
      taken = { setting, intake: this.#takeIn(setting, entry, found), stored: found.stored }
      return taken
    })
    // Where the store has done the work at once, the results share its commit.
    const { setting, intake, stored } = (!store.fleet && taken) || (await committed)
    const { scope, conversation, anchors } = setting
    await Promise.all([committed, ...intake.reports.map((each) => this.#report(scope, each, intake))])
    budgets.checkTokens(scope, ledger.now())

    const progress = anchors.progress.get(conversation) ?? {}
    const { labels } = ledger.history.request(scope.request).context(scope.context)
    return new Dialogue(setting, {
      mask: this.#audience.maskOf(setting, entry.items, intake, progress),
      withheld: this.#audience.withheldOf(setting, entry.items, entry.withholds, intake, progress),
      shown: labels.filter((label) => !entry.withholds.includes(label)),
      untold: (stored ?? progress).untold ?? [],
      dropped: progress.dropped ?? [],
      wasAltered: progress.wasAltered,
      following: stored?.last,
    })
  }

  /** An application's conversation is recognised. A token names its own, and hooks know a coding client's. */
  #place(caller: ModelCaller, person: Person, entry: Entry): { setting: DialogueSetting; found: Recognised } {
    const { store, ledger, digestSecret, conversations, rolling } = this.#parts
    const { key, scope: presented } = caller
    const { hooksKey } = entry
    const mayJoin =
      !presented || (presented.request === rolling.requestOf(person) && this.#hasWholeGrant(presented))
    const isHooked = hooksKey !== undefined && mayJoin && conversations.has(person, hooksKey)
    const hooks = isHooked ? this.#scopes.ofHooks(person, (key ?? presented).agent, hooksKey) : undefined
    const task = (hooks?.now() ?? presented)?.task

    const anchors = new Anchors(store, `${digestSecret} ${task ?? principalKeyOf(person)}`)
    const position = anchors.positionOf(entry)
    const found = task
      ? anchors.recognise(entry, position, task)
      : this.#recognise(anchors, person, entry, position)
    const conversation = found.conversation ?? newTimedId('model', ledger.now())
    const grant = hooks ?? (key && this.#scopes.ofConversation(key, person, conversation))
    const scope = grant?.now() ?? (presented as VerifiedScope)
    const isStranger = entry.isUntrusted || key?.trigger === 'untrusted'
    const setting: DialogueSetting = {
      anchors,
      conversation,
      scope,
      position,
      toolOf: entry.toolOf,
      key: task ? undefined : key,
      ...this.#shared,
      speaker: hooks ? 'hooked' : !key ? 'agent' : isStranger ? 'stranger' : 'principal',
      renew: async () => {
        if (key) this.#keys.check(key, person.principal)
        return grant?.renewed() ?? scope
      },
    }
    return { setting, found }
  }

  #recognise(anchors: Anchors, person: Person, entry: Entry, position: Position): Recognised {
    if (entry.conversation !== undefined)
      return anchors.recognise(entry, position, `model_${anchors.digest('named', entry.conversation)}`)
    const isAnonymous = !entry.principal && !entry.endUser
    const found = anchors.recognise(entry, position, undefined, isAnonymous)
    const sender = { isAnonymous, isRetry: entry.isRetry }
    const retried = found.stored
      ? undefined
      : this.#shared.waits.retried(askedAt(position), anchors.progress, sender)
    if (retried) return { conversation: retried }
    if (found.conversation) return found
    // A summary is the last thing that its conversation's model said. A sub-agent's input is in a running call, but
    // a user may type that too. Users begin with the functions that the conversation began with, or has now.
    const isRunning = (source: Source) => {
      const call = runningCallOf(this.#parts, anchors, source)
      if (!call || entry.functions.some(({ name }) => name === call.name)) return false
      return anchors.progress.get(source.conversation)?.opening !== openingOf(entry)
    }
    const isLastSaid = ({ conversation, reply }: Source) =>
      reply !== undefined &&
      reply[0] === anchors.progress.get(conversation)?.answered &&
      anchors.isOnlyIn(reply[1], conversation)
    for (const item of entry.items) {
      if (item.kind !== 'system' && item.kind !== 'user') continue
      const isInput = position.last < 0 ? isRunning : undefined
      const { quoted } = this.#shared.recurrence.divide(
        principalKeyOf(person),
        item.kind,
        splitMarked(item.text).own,
        isInput,
      )
      const source = quoted.find((each) => isLastSaid(each) || isRunning(each))
      if (source) return { ...found, conversation: source.conversation }
    }
    return found
  }

  #takeIn(setting: DialogueSetting, entry: Entry, found: Recognised): Intake {
    const { anchors, conversation, position, scope } = setting
    const before = anchors.progress.get(conversation)
    if (before?.asked === undefined) {
      const inRequest = conversationsIn(this.#parts.store)
      inRequest.put(scope.request, [...(inRequest.get(scope.request) ?? []), conversation])
    }
    const intake = new Intake(setting, before)
    intake.take(entry.items, position, found, position.anchor ?? entry.previous ?? '')
    saveProgress(anchors.progress, conversation, {
      asked: askedAt(position),
      answered: undefined,
      isCutOff: undefined,
      isWhole:
        entry.conversation === undefined && (before ? before.isWhole && found.isExact : position.last < 0),
      open: orNone(intake.open),
      hasStranger: intake.hasStranger || undefined,
      secrets: orNone(this.#audience.printsAfter(setting, intake, before?.secrets)),
      opening: before?.opening ?? openingOf(entry),
      ownNames: orNone([...intake.ownNames]),
      heard: intake.heard.kept,
      spread: orNone([...new Set([...(before?.spread ?? []), ...intake.spread])]),
    })
    return intake
  }

  async #report(
    scope: VerifiedScope,
    { call, result, isResent }: Intake['reports'][number],
    intake: Intake,
  ): Promise<void> {
    const given = { content: result.content, isError: result.isError }
    const isTaken = await report(this.#parts, scope, call, {
      status: 'answered',
      result: given,
      text: writeJson(given),
    })
    // The call may have been given up for lost, or be another agent's.
    if (!isTaken) await this.#transact(scope, () => isResent || intake.takeLate(result, call))
  }

  /** An application key's own request takes the calls that it brings to the gateway and that no model proposed. */
  async scopeAtGateway({ key, scope }: ModelCaller): Promise<VerifiedScope> {
    const { proposals } = this.#shared
    const holder = key ?? scope
    if (this.#parts.deployment.settings.models && !proposals.hasConnected(holder))
      await this.#transact(holder, () => proposals.noteConnected(holder))
    return key ? this.#scopes.ofKey(key).renewed() : scope
  }

  /** Runs a call that has come to the gateway in the conversation whose model proposed it, or else in `own`. */
  async atGateway<Answer>(
    own: VerifiedScope,
    name: string,
    args: JsonObject,
    run: (scope: VerifiedScope) => Promise<Answer>,
  ): Promise<Answer> {
    const { ledger, deployment, tokens } = this.#parts
    const { proposals } = this.#shared
    if (!deployment.settings.models || !proposals.behind(own, name)) return run(own)
    // A token's holder is an agent, with a history of its own. That reaches the call, and the result reaches it.
    const isAgents = tokens.wasPresented(own)
    const proposed = () => {
      const proposal = proposals.find(own, name, args)
      return proposal?.principal === own.principal || !isAgents ? proposal : undefined
    }
    const person = { tenant: own.tenant, principal: proposed()?.principal ?? own.principal }
    const joined = await this.#transact(person, () => {
      const proposal = proposed()
      const mayJoin = !isAgents || this.#hasWholeGrant(own)
      const key = proposal?.principal === person.principal && this.#keys.ofTask(proposal.key)
      if (!key) return undefined
      this.#keys.check(key, person.principal)
      const proposing = mayJoin
        ? this.#scopes.ofConversation(key, person, proposal.conversation).now()
        : undefined
      proposals.noteConnected(own, name)
      proposals.take(own, name, proposal, proposing ? 'here' : 'elsewhere')
      if (proposing && isAgents) recordAgentMessage(ledger, own, proposing, '')
      return proposing
    })
    if (!joined)
      await this.#transact(own, () => {
        proposals.noteConnected(own, name)
        const behind = proposals.behind(own, name)
        if (behind && addsTo(carriedBy(ledger, own), behind)) recordCarried(ledger, own, 'model', '', behind)
      })
    const scope = joined ?? own
    const answer = await run(scope)
    if (isAgents && scope !== own) await this.#transact(own, () => recordAgentMessage(ledger, scope, own, ''))
    return answer
  }

  /** A narrowed or stopped token must not get round its bounds by way of a conversation. */
  #hasWholeGrant(scope: VerifiedScope): boolean {
    const { ledger, stops } = this.#parts
    const agent = ledger.policy.agents.get(scope.agent)
    const isPlain = scope.chain.length === 0 && !scope.plan && scope.context === scope.request
    const boundsOf = (granted: typeof agent | VerifiedScope) =>
      writeJson([granted?.tools.length, granted?.limits, granted?.budget.length])
    return isPlain && !stops.covering({ scope }) && boundsOf(scope) === boundsOf(agent)
  }

  #transact<Result>(person: Person, work: () => Result): Promise<Result> {
    return this.#parts.store.transact(work, () => claimOf(this.#parts, person))
  }
}
