import { InterlockError, messageOf } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import type { Caller, QuestionKind, UpstreamOutcome } from '../upstream.js'

const MAX_ROUNDS = 16
const MAX_QUESTIONS = 16
const ACTIONS: Json[] = ['accept', 'decline', 'cancel']

export const CAPABILITY_FOR = {
  choices: 'elicitation',
  elicitation: 'elicitation',
  sampling: 'sampling',
  roots: 'roots',
} as const

/** The values that a field of a form allows, if they are all spelled out. */
function choicesIn(field: Json | undefined): (Json | undefined)[] | undefined {
  if (!isJsonObject(field)) return undefined
  if (field.type === 'boolean') return [true, false]
  if (Array.isArray(field.enum)) return field.enum
  return Array.isArray(field.oneOf) ? field.oneOf.filter(isJsonObject).map((each) => each.const) : undefined
}

function fieldsOf({ params }: JsonObject): JsonObject {
  const schema = isJsonObject(params) ? params.requestedSchema : undefined
  return isJsonObject(schema) && isJsonObject(schema.properties) ? schema.properties : {}
}

/** Undefined for what is never relayed, such as a request to open a URL. */
export function kindOf(question: Json | undefined): QuestionKind | undefined {
  if (!isJsonObject(question)) return undefined
  const { method, params } = question
  if (method === 'sampling/createMessage') return 'sampling'
  if (method === 'roots/list') return 'roots'
  if (method !== 'elicitation/create' || !isJsonObject(params) || (params.mode ?? 'form') !== 'form')
    return undefined
  return Object.values(fieldsOf(question)).every(choicesIn) ? 'choices' : 'elicitation'
}

/** What a server is told that its client can do. Unless the client's own capabilities are given, all that is allowed. */
export function capabilitiesFor(mayAsk: readonly QuestionKind[] = [], declared?: JsonObject): JsonObject {
  const names = mayAsk.map((kind) => CAPABILITY_FOR[kind]).filter((name) => !declared || declared[name])
  return Object.fromEntries(names.map((name) => [name, {}]))
}

/** Of the answer to a form, only the fields that were asked for go on, and a choice must be one that was offered. */
function checkedAnswer(question: JsonObject, answer: Json | undefined): JsonObject {
  const refuse = (reason: string) => new InterlockError('refused', `The client's answer ${reason}.`)
  if (!isJsonObject(answer)) throw refuse('is not an object')
  if (question.method !== 'elicitation/create') return answer
  const { action = null, content } = answer
  if (!ACTIONS.includes(action)) throw refuse('has no valid "action"')
  if (action !== 'accept' || !isJsonObject(content)) return { action }
  const fields = fieldsOf(question)
  const asked = Object.entries(content).filter(([name]) => Object.hasOwn(fields, name))
  if (asked.some(([name, value]) => choicesIn(fields[name])?.includes(value) === false))
    throw refuse('is not among the choices')
  return { action, content: Object.fromEntries(asked) }
}

/** Puts a server's questions to the caller, and returns the answers under the same keys. */
export async function askCaller(
  questions: JsonObject,
  caller: Caller | undefined,
  mayAsk: readonly QuestionKind[] = [],
): Promise<JsonObject> {
  const entries = Object.entries(questions)
  if (entries.length > MAX_QUESTIONS)
    throw new InterlockError('refused', `A server may ask ${MAX_QUESTIONS} questions at a time.`)
  for (const [, question] of entries) {
    const kind = kindOf(question)
    if (!kind) throw new InterlockError('refused', 'Interlock does not relay this kind of request.')
    if (!mayAsk.includes(kind) && !(kind === 'choices' && mayAsk.includes('elicitation')))
      throw new InterlockError('refused', `The upstream's "mayAsk" does not list "${kind}".`)
    if (caller?.dialogue?.capabilities && !caller.dialogue.capabilities[CAPABILITY_FOR[kind]])
      throw new InterlockError('refused', `The client does not support ${CAPABILITY_FOR[kind]}.`)
  }
  if (!caller?.dialogue) throw new InterlockError('refused', 'There is no one caller to ask.')
  const answers = await caller.dialogue.ask(questions)
  return Object.fromEntries(
    entries.map(([key, question]) => [key, checkedAnswer(question as JsonObject, answers[key])]),
  )
}

export const needsInput = (outcome: UpstreamOutcome): outcome is UpstreamOutcome & { status: 'answered' } =>
  outcome.status === 'answered' && outcome.result.resultType === 'input_required'

export interface Rounds {
  caller: Caller
  mayAsk: readonly QuestionKind[] | undefined
  deadlineMs: number
  /** Sends the call again, with these members added. */
  retry(members: JsonObject, timeoutMs: number): Promise<UpstreamOutcome>
}

/** Takes a call through its `input_required` rounds. The server's `requestState` never leaves this function. */
export async function finishRounds(first: UpstreamOutcome, rounds: Rounds): Promise<UpstreamOutcome> {
  const { caller, mayAsk, deadlineMs, retry } = rounds
  const leftMs = () => Math.max(1, Math.round(deadlineMs - performance.now()))
  let outcome = first
  for (let round = 0; needsInput(outcome); round++) {
    const { inputRequests, requestState } = outcome.result
    const questions = isJsonObject(inputRequests) ? inputRequests : {}
    const isAsking = Object.keys(questions).length > 0
    const members: JsonObject = typeof requestState === 'string' ? { requestState } : {}
    try {
      if (round >= MAX_ROUNDS) throw new InterlockError('refused', `The limit is ${MAX_ROUNDS} rounds.`)
      if (!isAsking && !members.requestState) throw new InterlockError('refused', 'It asked for nothing.')
      if (isAsking)
        members.inputResponses = await within(leftMs(), caller, askCaller(questions, caller, mayAsk))
    } catch (error) {
      // A server that has been given answers may have begun to act on them.
      if (round > 0) return { status: 'unknown', reason: messageOf(error) }
      const message = `The server answered "input_required", and got no input. ${messageOf(error)}`
      return { status: 'rejected', error: { code: RPC_ERROR.internal, message } }
    }
    const next = await retry(members, leftMs())
    outcome = next.status === 'unsent' && round > 0 ? { ...next, status: 'unknown' } : next
  }
  return outcome
}

function within<Value>(ms: number, { cancellation }: Caller, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const end =
      <Given>(settle: (given: Given) => void) =>
      (given: Given) => {
        clearTimeout(timer)
        stopListening()
        settle(given)
      }
    const giveUp = end((reason: string) => reject(new InterlockError('unavailable', reason)))
    const timer = setTimeout(giveUp, ms, "The client did not answer within the call's time.")
    const stopListening = cancellation.onCancel(giveUp)
    work.then(end(resolve), end(reject))
    if (cancellation.reason !== undefined) giveUp(cancellation.reason)
  })
}
