// The monitor's side of the model route. It places each request of an application in its conversation, takes in
// what the request adds, and says what the provider may be shown. Calls take the one path, by `calls.begin`.
import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'
import { principalKeyOf } from '../../history/events.js'
import { splitMarked } from '../../history/values/recent-texts.js'
import { claimOf } from '../call/claims.js'
import { report } from '../call/reports.js'
import { recordAgentMessage } from '../inputs/messages.js'
import { newId } from '../ledger.js'
import type { Monitor } from '../monitor.js'
import type { Parts } from '../parts.js'
import { Conversations } from '../tokens/conversations.js'
import type { Person } from '../tokens/rolling.js'
import { Anchors, askedAt, type Position, type Recognised } from './anchors.js'
import { type AppKey, AppKeys, type KeyTerms, taskOfKey } from './app-keys.js'
import { Dialogue, type DialogueSetting, orNone } from './dialogue.js'
import { Intake, isRunningIn } from './intake.js'
import type { Messages, Result } from './items.js'
import type { Progress } from './progress.js'
import { Proposals } from './proposals.js'
import { ProviderMask, secretsOf } from './provider-mask.js'
import { Recurrence, type Source } from './recurrence.js'
import { Waits } from './waits.js'

const REMEMBERED_CONVERSATIONS = 10_000
const RENEWAL_MARGIN_MS = 60_000
/** Shorter secrets that a request has learnt elsewhere may be ordinary words. */
const MIN_LEARNT_CHARS = 8

/** Who asks a model: an application, or an agent that holds a token. */
export type ModelCaller =
  { key: AppKey; scope?: undefined } | { key?: undefined; scope: VerifiedScope; token: string }

export interface Entry extends Messages, Pick<DialogueSetting, 'toolOf'> {
  /** These three are the application's to say. */
  principal?: string
  conversation?: string
  isUntrusted: boolean
  /** The labels that this provider may not see. */
  withholds: readonly string[]
}

function refuseFor(label: string | undefined): void {
  if (label !== undefined)
    throw new InterlockError(
      'refused',
      `This conversation carries data labelled "${label}", which this provider may not see.`,
    )
}

export class Dialogues {
  readonly #parts: Parts
  readonly #keys: AppKeys
  readonly #recurrence: Recurrence
  readonly #proposals: Proposals
  readonly #waits: Waits
  /** By key and conversation. Granting a scope writes a receipt, which one request in many should pay for. */
  readonly #scopes = new LRUCache<string, VerifiedScope>({
    maxSize: REMEMBERED_CONVERSATIONS,
    sizeCalculation: () => 1,
  })
  readonly #restorable = new LRUCache<string, Map<string, string>>({
    maxSize: REMEMBERED_CONVERSATIONS,
    sizeCalculation: () => 1,
  })

  constructor(private readonly monitor: Monitor) {
    const { parts } = monitor
    this.#parts = parts
    this.#keys = new AppKeys(parts)
    this.#recurrence = new Recurrence(parts)
    this.#proposals = new Proposals(parts)
    this.#waits = new Waits(parts)
    parts.ledger.on('policy', () => this.#scopes.clear()).on('discard', () => this.#scopes.clear())
  }

  issueKey(terms: KeyTerms) {
    return this.#transact(terms, () => this.#keys.issue(terms))
  }

  async authenticate(token = ''): Promise<ModelCaller> {
    if (taskOfKey(token) !== undefined) return { key: this.#keys.verify(token) }
    if (token.includes('.')) return { scope: await this.monitor.authenticate(token), token }
    throw new InterlockError(
      'unauthenticated',
      'The API key must be one that "interlock token --app" issued. Interlock holds the provider\'s own.',
    )
  }

  /** Throws once the credential has ended, or its agent is stopped. */
  check(caller: ModelCaller, principal?: string): void {
    if (caller.key) this.#keys.check(caller.key, principal)
    else this.monitor.checkStillGood(caller.token, caller.scope)
  }

  hideCredential(credential: string): void {
    if (credential.length >= MIN_LEARNT_CHARS) this.#parts.secrets.addCredentials([credential])
  }

  /** For texts that belong to no conversation. Throws if the provider must not get them. */
  maskOutside(caller: ModelCaller, texts: readonly string[], withholds: readonly string[]): ProviderMask {
    this.check(caller)
    if (caller.scope) refuseFor(this.#carriedOf(caller.scope, withholds)[0])
    const items = texts.map((text) => ({ kind: 'user' as const, text }))
    const learnt = caller.scope ? this.#learntIn(caller.scope) : []
    return new ProviderMask(this.#parts.secrets.maskFor(''), [...secretsOf(items, () => false), ...learnt])
  }

  /** An agent may put what it has read into any message. */
  #learntIn({ request }: VerifiedScope): string[] {
    return this.#parts.secrets.maskFor(request).values.filter(({ length }) => length >= MIN_LEARNT_CHARS)
  }

  /** Takes a request in. Rejects if the provider must not get it. */
  async enter(caller: ModelCaller, entry: Entry): Promise<Dialogue> {
    const parts = this.#parts
    const { key } = caller
    if (!key && (entry.principal ?? entry.conversation) !== undefined)
      throw new InterlockError(
        'refused',
        "An agent's token says who it is, and in which request. Use an application key.",
      )
    const { tenant, principal } = key ?? caller.scope
    const person = { tenant, principal: entry.principal ?? principal }
    this.check(caller, person.principal)
    const anchors = new Anchors(
      parts.store,
      `${parts.digestSecret} ${key ? principalKeyOf(person) : caller.scope.task}`,
    )

    const { setting, intake, stored } = await this.#transact(person, () => {
      const position = anchors.positionOf(entry)
      const found = key
        ? this.#recognise(anchors, person, entry, position)
        : anchors.recognise(entry, position, caller.scope.task)
      const conversation = found.conversation ?? newId('model')
      const scope = key ? this.#scopeFor(key, person, conversation) : caller.scope
      const setting: DialogueSetting = {
        ...{ parts, anchors, conversation, scope, position, toolOf: entry.toolOf, key: key?.task },
        ...{ recurrence: this.#recurrence, proposals: this.#proposals, waits: this.#waits },
        speaker: !key ? 'agent' : entry.isUntrusted || key.trigger === 'untrusted' ? 'stranger' : 'principal',
        renew: () => this.#renew(caller, person, conversation),
      }
      return { setting, intake: this.#takeIn(setting, entry, found), stored: found.stored }
    })
    const { scope, conversation } = setting
    await Promise.all(intake.reports.map((each) => this.#report(setting, each.call, each.result, intake)))
    parts.tasks.checkNotStopped(scope)
    parts.budgets.checkTokens(scope, parts.ledger.now())

    const progress = anchors.progress.get(conversation) ?? {}
    const amendments = {
      mask: this.#maskOf(setting, entry, intake, progress),
      withheld: this.#withheld(setting, entry, intake, progress),
      untold: (stored ?? progress).untold ?? [],
      dropped: progress.dropped ?? [],
      following: stored?.last,
    }
    return new Dialogue(setting, amendments)
  }

  #recognise(anchors: Anchors, person: Person, entry: Entry, position: Position): Recognised {
    if (entry.conversation !== undefined)
      return anchors.recognise(entry, position, `model_${anchors.digest('named', entry.conversation)}`)
    const found = anchors.recognise(entry, position)
    const retried = found.stored ? undefined : this.#waits.retried(askedAt(position), anchors.progress)
    if (retried) return { conversation: retried }
    if (found.conversation) return found
    // A summary is the last thing that its conversation's model said. A sub-agent's input is in a running call.
    const isRunning = isRunningIn(anchors)
    const isLastSaid = ({ conversation, reply }: Source) =>
      reply !== undefined && reply[0] === anchors.progress.get(conversation)?.answered && anchors.isOnlyIn(reply[1], conversation)
    for (const item of entry.items) {
      if (item.kind !== 'system' && item.kind !== 'user') continue
      const isInput = item.kind === 'user' && position.last < 0 ? isRunning : undefined
      const { quoted } = this.#recurrence.of(principalKeyOf(person)).divide(splitMarked(item.text).own, isInput)
      const source = quoted.find((each) => isLastSaid(each) || isRunning(each))
      if (source) return { ...found, conversation: source.conversation }
    }
    return found
  }

  #takeIn(setting: DialogueSetting, entry: Entry, found: Recognised): Intake {
    const { anchors, conversation, position, scope } = setting
    this.#parts.tasks.checkNotStopped(scope)
    const before = anchors.progress.get(conversation)
    const intake = new Intake(setting, before?.open)
    intake.take(entry.items, position, found, position.anchor ?? entry.previous ?? '')
    const { labels } = this.#parts.ledger.history.request(scope.request).context(scope.context)
    const shown = labels.filter((label) => !entry.withholds.includes(label))
    anchors.progress.put(conversation, {
      ...before,
      asked: askedAt(position),
      answered: undefined,
      isWhole:
        entry.conversation === undefined && (before ? before.isWhole && found.isExact : position.last < 0),
      open: orNone(intake.open),
      hasSecrets:
        before?.hasSecrets || secretsOf(intake.taken, this.#isSecretIn(intake)).length > 0 || undefined,
      spread: orNone([...new Set([...(before?.spread ?? []), ...intake.spread, ...shown])]),
    })
    return intake
  }

  async #report(setting: DialogueSetting, call: number, result: Result, intake: Intake): Promise<void> {
    const given = { content: result.content, isError: result.isError }
    if (
      await report(this.#parts, setting.scope, call, {
        status: 'answered',
        result: given,
        text: writeJson(given),
      })
    )
      return
    // The call was given up for lost, or is another agent's.
    await this.#transact(setting.scope, () => intake.takeLate(result, call))
  }

  #isSecretIn(intake: Intake) {
    const { labels } = this.#parts.ledger.policy
    const secret = [...labels].filter(([, label]) => label.secret).map(([name]) => name)
    return (result: Result) =>
      secret.length > 0 && intake.labelsOf(result).some((label) => secret.includes(label))
  }

  /** The secrets are found again in the messages each time, so that a restart or another node hides them too. */
  #maskOf(
    { conversation, scope, speaker }: DialogueSetting,
    { items }: Entry,
    intake: Intake,
    progress: Progress,
  ) {
    const { secrets } = this.#parts
    const found = progress.hasSecrets ? secretsOf(items, this.#isSecretIn(intake)) : []
    if (speaker === 'agent')
      return new ProviderMask(secrets.maskFor(''), [...found, ...this.#learntIn(scope)])
    const mask = new ProviderMask(secrets.maskFor(''), found, this.#restorable.get(conversation))
    if (progress.hasSecrets) this.#restorable.set(conversation, mask.restorable)
    return mask
  }

  #withheld(
    { scope, speaker }: DialogueSetting,
    { items, withholds }: Entry,
    intake: Intake,
    { spread }: Progress,
  ) {
    const carried = this.#carriedOf(scope, withholds)
    if (carried.length === 0) return []
    refuseFor(carried.find((label) => speaker === 'agent' || spread?.includes(label)))
    const results = items.filter((item) => item.kind === 'result')
    return results.filter((result) => intake.labelsOf(result).some((label) => carried.includes(label)))
  }

  /** Those of the labels that the scope's context carries. */
  #carriedOf(scope: VerifiedScope, withholds: readonly string[]): string[] {
    const { policy, history } = this.#parts.ledger
    const unknown = withholds.find((label) => !policy.labels.has(label))
    if (unknown !== undefined)
      throw new InterlockError(
        'refused',
        `"withhold" names "${unknown}", which is no label. ${suggest(unknown, policy.labels.keys())}`,
      )
    return history
      .request(scope.request)
      .context(scope.context)
      .labels.filter((label) => withholds.includes(label))
  }

  /**
   * Runs a call that has come to the gateway in the conversation whose model proposed it, if there is one. Any
   * other runs in the caller's own request.
   */
  async atGateway<Answer>(
    caller: ModelCaller,
    name: string,
    args: JsonObject,
    run: (scope: VerifiedScope) => Promise<Answer>,
  ): Promise<Answer> {
    const { ledger } = this.#parts
    const own = await this.ownScope(caller)
    const id = this.#proposals.idOf(own, name, args)
    const take = () => {
      const proposal = this.#proposals.take(id)
      const key = proposal && this.#keys.ofTask(proposal.key)
      if (!key) return undefined
      this.#keys.check(key, own.principal)
      const scope = this.#scopeFor(key, own, proposal.conversation)
      if (!caller.key) recordAgentMessage(ledger, own, scope, '')
      return scope
    }
    const scope =
      this.#proposals.has(id) && this.#hasWholeGrant(own) ? await this.#transact(own, take) : undefined
    const answer = await run(scope ?? own)
    // The token's holder gets the result too.
    if (scope && !caller.key) await this.#transact(own, () => recordAgentMessage(ledger, scope, own, ''))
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

  /** An application key's own request takes the calls that no model proposed. */
  async ownScope({ key, scope }: ModelCaller): Promise<VerifiedScope> {
    if (!key) return scope
    const grant = () =>
      this.#keep(key.task, this.#parts.tasks.regrant(key.task, { by: key.by, tools: key.tools }))
    return this.#fresh(key.task) ?? this.#transact(key, grant)
  }

  async #renew(caller: ModelCaller, person: Person, conversation: string): Promise<VerifiedScope> {
    const { key } = caller
    if (!key) return caller.scope
    this.#keys.check(key, person.principal)
    return (
      this.#fresh(key.task + conversation) ??
      this.#transact(person, () => this.#scopeFor(key, person, conversation))
    )
  }

  #scopeFor(
    { task, agent, tools }: AppKey,
    { tenant, principal }: Person,
    conversation: string,
  ): VerifiedScope {
    const { ledger, tasks, rolling } = this.#parts
    const conversations = new Conversations(ledger, tasks, rolling)
    const grant = () =>
      conversations.scopeFor({ tenant, principal }, agent, conversation, { by: `app:${task}`, tools })
    return this.#fresh(task + conversation) ?? this.#keep(task + conversation, grant())
  }

  #fresh(id: string): VerifiedScope | undefined {
    const scope = this.#scopes.get(id)
    return scope && scope.expiresAt - this.#parts.ledger.now() > RENEWAL_MARGIN_MS ? scope : undefined
  }

  #keep(id: string, scope: VerifiedScope): VerifiedScope {
    this.#scopes.set(id, scope)
    return scope
  }

  #transact<Result>(person: Person, work: () => Result): Promise<Result> {
    return this.#parts.store.transact(work, () => claimOf(this.#parts, person))
  }
}
