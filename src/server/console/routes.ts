import type { Gateway, Route } from '../route.js'

export function consoleRoutes(_gateway: Gateway): Route[] {
  return []
}
