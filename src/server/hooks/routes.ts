import { InterlockError } from '../../base/errors.js'
import { bearerToken, readJsonBody, sendJson } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { answering, CLIENTS, clientNamed, readEvent, senderOf } from './clients.js'
import { CursorEvents } from './cursor.js'
import { Hooks } from './hooks.js'

/** `POST /hooks/CLIENT?agent=NAME` takes one event, and answers with what the hook should print. */
export function hookRoutes({ api, ...door }: Gateway): Route[] {
  const hooks = new Hooks(door)
  const cursorEvents = new CursorEvents()
  const route: Route = {
    path: '/hooks/',
    async handle(request, response, path) {
      const identity = await api.identities.of(bearerToken(request))
      if (identity.role !== 'desktop')
        throw new InterlockError('refused', 'Hooks need the desktop credential.')
      const hook = clientNamed(path.slice(route.path.length))
      const query = new URLSearchParams(request.url?.slice(path.length))
      const agent = query.get('agent') ?? 'desktop'
      const body = await readJsonBody(request)
      const sender = senderOf(hook, body)
      const event = readEvent(CLIENTS[sender], body, !query.has('unattended'))
      const person = { tenant: identity.tenant, principal: identity.name }
      const client = answering(CLIENTS[sender], event)
      const reply = () => hooks.reply(client, event, person, agent, request.socket.localPort ?? 0)
      sendJson(
        response,
        200,
        await (sender === 'cursor' ? cursorEvents.once(hook, agent, body, reply) : reply()),
      )
    },
    close: () => hooks.close(),
  }
  return [route]
}
