import { InterlockError } from '../../base/errors.js'
import { bearerToken, readJsonBody, sendJson } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { CLIENTS, clientNamed, readEvent } from './clients.js'
import { Hooks } from './hooks.js'

/** `POST /hooks/CLIENT?agent=NAME` takes one event, and answers with what the hook should print. */
export function hookRoutes({ api, ...door }: Gateway): Route[] {
  const hooks = new Hooks(door)
  const route: Route = {
    path: '/hooks/',
    async handle(request, response, path) {
      const identity = await api.identities.of(bearerToken(request))
      if (identity.role !== 'desktop')
        throw new InterlockError('refused', 'Hooks need the desktop credential.')
      const client = CLIENTS[clientNamed(path.slice(route.path.length))]
      const query = new URLSearchParams(request.url?.slice(path.length))
      const agent = query.get('agent') ?? 'desktop'
      const event = readEvent(client, await readJsonBody(request), !query.has('unattended'))
      const person = { tenant: identity.tenant, principal: identity.name }
      sendJson(response, 200, await hooks.reply(client, event, person, agent, request.socket.localPort ?? 0))
    },
  }
  return [route]
}
