// Puts what a model proposes onto the one path. It decides nothing.
import { randomBytes } from 'node:crypto'
import { dirname } from 'node:path'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import {
  type Answer,
  type Ask,
  argumentsOf,
  type Begun,
  type Dialogue,
  type Door,
  denialText,
  type Refusal,
  type Released,
  withoutResumeTool,
} from '../../monitor/door.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Format, Hosted, Proposed } from './format.js'
import type { ToolNames } from './tools.js'

const REPORT_WITHIN_MS = 3_600_000
const MAX_CALLS_PER_REPLY = 128
const UNREVIEWED = 'Its operator can review it with "interlock accept".'
const UNREADABLE = 'Its arguments are not one JSON object, with no key twice.'
const UNCONNECTED =
  "The name is that of a tool of Interlock's MCP gateway, and this agent does not call that tool there."

export interface Judged {
  released: (Released & { written: JsonObject })[]
  refused: Refusal[]
}

type Verdict = Judged['released'][number] | Refusal

const isReleased = (verdict: Verdict): verdict is Judged['released'][number] => 'written' in verdict

function textOf(answer: Answer): string {
  if (answer.verdict !== 'permit') return answer.verdict === 'hold' ? withoutResumeTool(answer) : answer.text
  if (answer.repeats === undefined) return denialText('stop', 'It was stopped.')
  return `The same call has been made already (receipt ${answer.repeats}), so it was not run again.`
}

/** The calls of one reply to an application, from their proposal until the application has them. */
export class ReplyCalls {
  /** Permits that are neither reported nor in the application's hands. */
  readonly #begun = new Set<number>()
  #waitUntil: number | undefined

  constructor(
    private readonly door: Pick<Door, 'calls' | 'read'>,
    private readonly names: ToolNames,
    private readonly format: Format,
    private readonly dialogue: Dialogue,
    private readonly gone: Cancellation,
  ) {}

  /** A reply of nothing but refusals waits for its holds, since the application has nothing to do meanwhile. */
  async judge(proposed: readonly Proposed[]): Promise<Judged> {
    const { calls, read } = this.door
    if (proposed.length > MAX_CALLS_PER_REPLY)
      throw new InterlockError(
        'too-large',
        `The model proposed more than ${MAX_CALLS_PER_REPLY} calls at once.`,
      )
    const verdicts: Verdict[] = []
    const attending: (() => void)[] = []
    try {
      for (const call of proposed) {
        const verdict = await this.#judge(call)
        verdicts.push(verdict)
        if (!isReleased(verdict) && verdict.hold)
          attending.push(await this.dialogue.noteHold(verdict.hold, call.name))
      }
      for (const [at, verdict] of verdicts.entries()) {
        if (isReleased(verdict) || !verdict.hold || verdicts.some(isReleased)) continue
        this.#waitUntil ??= read.ledger.now() + read.deployment.settings.holds.wait
        const waitMs = this.#waitUntil - read.ledger.now()
        const { state } = await calls.waitFor(this.dialogue.scope, verdict.hold, this.#caller(), waitMs)
        if (state !== 'pending' && this.gone.reason === undefined)
          verdicts[at] = await this.#judge(proposed[at] as Proposed, verdict.hold)
      }
    } finally {
      for (const leave of attending) leave()
    }
    return {
      released: this.#withOwnIds(verdicts.filter(isReleased)),
      refused: verdicts.flatMap((verdict) => (isReleased(verdict) ? [] : [verdict])),
    }
  }

  /** Some models give every call one id, and a result would then gain the trust of another call's contract. */
  #withOwnIds(released: Judged['released']): Judged['released'] {
    const taken = new Set(released.length > 0 ? this.dialogue.openIds : [])
    return released.map((call) => {
      const id = taken.has(call.id) ? `call_${randomBytes(12).toString('hex')}` : call.id
      taken.add(id)
      const field = 'call_id' in call.written ? 'call_id' : 'id'
      return id === call.id ? call : { ...call, id, written: { ...call.written, [field]: id } }
    })
  }

  async #judge({ id, name, args: given, written }: Proposed, resumes?: string): Promise<Verdict> {
    const { mask } = this.dialogue.amendments
    const refusal = (text: string, hold?: string) => ({
      ...{ id, hold, kind: String(written.type), text: mask.hide(text) },
      name: name.replace(/[^\w.-]/g, '_').slice(0, 64),
    })
    const { listed, tools } = this.names.of(name, this.dialogue.scope.agent)
    // A name that stands for no one tool still takes the one path, so that the attempt is on record.
    const tool = tools.length === 1 ? (tools[0] as string) : `?${name}`
    const parsed = argumentsOf(given)
    if (!parsed) {
      await this.#begin({ tool, args: {}, unreadable: UNREADABLE })
      return refusal(denialText('arguments', UNREADABLE))
    }
    const args = mask.restore(parsed)
    const releasedWith = (sent: JsonObject) => ({
      id,
      name,
      args: sent,
      written: sent === parsed && given !== '' ? written : this.format.withArgs(written, sent),
    })
    const refusalFor = (answer: Answer) =>
      refusal(textOf(answer), answer.verdict === 'hold' ? answer.hold : undefined)
    if (this.dialogue.isHooked) return { ...releasedWith(args), listed }
    if (listed !== undefined && this.dialogue.usesGateway(listed)) {
      // A held call that is resumed is the gateway's own, and no application's function could stand for it.
      if (tools.length === 0) return { ...releasedWith(args), listed }
      // The application may never bring the call to the gateway, so it gets none that would be refused there.
      const ask = { tool, args, resumes, caller: this.#caller(), waitMs: 0 }
      const answer = await this.door.calls.foresee(await this.dialogue.renew(), ask)
      return answer.verdict === 'foreseen'
        ? { ...releasedWith(args), listed, spend: answer.spend }
        : refusalFor(answer)
    }
    const answer = await this.#begin({ tool, args, resumes })
    if (answer.verdict === 'begun') return { receipt: answer.receipt, ...releasedWith(answer.args) }
    if (listed !== undefined) return refusal(denialText('withheld', UNCONNECTED))
    if (tools.length > 1)
      return refusal(denialText('ambiguous', `The name could mean ${tools.join(' or ')}.`))
    if (tools.length === 0) return refusal(denialText('withheld', `The tool has no contract. ${UNREVIEWED}`))
    return refusalFor(answer)
  }

  /** A hosted tool acts in the middle of the reply, so its permit must come before the request. */
  async beginHosted(
    hosted: readonly Hosted[],
  ): Promise<{ permits: Map<number, Hosted>; refused: [Hosted, string][] }> {
    const { agent } = this.dialogue.scope
    const named = hosted.map((each) => {
      const [tool, other] = this.names.of(each.name, agent).tools
      if (tool !== undefined && other === undefined) return { each, tool }
      throw new InterlockError(
        'refused',
        `The provider's own tool "${each.name}" has no contract, so it could act unjudged. ${UNREVIEWED}`,
      )
    })
    // The provider may run them in any order, so those that send are judged after those that only read.
    const onlyReads = (tool: string) =>
      this.door.read.ledger.policy.contracts.get(tool)?.terms.does?.join() === 'read'
    named.sort((first, second) => Number(onlyReads(second.tool)) - Number(onlyReads(first.tool)))
    const permits = new Map<number, Hosted>()
    const refused: [Hosted, string][] = []
    for (const { each, tool } of named) {
      const answer = await this.#begin({ tool, args: each.args }, true)
      if (answer.verdict === 'begun') permits.set(answer.receipt, each)
      else if (each.remove) refused.push([each, textOf(answer)])
      else throw new InterlockError('refused', `This model always runs "${each.name}". ${textOf(answer)}`)
    }
    return { permits, refused }
  }

  /** A reply does not always say which hosted tool did what, so all that they found counts for each. With no reply, none ran. */
  async reportHosted(
    permits: ReadonlyMap<number, Hosted>,
    found: readonly JsonObject[] | undefined,
  ): Promise<void> {
    const result = { content: [{ type: 'hosted', found: [...(found ?? [])] }], isError: false }
    for (const [receipt, { isUnseen }] of permits)
      await this.#report(
        receipt,
        found && (found.length > 0 || isUnseen)
          ? { status: 'answered', result, text: writeJson(result) }
          : { status: 'unsent', reason: 'The provider did not run it.' },
      )
  }

  /** The application has the calls now, and its next request reports them. */
  handOver(): void {
    this.#begun.clear()
  }

  async giveUp(outcomeOf: (receipt: number) => UpstreamOutcome): Promise<void> {
    await Promise.all([...this.#begun].map((receipt) => this.#report(receipt, outcomeOf(receipt))))
  }

  async #report(receipt: number, outcome: UpstreamOutcome): Promise<void> {
    this.#begun.delete(receipt)
    await this.door.calls.report(this.dialogue.scope, receipt, outcome)
  }

  async #begin(ask: Pick<Ask, 'tool' | 'args' | 'resumes' | 'unreadable'>, isHosted = false) {
    const { calls, read } = this.door
    const local = {
      cwd: dirname(read.deployment.file),
      selfReported: isHosted || this.dialogue.isSelfReported,
      repeatable: isHosted,
      reportWithinMs: REPORT_WITHIN_MS,
    }
    const scope = await this.dialogue.renew()
    const answer = await calls.begin(scope, { local, caller: this.#caller(), waitMs: 0, ...ask })
    if (answer.verdict === 'begun') this.#begun.add(answer.receipt)
    // Only a client that asks its own person gets the verdict `ask`.
    return answer as Answer | Extract<Begun, { verdict: 'begun' }>
  }

  #caller() {
    return { cancellation: new Cancellation(), gone: this.gone }
  }
}
