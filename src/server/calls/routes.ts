import type { Gateway, Route } from '../route.js'

export function callRoutes(_gateway: Gateway): Route[] {
  return []
}
