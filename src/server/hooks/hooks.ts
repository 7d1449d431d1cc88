import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import { type Door, denialText, type Person, type Refused, withoutResumeTool } from '../../monitor/door.js'
import { RESUME_TOOL } from '../mcp/own-tools.js'
import type { Client, HookEvent, ToolUse } from './clients.js'
import { CodingCalls, outcomeOf, UPSTREAM } from './coding-calls.js'
import { Commands } from './commands.js'
import { type Conversation, Conversations } from './conversations.js'
import { instructionsFor, instructionsNear } from './instructions.js'
import { isInternal, withScheduleMarked } from './internal.js'
import { slashed } from './machine.js'
import { commandsAskedIn } from './plain-words.js'
import { secretsShownIn } from './secret-files.js'
import type { Translated } from './surroundings.js'
import { SHELL_TOOLS, translate } from './translate.js'

/** The name under which `interlock init` gives a client the gateway. */
const GATEWAY = 'interlock'
const FETCHES_PAGES = /(?:^|__|web_?)fetch(?:_(?:url|page|html|markdown))?$|web_?search/i
const MAY_BE_AGENTS =
  'Interlock: an agent may have started or resumed this conversation, so its prompts do not count as yours. If it was you, run "interlock new".'

type EventOf<Kind> = Extract<HookEvent, { kind: Kind }>

const idOf = ({ session, id }: ToolUse) => `${session}\n${id}`

/** Takes coding clients' events onto the one path, and words its answers. It decides nothing. */
export class Hooks {
  readonly #conversations: Conversations
  readonly #coding: CodingCalls
  readonly #commands: Commands

  constructor(private readonly door: Door) {
    this.#coding = new CodingCalls(door)
    this.#conversations = new Conversations(door, this.#coding.launches)
    this.#commands = new Commands(door, this.#coding)
  }

  close(): void {
    this.#commands.close()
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
    const { calls, read } = this.door
    if (!read.catalogue.isLocal(`${UPSTREAM}.shell`)) {
      throw new InterlockError(
        'invalid',
        `Hooks need the upstream "${UPSTREAM}: { local: true }" with the pack "coding". See docs/coding-agent.md.`,
      )
    }
    const conversation = this.#conversations.of(
      'use' in event ? event.use.session : event.session,
      person,
      agent,
    )
    if (event.kind === 'start') {
      conversation.source ??= event.source ?? 'startup'
      conversation.hasLoaded = false
      conversation.folder ??= slashed(event.cwd)
      if (event.source !== 'compact') await this.#coding.launches.begin(person, conversation.key)
      return client.silence
    }
    if (event.kind === 'stop' && !read.conversations.has(person, conversation.key)) return client.silence
    const scope = await this.#conversations.scopeOf(conversation, event)
    if (event.kind === 'before') return this.#before(client, event, conversation, scope, port)
    if (event.kind === 'after') await this.#after(event, scope)
    else {
      this.#commands.revoke(`${event.session}\n`)
      await calls.abandon(scope, event.session)
    }
    if (event.kind !== 'prompt') return client.silence
    const launchers = this.#coding.launches.behind(person, conversation.key)
    await this.#prompt(event, conversation, scope, launchers)
    return (launchers.length > 0 && client.tell?.(MAY_BE_AGENTS)) || client.silence
  }

  async #prompt(
    event: EventOf<'prompt'>,
    conversation: Conversation,
    scope: VerifiedScope,
    launchers: string[],
  ): Promise<void> {
    const { inputs } = this.door
    const { words, heard, attached, isAgents } = event
    const cwd = slashed(event.cwd)
    await this.#loadInstructions(conversation, scope, cwd)
    if (attached?.files.length) await this.#coding.takeIn(attached.files, 'person', conversation, scope, cwd)
    if (attached?.hasResource) await inputs.heard(scope, `${UPSTREAM}.other`, '')
    if (heard) await inputs.heard(scope, `${UPSTREAM}.other`, heard)
    if (isAgents) await inputs.takeIn(scope, this.#conversations.senders())
    if (!isAgents) conversation.asked = []
    if (launchers.length > 0) await inputs.takeIn(scope, launchers)
    else if (words) {
      await inputs.words(scope, words)
      conversation.asked = commandsAskedIn(words)
    }
  }

  async #before(
    client: Client,
    { use: given, canAsk }: EventOf<'before'>,
    conversation: Conversation,
    scope: VerifiedScope,
    port: number,
  ) {
    const { calls, inputs } = this.door
    const use = client.prompt ? withScheduleMarked(given) : given
    const cwd = slashed(use.cwd)
    const startsSubagent = /^(?:Agent|Task)$/.test(use.name)
    if (!conversation.hasLoaded || startsSubagent) await this.#loadInstructions(conversation, scope, cwd)
    if (startsSubagent && typeof use.input.name === 'string')
      this.#conversations.teammates.set(use.input.name, true)
    conversation.sendsMessages ||= use.name === 'SendMessage'
    if (this.#isInternal(use)) return use === given ? client.silence : client.rewrite(use.input)
    if (this.#isGateways(use, scope)) {
      inputs.announce(scope, idOf(use), use.mcp?.tool ?? '', use.input)
      return client.silence
    }

    const isCommand = !use.mcp && SHELL_TOOLS.test(use.name)
    const renewed = () => this.#conversations.scopeOf(conversation)
    const sandbox = isCommand ? await this.#commands.sandboxFor(conversation.key, use, renewed) : undefined
    let call: Translated
    try {
      call = translate(use, { ...this.#coding.surroundings(conversation, scope, cwd, port), sandbox })
    } catch (error) {
      return client.refuse(denialText('arguments', messageOf(error)))
    }
    const asksPerson = canAsk && client.prompt !== undefined
    const ask = this.#coding.askOf(call, { cwd: use.cwd, id: idOf(use), group: use.session, asksPerson })
    // Judging it again would need a second approval for one action.
    if (use.isNested && calls.isBegun(scope, idOf(use), ask)) return client.silence
    const answer = await calls.begin(scope, ask)
    switch (answer.verdict) {
      case 'begun':
      case 'ask': {
        if (call.args.startsAgent) await this.#coding.launches.note(scope)
        if (call.tool === 'read' || call.tool === 'edit')
          await this.#coding.load(
            instructionsNear((call.args.writes ?? call.args.reads) as string[], conversation.folder ?? cwd),
            conversation,
            scope,
            cwd,
          )
        const command = await this.#commands.admit(idOf(use), use, call, sandbox?.inner, {
          isAsked: answer.verdict === 'ask',
          readOnly: answer.readOnly,
          keepsFolder: client.keepsFolder,
        })
        const input = command ? { ...use.input, command } : use === given ? undefined : use.input
        if (answer.verdict === 'begun') return input ? client.rewrite(input) : client.silence
        return client.prompt?.ask(answer.text, input) ?? client.refuse(answer.text)
      }
      case 'hold':
        return client.refuse(withoutResumeTool(answer))
      case 'deny':
        return client.refuse(answer.text + hintFor(answer, call))
      case 'permit':
        // A stop overtook the permit, so the call was never handed over.
        return client.refuse(denialText('stop', 'It was stopped.'))
    }
  }

  async #after(event: EventOf<'after'>, scope: VerifiedScope): Promise<void> {
    const { calls, inputs } = this.door
    const { use, output } = event
    // A command in the background is reported before it has started.
    if (!use.input.run_in_background && !use.input.is_background && use.name !== 'Monitor')
      this.#commands.revoke(idOf(use))
    if (this.#isInternal(use)) return
    if (this.#isGateways(use, scope) || use.input.server === GATEWAY)
      await inputs.settleAnnounced(scope, idOf(use))
    if (this.#isGateways(use, scope)) return
    // A page's sample keys are not the person's.
    const secrets = FETCHES_PAGES.test(use.name) ? [] : secretsShownIn(output, slashed(use.cwd))
    if (secrets.length > 0) await inputs.sawSecrets(scope, `${UPSTREAM}.other`, secrets)
    if (!(await calls.report(scope, idOf(use), (tool) => outcomeOf(tool, event))))
      await inputs.heard(scope, `${UPSTREAM}.other`, output)
  }

  async #loadInstructions(conversation: Conversation, scope: VerifiedScope, cwd: string): Promise<void> {
    conversation.folder ??= cwd
    const folders = new Set([conversation.folder, cwd])
    await this.#coding.load([...new Set([...folders].flatMap(instructionsFor))], conversation, scope, cwd)
    conversation.hasLoaded = true
  }

  #isInternal(use: ToolUse): boolean {
    return isInternal(use, (name) => this.#conversations.teammates.has(name))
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
}

function hintFor({ rule }: Refused, { tool }: Translated): string {
  if (rule !== 'protected-path' || (tool !== 'search' && tool !== 'shell')) return ''
  return "\nIf it only searches or cleans a folder that holds Interlock's data, name a subfolder or one type of file."
}
