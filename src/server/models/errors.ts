import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { statusOf } from '../http.js'

export type Api = 'openai' | 'anthropic'

/** The provider could not be reached, or sent what cannot be judged. */
export class ProviderFault extends Error {}

/** An error that the provider sent within a stream. It has been passed on as it came. */
export class PassedOn extends Error {}

/** An error with the details from which the provider's SDK recovers by itself. */
export class Recoverable extends InterlockError {
  constructor(
    message: string,
    readonly details: JsonObject,
  ) {
    super('not-found', message)
  }
}

export const unjudged = (what: string, help = '') =>
  new InterlockError('invalid', `${what} is refused, because it could act unjudged. ${help}`.trim())

const TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
}

export interface Failure {
  status: number
  body: JsonObject
}

/** Any failure, in the shape of the provider's own. */
export function failureOf(api: Api, error: unknown): Failure {
  const [status, code, reason] =
    error instanceof ProviderFault
      ? [502, 'provider', `The model's provider failed, and no call was released. ${error.message}`]
      : error instanceof InterlockError
        ? [statusOf(error.code), error.code, error.message]
        : [503, 'unavailable', 'It failed, and no call was released.']
  const message = `Interlock: ${reason}`
  const type = TYPES[status] ?? (api === 'openai' ? 'server_error' : 'api_error')
  const body: JsonObject =
    api === 'openai'
      ? { error: { message, type, param: null, code: `interlock_${code.replace('-', '_')}` } }
      : {
          type: 'error',
          error: { type, message, ...(error instanceof Recoverable && { details: error.details }) },
        }
  return { status, body }
}
