import type { ServerResponse } from 'node:http'
import { Cancellation } from '../../base/cancellation.js'
import { DISCONNECTED } from '../../upstreams/upstream.js'

/** Fires if the connection closes before the reply. Make it before the first `await`, or that may be missed. */
export function departureFrom(response: ServerResponse): Cancellation {
  const gone = new Cancellation()
  response.once('close', () => response.writableFinished || gone.cancel(DISCONNECTED))
  return gone
}
