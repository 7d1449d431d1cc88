import type { IncomingHttpHeaders } from 'node:http'
import type { Dispatcher } from 'undici'
import type { Cancellation } from '../../base/cancellation.js'
import { formatDuration } from '../../base/duration.js'

const MAX_RESPONSE_MIB = 16

export interface WholeResponse {
  status: number
  headers: IncomingHttpHeaders
  body: Buffer
}

export type Exchanged = WholeResponse | { status: 'unsent' | 'unknown'; reason: string }

/** Sends one request once. A failure is `unsent` only when no byte of it was written. */
export function exchange(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  { timeoutMs, cancellation }: { timeoutMs: number; cancellation: Cancellation },
): Promise<Exchanged> {
  return new Promise((resolve) => {
    let started: Dispatcher.DispatchController | undefined
    let failure: Error | undefined
    let head = { status: 0, headers: {} as IncomingHttpHeaders }
    const chunks: Buffer[] = []
    let sizeBytes = 0

    const finish = (exchanged: Exchanged) => {
      clearTimeout(timer)
      stopListening()
      resolve(exchanged)
    }
    const fail = (reason: string) => {
      if (failure) return
      failure = new Error(reason)
      finish({ status: started ? 'unknown' : 'unsent', reason })
      started?.abort(failure)
    }
    const timer = setTimeout(fail, timeoutMs, `The API did not answer within ${formatDuration(timeoutMs)}.`)
    const stopListening = cancellation.onCancel(fail)

    dispatcher.dispatch(
      { ...request, idempotent: false },
      {
        // Called with a connected socket, just before the first byte is written.
        onRequestStart(controller) {
          if (failure) controller.abort(failure)
          else started = controller
        },
        onResponseStart(_, status, headers) {
          head = { status, headers }
        },
        onResponseData(_, chunk) {
          sizeBytes += chunk.length
          if (sizeBytes <= MAX_RESPONSE_MIB * 1024 * 1024) chunks.push(chunk)
          else fail(`The reply is larger than the limit of ${MAX_RESPONSE_MIB} MiB.`)
        },
        onResponseEnd: () => finish({ ...head, body: Buffer.concat(chunks) }),
        onResponseError: (_, error: NodeJS.ErrnoException) =>
          fail(`The connection failed: ${error.message || error.code}.`),
      },
    )
  })
}
