import type { Gateway, Route } from '../route.js'

export function hookRoutes(_gateway: Gateway): Route[] {
  return []
}
