import { rmSync } from 'node:fs'
import { z } from 'zod'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { makePrivateFolder } from '../../containment/ticket.js'
import { EDGE_UPSTREAM } from '../../policy/edge.js'
import { bearerToken, readJsonBody } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { judgeBy } from './judge.js'

const RENEWAL_MARGIN_MS = 1000

const opening = z.object({ task: z.string(), ttl: z.string().optional(), hosts: z.array(z.string()) })

/** `POST /edge` opens an edge for one `interlock run`. The answer's first line says where, and it lasts as the answer does. */
export function edgeRoute({ api, calls, read }: Gateway): Route {
  const open = new Set<() => void>()
  return {
    path: '/edge',
    async handle(request, response) {
      const identity = await api.identities.of(bearerToken(request))
      if (identity.role !== 'operator')
        throw new InterlockError('refused', "An edge needs the operator's credential.")
      const { task, ttl, hosts } = opening.safeParse(await readJsonBody(request)).data ?? {}
      if (!task || !hosts) throw new InterlockError('invalid', 'An edge needs "task" and "hosts".')
      if (!read.ledger.policy.contracts.has(`${EDGE_UPSTREAM}.http`))
        throw new InterlockError(
          'refused',
          'The policy in force was made without sandbox.hosts. Run "interlock reload", or publish the bundle again.',
        )

      let kept: VerifiedScope | undefined
      const scope = async () => {
        if (kept && kept.expiresAt - read.ledger.now() > RENEWAL_MARGIN_MS) return kept
        const issued = await api.run(identity, 'tasks/refresh', { task, ...(ttl && { ttl }) })
        kept = await calls.authenticate((issued as { token: string }).token)
        return kept
      }
      const { Edge } = await import('../../containment/edge/edge.js')
      const edge = new Edge({
        judge: judgeBy(calls, scope),
        port: () => request.socket.localPort ?? 0,
        declared: hosts,
      })
      const folder = makePrivateFolder()
      const close = () => {
        open.delete(close)
        edge.close()
        response.end()
        rmSync(folder, { recursive: true, force: true })
      }
      open.add(close)
      const where = await edge.listen(folder)
      if (request.socket.destroyed) return close()
      response.once('close', close).write(`${writeJson({ ...where, folder })}\n`)
    },
    close() {
      for (const close of open) close()
    },
  }
}
