import { writeJson } from '../../base/json.js'
import { claimOfChore } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import { placeOf } from '../../runtime/fleet/membership.js'
import { sendJson } from '../http.js'
import type { Route } from '../route.js'

/** Anyone may ask, so the store is tried at most this often. */
const TRIED_FOR_MS = 500

/** `/healthz` says that the process has started. `/readyz` says that it should be sent calls. */
export function probeRoutes(parts: Parts, isDraining: () => boolean): Route[] {
  const { deployment, store, ledger } = parts
  // Each node has a lock and a document of its own, so that a probe keeps nobody waiting.
  const probe = store.sharing ? `probed ${placeOf(parts)}` : 'probed'
  const { mode } = deployment.settings
  let last = { at: -Infinity, canWrite: Promise.resolve(false) }
  const canWrite = () => {
    const now = ledger.clock.now()
    if (Math.abs(now - last.at) >= TRIED_FOR_MS) {
      const tried = store.transact(
        () => store.documents('setting').put(probe, now),
        () => claimOfChore(parts, probe),
      )
      last = { at: now, canWrite: tried.then(() => true).catch(() => false) }
    }
    return last.canWrite
  }
  return [
    {
      path: '/healthz',
      handle: (_, response) => sendJson(response, 200, writeJson({ status: 'ready', mode })),
    },
    {
      path: '/readyz',
      async handle(_, response) {
        const status = isDraining() ? 'draining' : (await canWrite()) ? 'ready' : 'no store'
        sendJson(response, status === 'ready' ? 200 : 503, writeJson({ status, mode }))
      },
    },
  ]
}
