import * as http from 'node:http'
import { text } from 'node:stream/consumers'
import { type ErrorCode, InterlockError, messageOf } from '../base/errors.js'
import { writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { InputOf, OperationName, OutputOf } from '../server/api/api.js'

/** Asks for one operation of the API. It rejects with the gateway's own error. */
export type Requester = <Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
) => Promise<OutputOf<Name>>

/** An answer wraps arguments, which may themselves be nested as deeply as a request allows. */
const MAX_ANSWER_DEPTH = 96

export function httpRequester(url: string, credential: string): Requester {
  return async <Name extends OperationName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> => {
    const { request } = url.startsWith('https:') ? await import('node:https') : http
    const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
    let status: number | undefined
    let body: unknown
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        request(`${url}/api/${name}`, { method: 'POST', headers }, resolve)
          .on('error', reject)
          .end(writeJson(input))
      })
      status = response.statusCode
      body = parseJson(await text(response), MAX_ANSWER_DEPTH)
    } catch (error) {
      throw new InterlockError('unavailable', `Interlock at ${url} did not answer: ${messageOf(error)}`, {
        cause: error,
      })
    }
    if (status === 200) return body as OutputOf<Name>
    const { error } = body as { error?: { code: ErrorCode; message: string } }
    throw new InterlockError(
      error?.code ?? 'unavailable',
      error?.message ?? `${url} answered with status ${status}.`,
    )
  }
}
