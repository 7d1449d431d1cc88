// What a provider may be shown.
import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'
import { secretsIn } from '../../contracts/secret-text.js'
import { resultViews } from '../../history/values/parse-result.js'
import type { Parts } from '../parts.js'
import { secretsStatedIn, secretValuesIn } from '../secrets/secret-values.js'
import type { Intake, IntakeSetting } from './intake.js'
import { type Item, type Result, textOf } from './items.js'
import type { Progress } from './progress.js'
import { ProviderMask } from './provider-mask.js'
import { SecretPrints } from './secret-prints.js'

const REMEMBERED_CONVERSATIONS = 10_000
/** A shorter secret that a request has learnt elsewhere may be an ordinary word. */
const MIN_LEARNT_CHARS = 8
const MAX_PRINTS = 1024

const isAgents = (speaker: IntakeSetting['speaker']) => speaker === 'agent' || speaker === 'hooked'

const textsOf = (item: Item): string[] => [
  textOf(item),
  ...(item.kind === 'reply'
    ? item.calls.map(({ args }) => (typeof args === 'string' ? args : writeJson(args)))
    : []),
]

export const secretsSaidIn = (text: string) => [...secretsIn(text), ...secretsStatedIn(text)]

function refuseFor(label: string | undefined): void {
  if (label !== undefined)
    throw new InterlockError(
      'refused',
      `This conversation carries data labelled "${label}", which this provider may not see.`,
    )
}

export class Audience {
  readonly #restorable = new LRUCache<string, Map<string, string>>({
    maxSize: REMEMBERED_CONVERSATIONS,
    sizeCalculation: () => 1,
  })

  readonly #prints: SecretPrints

  constructor(private readonly parts: Parts) {
    this.#prints = new SecretPrints(parts.secrets.maskFor('').digestOf)
  }

  hideCredential(credential: string): void {
    if (credential.length >= MIN_LEARNT_CHARS) this.parts.secrets.addCredentials([credential])
  }

  /** The model's own text names no secret, or a planted call could blank out the application's instructions. */
  secretsOf(items: readonly Item[], intake?: Intake): string[] {
    const secret = this.#secretLabels
    const isSecret = (result: Result) =>
      secret.length > 0 && intake?.labelsOf(result).some((label) => secret.includes(label))
    return items.flatMap((item) => {
      if (item.kind === 'reply') return []
      if (item.kind !== 'result') return item.studied?.secrets ?? secretsSaidIn(item.text)
      const byForm = secretsIn(textOf(item))
      const { content } = item
      return isSecret(item) ? [...byForm, ...secretValuesIn([...resultViews({ content }), content])] : byForm
    })
  }

  /** The prints of all the secrets that the conversation has held, once it has taken in more. */
  printsAfter({ scope, speaker }: IntakeSetting, intake: Intake, before: string[] = []): string[] {
    const secrets = [
      ...this.secretsOf(intake.taken, intake),
      ...(isAgents(speaker) ? this.#learntIn(scope) : []),
    ]
    const { values } = this.parts.secrets.maskFor('')
    const fresh = secrets.filter((secret) => !values.includes(secret))
    return fresh.length > 0 ? [...new Set([...before, ...this.#prints.of(fresh)])].slice(-MAX_PRINTS) : before
  }

  /** The secrets are found again in the messages each time, so that a restart or another node hides them too. */
  maskOf(
    { conversation, scope, speaker }: IntakeSetting,
    items: readonly Item[],
    intake: Intake,
    { secrets: prints = [] }: Progress,
  ) {
    // A result can gain its label, or the label become secret, after the prints were taken.
    if (prints.length === 0 && this.#carriedOf(scope, this.#secretLabels).length === 0)
      return this.#mask(isAgents(speaker) ? this.#learntIn(scope) : [])
    const restorable = isAgents(speaker) ? undefined : this.#restorable.get(conversation)
    const found = [...this.secretsOf(items, intake), ...(isAgents(speaker) ? this.#learntIn(scope) : [])]
    const known = new Set(this.#prints.of([...found, ...(restorable?.values() ?? [])]))
    const lost = prints.filter((print) => !known.has(print))
    if (lost.length > 0) found.push(...this.#prints.findIn(items.flatMap(textsOf).join('\n'), lost))
    const mask = this.#mask(found, restorable)
    if (!isAgents(speaker)) this.#restorable.set(conversation, mask.restorable)
    return mask
  }

  /** For texts that belong to no conversation. `scope` is an agent's. Throws if the provider must not get them. */
  maskOutside(texts: readonly string[], withholds: readonly string[], scope?: VerifiedScope): ProviderMask {
    if (scope) refuseFor(this.#carriedOf(scope, withholds)[0])
    const found = this.secretsOf(texts.map((text) => ({ kind: 'user', text })))
    return this.#mask([...found, ...(scope ? this.#learntIn(scope) : [])])
  }

  /** The results that hold a withheld label. Throws when taking those out would not keep it from the provider. */
  withheldOf(
    { scope, speaker }: IntakeSetting,
    items: readonly Item[],
    withholds: readonly string[],
    intake: Intake,
    { spread }: Progress,
  ): Result[] {
    const carried = this.#carriedOf(scope, withholds)
    if (carried.length === 0) return []
    refuseFor(carried.find((label) => isAgents(speaker) || spread?.includes(label)))
    const results = items.filter((item) => item.kind === 'result')
    return results.filter((result) => intake.labelsOf(result).some((label) => carried.includes(label)))
  }

  get #secretLabels(): string[] {
    return [...this.parts.ledger.policy.labels].filter(([, label]) => label.secret).map(([name]) => name)
  }

  #mask(secrets: readonly string[], restorable?: Map<string, string>): ProviderMask {
    return new ProviderMask(this.parts.secrets.maskFor(''), secrets, restorable)
  }

  /** An agent may put what it has read into any message. */
  #learntIn({ request }: VerifiedScope): string[] {
    return this.parts.secrets.maskFor(request).values.filter(({ length }) => length >= MIN_LEARNT_CHARS)
  }

  /** Those of the labels that the scope's context carries. */
  #carriedOf({ request, context }: VerifiedScope, withholds: readonly string[]): string[] {
    const { policy, history } = this.parts.ledger
    const unknown = withholds.find((label) => !policy.labels.has(label))
    if (unknown !== undefined)
      throw new InterlockError(
        'refused',
        `"withhold" names "${unknown}", which is no label. ${suggest(unknown, policy.labels.keys())}`,
      )
    const { labels } = history.request(request).context(context)
    return labels.filter((label) => withholds.includes(label))
  }
}
