import type { Gateway, Route } from '../route.js'

export function plainHttpRoutes(_gateway: Gateway): Route[] {
  return []
}
