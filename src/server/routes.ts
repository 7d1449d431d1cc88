import { InterlockError } from '../base/errors.js'
import { writeJson } from '../base/json.js'
import { callRoutes } from './calls/routes.js'
import { consoleRoutes } from './console/routes.js'
import { edgeRoute } from './edge/routes.js'
import { hookRoutes } from './hooks/routes.js'
import { bearerToken, readJsonBody, sendJson } from './http.js'
import { createMcpEndpoint } from './mcp/endpoint.js'
import { monitorBackend } from './mcp/monitor-backend.js'
import { modelRoutes } from './models/routes.js'
import { resourceMetadataUrl } from './oauth/metadata.js'
import { oauthRoutes } from './oauth/routes.js'
import { plainHttpRoutes } from './plain-http/routes.js'
import type { Gateway, Route } from './route.js'

function apiRoute({ api }: Gateway): Route {
  return {
    path: '/api/',
    async handle(request, response, path) {
      if (request.method !== 'POST')
        throw new InterlockError('invalid', 'Every operation is a POST with a JSON body.')
      const identity = await api.identities.of(bearerToken(request))
      const output = await api.run(identity, path.slice('/api/'.length), await readJsonBody(request))
      sendJson(response, 200, writeJson(output))
    },
  }
}

/** Every way in over HTTP. The first whose path fits takes the request. */
export function routesOf(gateway: Gateway): Route[] {
  return [
    {
      path: '/mcp',
      ...createMcpEndpoint(monitorBackend(gateway), resourceMetadataUrl(gateway).href),
    },
    ...modelRoutes(gateway),
    apiRoute(gateway),
    ...callRoutes(gateway),
    ...plainHttpRoutes(gateway),
    ...hookRoutes(gateway),
    edgeRoute(gateway),
    ...oauthRoutes(gateway),
    ...consoleRoutes(gateway),
  ]
}
