import { writeJson } from '../../base/json.js'
import type { Faces } from '../../runtime/open.js'
import { sendJson } from '../http.js'
import type { Route } from '../route.js'

/** Anyone may ask, so the store is tried at most this often. */
const TRIED_FOR_MS = 500

/** `/healthz` says that the process has started. `/readyz` says that it should be sent calls. */
export function probeRoutes({ read, upkeep }: Faces, isDraining: () => boolean): Route[] {
  const { deployment, ledger } = read
  const { mode } = deployment.settings
  let last = { at: -Infinity, canWrite: Promise.resolve(false) }
  const canWrite = () => {
    const now = ledger.clock.now()
    if (Math.abs(now - last.at) >= TRIED_FOR_MS) {
      const tried = upkeep.probeStore()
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
