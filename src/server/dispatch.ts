import type { IncomingMessage, ServerResponse } from 'node:http'
import { InterlockError } from '../base/errors.js'
import { writeJson } from '../base/json.js'
import { countBodyOf, keepBodyOf, sendJson, statusOf } from './http.js'
import { Elsewhere } from './peers/elsewhere.js'
import type { Peers } from './peers/peers.js'
import type { Route } from './route.js'

export interface Dispatch {
  /** For probes and scrapers, which reach a node by its own address and not by the deployment's. */
  unguarded: readonly Route[]
  routes: readonly Route[]
  /** Says why a request is refused. */
  guard(request: IncomingMessage): string | undefined
  /** Set when the store is shared. */
  peers?: Peers
  log(line: string): void
}

export function dispatcher({ unguarded, routes, guard, peers, log }: Dispatch) {
  return async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      countBodyOf(request, response)
      if (peers) keepBodyOf(request)
      const path = (request.url ?? '').split('?', 1)[0] as string
      const fits = (each: Route) =>
        each.path.endsWith('/') ? path.startsWith(each.path) : path === each.path
      const open = unguarded.find(fits)
      const refusal = open ? undefined : guard(request)
      if (refusal) throw new InterlockError('refused', refusal)
      const route = open ?? routes.find(fits)
      if (!route)
        throw new InterlockError(
          'not-found',
          'There is nothing here. MCP is at /mcp, and the console at /console/.',
        )
      try {
        await route.handle(request, response, path)
      } catch (error) {
        if (!(peers && error instanceof Elsewhere)) throw error
        await peers.passOn(error, request, response)
      }
    } catch (error) {
      if (!(error instanceof InterlockError))
        log(`A request failed: ${error instanceof Error ? error.stack : error}`)
      const { code, message } =
        error instanceof InterlockError ? error : new InterlockError('unavailable', 'Interlock failed.')
      if (response.headersSent) response.destroy()
      else sendJson(response, statusOf(code), writeJson({ error: { code, message } }))
    }
  }
}
