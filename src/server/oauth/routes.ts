import type { Gateway, Route } from '../route.js'
import { pageRoute } from './pages.js'
import { CALLBACK_PATH, roundTripsOf } from './round-trips.js'

export function oauthRoutes(gateway: Gateway): Route[] {
  return [pageRoute(CALLBACK_PATH, (request, response) => roundTripsOf(gateway).comeBack(request, response))]
}
