import * as http from 'node:http'
import { text } from 'node:stream/consumers'
import { type ErrorCode, InterlockError, messageOf } from '../base/errors.js'
import { writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { InputOf, OperationName, OutputOf } from '../server/api/api.js'
import { pathOf } from '../server/calls/paths.js'

/** Asks for one operation of the API. It rejects with the gateway's own error. */
export type Requester = <Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
  signal?: AbortSignal,
) => Promise<OutputOf<Name>>

/** An answer wraps arguments, which may themselves be nested as deeply as a request allows. */
export const MAX_ANSWER_DEPTH = 96

const NEVER_CONNECTED = new Set<unknown>(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'ERR_INVALID_URL'])

/** The request may have been carried out. */
export class LostAnswer extends InterlockError {}

export function httpRequester(url: string, credential: string): Requester {
  return async <Name extends OperationName>(
    name: Name,
    input: InputOf<Name>,
    signal?: AbortSignal,
  ): Promise<OutputOf<Name>> => {
    const { request } = url.startsWith('https:') ? await import('node:https') : http
    const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
    const sent = writeJson(input)
    let status: number | undefined
    let body: unknown
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        request(`${url}${pathOf(name)}`, { method: 'POST', headers, signal }, resolve)
          .on('error', reject)
          .end(sent)
      })
      status = response.statusCode
      body = parseJson(await text(response), MAX_ANSWER_DEPTH)
    } catch (error) {
      signal?.throwIfAborted()
      const message = `Interlock at ${url} did not answer: ${messageOf(error)}`
      const Failure = NEVER_CONNECTED.has((error as NodeJS.ErrnoException).code) ? InterlockError : LostAnswer
      throw new Failure('unavailable', message, { cause: error })
    }
    if (status === 200) return body as OutputOf<Name>
    const { error } = (body ?? {}) as { error?: { code?: ErrorCode; message: string } }
    if (error?.code) throw new InterlockError(error.code, error.message)
    // Such as a proxy that gave up waiting.
    throw new LostAnswer('unavailable', `${url} answered with status ${status}.`)
  }
}
