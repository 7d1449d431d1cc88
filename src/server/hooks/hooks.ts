import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import {
  type Door,
  denialText,
  type LocalAsk,
  type LocalTerms,
  type Person,
  type Refused,
  withoutResumeTool,
} from '../../monitor/door.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import { RESUME_TOOL } from '../mcp/own-tools.js'
import type { Client, HookEvent, ToolUse } from './clients.js'
import { isInternal } from './internal.js'
import { readOf, type Translated, translate } from './translate.js'

const UPSTREAM = 'coding'
/** The name under which `interlock init` gives a client the gateway. */
const GATEWAY = 'interlock'
const RENEWAL_MARGIN_MS = 60_000
const REPORT_WITHIN_MS = 3_600_000

/** Takes coding clients' events onto the one path, and words its answers. It decides nothing. */
export class Hooks {
  /** By agent. Granting a scope writes a receipt, which one event in many should pay for. */
  readonly #scopes = new Map<string, VerifiedScope>()

  constructor(private readonly door: Door) {
    door.read.ledger.on('policy', () => this.#scopes.clear())
  }

  /** What the hook prints. */
  async reply(
    client: Client,
    event: HookEvent,
    person: Person,
    agent: string,
    port: number,
  ): Promise<string> {
    if (event.kind === 'other' || event.kind === 'start') return client.silence
    const { calls, inputs } = this.door
    const scope = await this.#scopeFor(person, agent)
    if ('use' in event) {
      const { use } = event
      if (isInternal(use) || this.#isGateways(use, scope)) return client.silence
      if (event.kind === 'before') return this.#before(client, use, event.canAsk, scope, port)
      if (!(await calls.report(scope, idOf(use), (tool) => outcomeOf(tool, event))))
        await inputs.heard(scope, `${UPSTREAM}.other`, event.output)
      return client.silence
    }
    await calls.abandon(scope, event.session)
    if (event.kind === 'stop') return client.silence
    const { words, heard, attached, cwd } = event
    if (attached?.files.length) await this.#takeIn(scope, attached.files, cwd)
    if (attached?.hasResource) await inputs.heard(scope, `${UPSTREAM}.other`, '')
    if (heard) await inputs.heard(scope, `${UPSTREAM}.other`, heard)
    if (words) await inputs.words(scope, words)
    return client.silence
  }

  async #scopeFor(person: Person, agent: string): Promise<VerifiedScope> {
    const { rolling, revocations, ledger, catalogue } = this.door.read
    const kept = this.#scopes.get(agent)
    const isFresh = kept && kept.expiresAt - ledger.now() > RENEWAL_MARGIN_MS
    if (isFresh && !rolling.hasEnded(kept) && !revocations.covers(kept)) return kept
    if (!catalogue.isLocal(`${UPSTREAM}.shell`)) {
      throw new InterlockError(
        'invalid',
        `Hooks need the upstream "${UPSTREAM}: { local: true }" with the pack "coding". See docs/coding-agent.md.`,
      )
    }
    const scope = await this.door.control.rollingScope(person, agent)
    this.#scopes.set(agent, scope)
    return scope
  }

  /** Such a call is judged when it reaches the gateway. Cursor does not say whose tool it is. */
  #isGateways({ mcp }: ToolUse, { tools }: VerifiedScope): boolean {
    if (!mcp || (mcp.server ?? GATEWAY) !== GATEWAY) return false
    // Codex spells a hyphen as an underscore.
    const spellings = (name: string) => (mcp.server ? [name, name.replaceAll('-', '_')] : [name])
    const isOffered = (tool: string) =>
      !this.door.read.catalogue.isLocal(tool) && spellings(clientNameOf(tool)).includes(mcp.tool)
    return mcp.tool === RESUME_TOOL.name || tools.some(isOffered)
  }

  async #before(client: Client, use: ToolUse, canAsk: boolean, scope: VerifiedScope, port: number) {
    const { calls, read } = this.door
    let call: Translated
    try {
      call = translate(use, read, port)
    } catch (error) {
      return client.refuse(denialText('arguments', messageOf(error)))
    }
    const asksPerson = canAsk && client.prompt !== undefined
    const ask = askOf(call, { cwd: use.cwd, id: idOf(use), group: use.session, asksPerson })
    // Judging it again would need a second approval for one action.
    if (use.isNested && calls.isBegun(scope, idOf(use), ask)) return client.silence
    const answer = await calls.begin(scope, ask)
    switch (answer.verdict) {
      case 'begun':
        return client.silence
      case 'ask':
        return (client.prompt?.ask ?? client.refuse)(answer.text)
      case 'hold':
        return client.refuse(withoutResumeTool(answer))
      case 'deny':
        return client.refuse(answer.text + hintFor(answer, call))
      case 'permit':
        // A stop overtook the permit, so the call was never handed over.
        return client.refuse(denialText('stop', 'It was stopped.'))
    }
  }

  /** The client attaches these files whatever the verdict, so a refusal makes them count for the worst. */
  async #takeIn(scope: VerifiedScope, files: string[], cwd: string): Promise<void> {
    const { calls, inputs, read } = this.door
    const begin = async () => calls.begin(scope, askOf(readOf(files, read, cwd), { cwd }))
    const answer = await begin().catch(() => undefined)
    // Their text is left out, so that it vouches for nothing.
    if (answer?.verdict === 'begun' && (await calls.report(scope, answer.receipt, answered({ content: [] }))))
      return
    await inputs.unpermitted(scope, `${UPSTREAM}.read`, answer?.receipt, ['secret'])
    if (answer?.verdict === 'hold') await calls.withdraw(scope, answer.hold, 'void')
  }
}

const idOf = ({ session, id }: ToolUse) => `${session}\n${id}`

function askOf(
  { tool, args }: Translated,
  terms: Pick<LocalTerms, 'cwd' | 'id' | 'group' | 'asksPerson'>,
): LocalAsk {
  const takesWhole = tool === 'shell' ? (args.takesWhole as string[]) : undefined
  // The client reports results, and the model has no part in that.
  const local = {
    ...terms,
    takesWhole,
    mayChange: tool === 'shell' ? ('project' as const) : undefined,
    selfReported: false,
    repeatable: true,
    reportWithinMs: REPORT_WITHIN_MS,
  }
  return { tool: `${UPSTREAM}.${tool}`, args, caller: { cancellation: new Cancellation() }, local, waitMs: 0 }
}

function hintFor({ rule }: Refused, { tool }: Translated): string {
  if (rule !== 'protected-path' || (tool !== 'search' && tool !== 'shell')) return ''
  return "\nIf it only searches a folder that holds Interlock's data, search a subfolder or one type of file."
}

const answered = (result: JsonObject): UpstreamOutcome => ({
  status: 'answered',
  result,
  text: writeJson(result),
})

/** A command can print whatever the agent likes, so such output is kept where it vouches for no value. */
function outcomeOf(
  tool: string,
  { output: text, isError }: { output: string; isError: boolean },
): UpstreamOutcome {
  const isAgentsOwn = ['shell', 'search', 'edit'].some((each) => tool === `${UPSTREAM}.${each}`)
  return answered(
    isAgentsOwn
      ? { content: [], isError, _meta: { 'interlock/output': text } }
      : { content: [{ type: 'text', text }], isError },
  )
}
