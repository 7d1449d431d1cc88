import { rulesOf } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import type { Answer, Performer, Refused } from '../../monitor/ask.js'
import { claimOf, claimOfInput } from '../../monitor/call/claims.js'
import type { ExactPerformer } from '../../monitor/call/propose.js'
import { denialText } from '../../monitor/call/refusals.js'
import { recordHeard } from '../../monitor/inputs/heard.js'
import type { Monitor } from '../../monitor/monitor.js'
import type { Parts } from '../../monitor/parts.js'
import type { Person } from '../../monitor/tokens/rolling.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import { RESUME_TOOL } from '../mcp/own-tools.js'
import { approverAtHand, recordUnpermitted, recordYes, withdraw } from './asked.js'
import type { Client, HookEvent, ToolUse } from './clients.js'
import { isInternal } from './internal.js'
import { OpenCalls, type Report } from './open-calls.js'
import { readOf, type Translated, translate } from './translate.js'

const UPSTREAM = 'coding'
/** The name under which `interlock init` gives a client the gateway. */
const GATEWAY = 'interlock'
const RENEWAL_MARGIN_MS = 60_000

/** Takes coding clients' events onto the one path, and words its answers. It decides nothing. */
export class Hooks {
  readonly #parts: Parts
  readonly #open: OpenCalls
  /** By agent. Granting a scope writes a receipt, which one event in many should pay for. */
  readonly #scopes = new Map<string, VerifiedScope>()

  constructor(private readonly monitor: Monitor) {
    this.#parts = monitor.parts
    this.#open = new OpenCalls(monitor.parts.ledger.clock)
    monitor.parts.ledger.on('policy', () => this.#scopes.clear())
  }

  /** What the hook prints. */
  async reply(
    client: Client,
    event: HookEvent,
    person: Person,
    agent: string,
    port: number,
  ): Promise<string> {
    if (event.kind === 'other') return client.silence
    const { store, rolling } = this.#parts
    const scope = await this.#scopeFor(person, agent)
    if ('use' in event) {
      const { use } = event
      if (isInternal(use) || this.#isGateways(use, scope)) return client.silence
      // Judging it again would need a second approval for one action.
      if (event.kind === 'before' && use.isNested && this.#open.has(use)) return client.silence
      if (event.kind === 'before') return this.#before(client, use, event.canAsk, scope, port)
      if (!(await this.#open.report(use, event)))
        await recordHeard(this.#parts, scope, `${UPSTREAM}.other`, event.output)
      return client.silence
    }
    await this.#open.abandon(event.session)
    if (event.kind === 'stop') return client.silence
    const { words, heard, attached, cwd } = event
    if (attached?.files.length) await this.#takeIn(scope, attached.files, cwd)
    if (attached?.hasResource) await recordHeard(this.#parts, scope, `${UPSTREAM}.other`, '')
    if (heard) await recordHeard(this.#parts, scope, `${UPSTREAM}.other`, heard)
    if (words)
      await store.transact(
        () => rolling.addWords(scope, words),
        () => claimOfInput(this.#parts, scope),
      )
    return client.silence
  }

  close(): void {
    void this.#open.abandon()
  }

  async #scopeFor(person: Person, agent: string): Promise<VerifiedScope> {
    const { store, rolling, revocations, ledger, catalogue } = this.#parts
    const kept = this.#scopes.get(agent)
    const isFresh = kept && kept.expiresAt - ledger.now() > RENEWAL_MARGIN_MS
    if (isFresh && !rolling.hasEnded(kept) && !revocations.covers(kept)) return kept
    if (!catalogue.isLocal(`${UPSTREAM}.shell`)) {
      throw new InterlockError(
        'invalid',
        `Hooks need the upstream "${UPSTREAM}: { local: true }" with the pack "coding". See docs/coding-agent.md.`,
      )
    }
    const scope = await store.transact(
      () => rolling.scopeFor(person, agent),
      () => claimOf(this.#parts, person),
    )
    this.#scopes.set(agent, scope)
    return scope
  }

  /** Such a call is judged when it reaches the gateway. Cursor does not say whose tool it is. */
  #isGateways({ mcp }: ToolUse, { tools }: VerifiedScope): boolean {
    if (!mcp || (mcp.server ?? GATEWAY) !== GATEWAY) return false
    // Codex spells a hyphen as an underscore.
    const spellings = (name: string) => (mcp.server ? [name, name.replaceAll('-', '_')] : [name])
    const isOffered = (tool: string) =>
      !this.#parts.catalogue.isLocal(tool) && spellings(clientNameOf(tool)).includes(mcp.tool)
    return mcp.tool === RESUME_TOOL.name || tools.some(isOffered)
  }

  async #before(client: Client, use: ToolUse, canAsk: boolean, scope: VerifiedScope, port: number) {
    const parts = this.#parts
    let call: Translated
    try {
      call = translate(use, parts, port)
    } catch (error) {
      return client.refuse(denialText('arguments', messageOf(error)))
    }
    const refused = await this.#start(scope, call, use)
    if (!refused) return client.silence
    if (refused.verdict === 'deny') return client.refuse(refused.text + hintFor(refused, call))

    const hold = parts.holds.get(refused.hold)
    if (!canAsk || !client.prompt || !approverAtHand(parts, hold)) {
      // The client runs its own tools, so there is nothing for the gateway to resume.
      return client.refuse(refused.text.replace(/call interlock__resume .*?, or /, ''))
    }
    this.#open.add(use, (report) => {
      const actAgain = () => this.#act(scope, call, use, async () => outcomeOf(call, report))
      const recorded = report ? recordYes(parts, scope, hold, actAgain) : withdraw(parts, hold)
      return recorded.catch((error) => parts.log(`Hold ${hold.id} could not be closed: ${messageOf(error)}`))
    })
    const reasons = rulesOf(hold).map(
      (name) => parts.ledger.policy.rules.find((rule) => rule.name === name)?.says,
    )
    return client.prompt.ask(
      `Interlock holds this call (${rulesOf(hold).join(', ')}; ${hold.id}). ${reasons.join(' ')}`,
    )
  }

  /** The client attaches these files whatever the verdict, so a refusal makes them count for the worst. */
  async #takeIn(scope: VerifiedScope, files: string[], cwd: string): Promise<void> {
    const parts = this.#parts
    // Their text is left out, so that it vouches for nothing.
    const read = async () => {
      const call = readOf(files, parts, cwd)
      return this.#act(scope, call, { cwd }, async () => outcomeOf(call, { output: '', isError: false }))
    }
    const answer = await read().catch(() => undefined)
    if (answer?.verdict === 'permit') return
    await recordUnpermitted(parts, scope, `${UPSTREAM}.read`, answer?.receipt, ['secret'])
    if (answer?.verdict === 'hold') await withdraw(parts, parts.holds.get(answer.hold))
  }

  /** Resolves with the refusal, or with nothing once the permit is durable. The call then stays open. */
  #start(scope: VerifiedScope, call: Translated, use: ToolUse): Promise<Refused | undefined> {
    return new Promise((answerHook) => {
      const perform = () =>
        new Promise<UpstreamOutcome>((finish) => {
          this.#open.add(use, (report) => {
            finish(outcomeOf(call, report))
            return answered
          })
          answerHook(undefined)
        })
      const answered: Promise<void> = this.#act(scope, call, use, perform).then((answer) => {
        // A permit that never reached `perform` was overtaken by a stop.
        const stopped = {
          verdict: 'deny',
          rule: 'stop',
          text: denialText('stop', 'It was stopped.'),
        } as const
        answerHook(answer.verdict === 'permit' ? stopped : answer)
      })
    })
  }

  #act(
    scope: VerifiedScope,
    { tool, args }: Translated,
    { cwd }: { cwd: string },
    perform: Performer['perform'],
  ): Promise<Answer> {
    const takesWhole = tool === 'shell' ? (args.takesWhole as string[]) : undefined
    // The client reports results, and the model has no part in that.
    const performer: ExactPerformer = { perform, cwd, takesWhole, selfReported: false, repeatable: true }
    const caller = { cancellation: new Cancellation() }
    return this.monitor.act(scope, { tool: `${UPSTREAM}.${tool}`, args, caller, performer, waitMs: 0 })
  }
}

function hintFor({ rule }: Refused, { tool }: Translated): string {
  if (rule !== 'protected-path' || (tool !== 'search' && tool !== 'shell')) return ''
  return "\nIf it only searches a folder that holds Interlock's data, search a subfolder or one type of file."
}

function outcomeOf({ tool }: Translated, report: Report | undefined): UpstreamOutcome {
  if (!report) return { status: 'unknown', reason: 'The client did not say how the call ended.' }
  const { output: text, isError } = report
  // A command can print whatever the agent likes, so such output is kept where it vouches for no value.
  const isAgentsOwn = tool === 'shell' || tool === 'search' || tool === 'edit'
  const result: JsonObject = isAgentsOwn
    ? { content: [], isError, _meta: { 'interlock/output': text } }
    : { content: [{ type: 'text', text }], isError }
  return { status: 'answered', result, text: writeJson(result) }
}
