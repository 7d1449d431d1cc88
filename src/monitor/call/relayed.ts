import { InterlockError, messageOf } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { Permit } from '../../catalogue/permit.js'
import type { CallRecord } from '../../history/events.js'
import { declaresTrust } from '../../history/intake.js'
import { kindOf } from '../../upstreams/mcp/questions.js'
import { type Caller, type Dialogue, SERVER_SAID, type UpstreamOutcome } from '../../upstreams/upstream.js'
import { recordHeard } from '../inputs/heard.js'
import type { Parts } from '../parts.js'
import type { RunningCall } from './running.js'

/** Each costs a receipt. Later messages of the call are dropped. */
const MAX_RECORDED_MESSAGES = 100
const UNKEYED_FILE = 'To read "file:" URIs, the contract must say "reads: { uri: file }".'

/**
 * Sends a permitted call to its upstream. Whatever the upstream says to the agent besides a result is
 * untrusted input, and is in history before the agent hears it.
 */
export function callUpstream(
  parts: Parts,
  running: RunningCall,
  args: JsonObject,
  { onProgress, dialogue }: Caller,
): Promise<UpstreamOutcome> {
  const { scope, call, cancellation } = running
  if (isUnkeyedFileRead(call.record, args)) return Promise.resolve({ status: 'unsent', reason: UNKEYED_FILE })
  const relay = new Relay(parts, running)
  const onward: Caller = {
    cancellation,
    onProgress: onProgress && ((progress) => relay.pass(progress.message, () => onProgress(progress))),
    dialogue: dialogue && relay.guard(dialogue),
  }
  return parts.catalogue
    .call(new Permit(call.tool, args, scope), onward)
    .then((outcome) => relay.finish(outcome))
}

/** Such a read would miss the labels and the taint that other routes wrote to the file. */
function isUnkeyedFileRead({ tool, reads }: CallRecord, { uri }: JsonObject): boolean {
  const isFileRead = tool.endsWith('.resources/read') && /^file:/i.test(String(uri))
  return isFileRead && !reads.some((key) => key.startsWith('file:'))
}

class Relay {
  #recorded = 0
  /** Keeps messages in order while some wait for the store. */
  #queue: Promise<void> | undefined

  constructor(
    private readonly parts: Parts,
    private readonly running: RunningCall,
  ) {}

  pass(text: string | undefined, deliver: () => void): void {
    // A call whose result is untrusted has tainted its context already.
    const mustRecord = text !== undefined && declaresTrust(this.running.call.record)
    if (!mustRecord && !this.#queue) deliver()
    else if (this.#recorded++ < MAX_RECORDED_MESSAGES) {
      this.#queue = Promise.all([this.#queue, mustRecord && this.#record(text)]).then(deliver, (error) =>
        this.parts.log(`Dropped a message from ${this.running.call.tool}: ${messageOf(error)}`),
      )
    }
  }

  guard(dialogue: Dialogue): Dialogue {
    return {
      capabilities: dialogue.capabilities,
      logLevel: dialogue.logLevel,
      log: (entry) => this.pass(writeJson(entry), () => dialogue.log(entry)),
      ask: async (questions) => {
        const isFree = Object.values(questions).some((question) => kindOf(question) !== 'choices')
        if (isFree) this.#checkFreeAnswer()
        if (this.#recorded++ >= MAX_RECORDED_MESSAGES)
          throw new InterlockError(
            'refused',
            `The call has reached its limit of ${MAX_RECORDED_MESSAGES} messages.`,
          )
        await this.#record(writeJson(questions))
        const answers = await dialogue.ask(questions)
        await this.#record(writeJson(answers), this.running.scope.agent)
        if (isFree) this.#checkFreeAnswer()
        return answers
      },
    }
  }

  /** A contract vouches for a tool's results. An error is other text, and often repeats what it was given. */
  async finish(outcome: UpstreamOutcome): Promise<UpstreamOutcome> {
    if (this.#queue) await this.#queue
    if ('reason' in outcome && outcome.reason.includes(SERVER_SAID)) await this.#record(outcome.reason)
    if (this.running.call.record.trusted !== 'all') return outcome
    if (outcome.status === 'rejected') await this.#record(writeJson(outcome.error))
    else if (outcome.status === 'answered' && outcome.result.isError === true)
      await this.#record(outcome.text)
    return outcome
  }

  /** No rule sees an answer, so one in free text must not be able to carry a secret out or trust back in. */
  #checkFreeAnswer(): void {
    const { scope, call } = this.running
    if (declaresTrust(call.record))
      throw new InterlockError('refused', 'A tool whose result is trusted may ask only for choices.')
    if (this.parts.ledger.history.request(scope.request).context(scope.context).marks.size > 0)
      throw new InterlockError(
        'refused',
        'A request that has read labelled data may answer only with choices.',
      )
  }

  async #record(text: string, from = this.running.call.tool): Promise<void> {
    await recordHeard(this.parts, this.running.scope, from, text)
  }
}
