import { InterlockError } from '../base/errors.js'
import { isJsonObject } from '../base/json.js'
import type { CallAnswer } from '../server/calls/answers.js'
import {
  DeniedError,
  HeldError,
  SdkError,
  UnauthenticatedError,
  UnavailableError,
  UnknownOutcomeError,
} from './errors.js'
import { LostAnswer, type Requester } from './request.js'
import type { CallResult } from './types.js'

/** The requester for one credential, over HTTP or in process. */
export type Connection = (credential: string) => Requester

const RUNS_A_TOOL = new Set(['calls/run', 'calls/resume'])

const DENIALS_BY_RULE = new Map([
  ['unknown-outcome', UnknownOutcomeError],
  ['unavailable', UnavailableError],
  ['token', UnauthenticatedError],
])

/** The same requester, rejecting with the SDK's errors. */
export function withSdkErrors(request: Requester): Requester {
  return (name, input, signal) =>
    request(name, input, signal).catch((cause) => {
      if (!(cause instanceof InterlockError)) throw cause
      const { code, message } = cause
      if (cause instanceof LostAnswer && RUNS_A_TOOL.has(name))
        throw new UnknownOutcomeError(`The call may or may not have taken effect. ${message}`, { cause })
      if (code === 'unauthenticated') throw new UnauthenticatedError(message, { cause })
      throw code === 'unavailable'
        ? new UnavailableError(message, { cause })
        : new SdkError(code, message, { cause })
    })
}

/** The answer if the tool ran or may now run. Any other is thrown. */
export function accepted(answer: CallAnswer): Extract<CallAnswer, { status: 'answered' | 'proceed' }> {
  const { receipt } = answer
  switch (answer.status) {
    case 'answered':
    case 'proceed':
      return answer
    case 'held':
      throw new HeldError(answer)
    case 'denied': {
      const Failure = DENIALS_BY_RULE.get(answer.rule)
      throw Failure ? new Failure(answer.text, { receipt }) : new DeniedError(answer)
    }
    case 'unsent':
      throw new UnavailableError(answer.text, { receipt })
    case 'rejected':
      throw new SdkError('rejected', answer.text, { receipt })
    default:
      throw new UnknownOutcomeError(answer.text, { receipt })
  }
}

export function resultOf({
  result,
  receipt,
  repeats,
}: Extract<CallAnswer, { status: 'answered' }>): CallResult {
  const blocks = Array.isArray(result.content) ? result.content.filter(isJsonObject) : []
  const text = blocks.flatMap((block) => (typeof block.text === 'string' ? [block.text] : [])).join('\n')
  return { text, isError: result.isError === true, result, receipt, repeats }
}
