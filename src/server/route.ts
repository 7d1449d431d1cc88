import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Faces } from '../runtime/open.js'
import type { AdmittingApi } from './admission.js'

/** What a way in is built from. */
export interface Gateway extends Faces {
  api: AdmittingApi
  /** The address that clients use, with no final slash. */
  url: string
}

/** A way in over HTTP. An `InterlockError` that it throws becomes the reply. */
export interface Route {
  /** One path, or with a final slash, all that are beneath it. */
  path: string
  handle(request: IncomingMessage, response: ServerResponse, path: string): void | Promise<void>
  close?(): void
}
