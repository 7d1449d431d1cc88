import type { Gateway, Route } from '../route.js'

export function oauthRoutes(_gateway: Gateway): Route[] {
  return []
}
