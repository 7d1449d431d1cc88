import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { type Json, writeJson } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import { suggest } from '../../base/suggest.js'
import type { Documents } from '../../store/store.js'
import type { Ledger } from '../ledger.js'
import type { Tasks } from '../tokens/tasks.js'
import { fitsClosedSchema } from './closed-schema.js'
import { recordAgentMessage } from './messages.js'

export interface IsolatedAnswer {
  answer: Json
  /** Whether it fitted the task's closed schema, and so brought no taint into the request. */
  clean: boolean
}

/** What tasks say to each other through Interlock. Each method runs inside a transaction. */
export class Conversation {
  readonly #answers: Documents<{ message: number; clean: boolean }>

  constructor(
    private readonly ledger: Ledger,
    private readonly tasks: Tasks,
  ) {
    this.#answers = ledger.store.documents('answer')
  }

  send(sender: VerifiedScope, toTask: string, text: string): number {
    this.tasks.checkNotStopped(sender)
    const { scope: recipient } = this.tasks.get(toTask, sender.tenant)
    if (recipient.request !== sender.request)
      throw new InterlockError('refused', `Task ${toTask} is in another request.`)
    const reachable = this.ledger.policy.agents.get(sender.agent)?.calls ?? []
    const isReply = sender.chain.at(-1)?.task === toTask
    if (!isReply && recipient.agent !== sender.agent && !reachable.includes(recipient.agent)) {
      const help = suggest(recipient.agent, reachable)
      throw new InterlockError(
        'refused',
        `Agent "${sender.agent}" may not reach "${recipient.agent}". ${help}`,
      )
    }
    return recordAgentMessage(this.ledger, sender, recipient, text)
  }

  /** An isolated task answers once: many clean answers could spell out an instruction. */
  answer(sender: VerifiedScope, answer: Json): { clean: boolean } {
    this.tasks.checkNotStopped(sender)
    const { isolation } = this.tasks.get(sender.task)
    if (!isolation) throw new InterlockError('refused', 'Only an isolated task gives an answer.')
    if (this.#answers.get(sender.task)) throw new InterlockError('refused', 'This task has already answered.')
    const clean = isolation.answer !== undefined && fitsClosedSchema(isolation.answer, answer)
    const message = recordAgentMessage(
      this.ledger,
      sender,
      this.tasks.sharedActor(sender.request),
      { answer },
      clean,
    )
    const kept = this.ledger.secrets.maskFor(sender.request).json(answer)
    if (kept !== answer) this.ledger.secrets.held.set(sender.task, { answer, text: writeJson(kept) })
    this.#answers.put(sender.task, { message, clean })
    return { clean }
  }

  answerOf(task: string, tenant?: string): IsolatedAnswer {
    this.tasks.get(task, tenant)
    const given = this.#answers.get(task)
    const text = given && this.ledger.history.evidence.messageText(given.message)
    if (!given || text === undefined) throw new InterlockError('refused', `Task ${task} has not answered.`)
    // What is in memory may be an earlier answer, whose commit failed.
    const whole = this.ledger.secrets.held.get(task)
    return { answer: whole?.text === text ? (whole.answer as Json) : parseJson(text), clean: given.clean }
  }
}
