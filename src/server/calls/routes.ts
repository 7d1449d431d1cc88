import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { bearerToken, readJsonBody, sendJson } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { authZenRoutes } from './authzen.js'
import { departureFrom } from './departure.js'
import { openApiDocument } from './openapi.js'
import { CALLS_PATH } from './paths.js'

export function callRoutes(gateway: Gateway): Route[] {
  const { api, url } = gateway
  let document: string | undefined
  return [
    {
      path: CALLS_PATH,
      async handle(request, response, path) {
        if (request.method !== 'POST')
          throw new InterlockError('invalid', 'Every operation is a POST with a JSON body.')
        const gone = departureFrom(response)
        const identity = await api.identities.of(bearerToken(request))
        const output = await api.run(identity, path.slice(1), await readJsonBody(request), gone)
        sendJson(response, 200, writeJson(output))
      },
      close: () => api.agentCalls.close(),
    },
    {
      path: '/openapi.json',
      handle(_, response) {
        document ??= JSON.stringify(openApiDocument(url))
        sendJson(response, 200, document)
      },
    },
    ...authZenRoutes(gateway),
  ]
}
