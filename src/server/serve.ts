import type { Server } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { passesItsTests } from '../analysis/policy-tests/vet.js'
import { InterlockError } from '../base/errors.js'
import type { Deployment } from '../deployment/deployment.js'
import { lockOrFindServer } from '../deployment/folder-lock.js'
import { type Faces, type OpenMonitor, type OpenOptions, openMonitor } from '../runtime/open.js'
import { AdmittingApi, admitting } from './admission.js'
import { dispatcher } from './dispatch.js'
import { createGuard } from './guard.js'
import { checkExposure, listen } from './listeners.js'
import { probeRoutes } from './operations/probes.js'
import { type Watcher, watched } from './operations/watchers.js'
import { checkInstalled } from './peer-packages.js'
import { Peers } from './peers/peers.js'
import { routesOf } from './routes.js'

export const DEFAULT_PORT = 7411
const LATE_WARM_UP_MS = 1000

export interface ServeOptions extends Omit<OpenOptions, 'discover'> {
  port?: number
  watcher?: Watcher
  /** Whether a client has started it for a call, which must not wait for what other calls will need. */
  isAwaited?: boolean
}

export interface Serving {
  url: string
  faces: Faces
  monitor: OpenMonitor['monitor']
  server: Server
  close(): Promise<void>
  /** Settles when it has closed, for whatever reason. */
  closed: Promise<void>
}

export async function serve(deployment: Deployment, options: ServeOptions): Promise<Serving> {
  const { data, settings } = deployment
  checkExposure(deployment)
  if (settings.tracing) checkInstalled('tracing', '@opentelemetry')
  const folder = await lockOrFindServer(data)
  if ('server' in folder) {
    throw new InterlockError(
      'refused',
      `Interlock already serves ${data.path} at ${folder.server.url} (process ${folder.server.pid}).`,
    )
  }
  const opened = await openMonitor(deployment, folder.unlock, {
    ...options,
    discover: true,
    vet: passesItsTests,
  })
  const { read, upkeep } = opened.faces

  // New work is turned away first, running calls then finish, and only then are their connections cut.
  const beforeMonitor: (() => unknown)[] = []
  const afterMonitor: (() => unknown)[] = []
  const closed = new Promise<void>((resolve) => afterMonitor.push(resolve))
  let closing: Promise<void> | undefined
  const close = () => {
    closing ??= (async () => {
      data.announce(undefined)
      for (const step of [...beforeMonitor.reverse(), opened.close, ...afterMonitor.reverse()]) await step()
    })()
    return closing
  }

  try {
    if (options.isAwaited) {
      const timer = setTimeout(upkeep.warmUp, LATE_WARM_UP_MS)
      beforeMonitor.push(() => clearTimeout(timer))
    } else await upkeep.warmUp()
    beforeMonitor.push(...upkeep.startChores())
    const metrics = settings.metrics ? (await import('./operations/metrics.js')).metricsOf(read) : undefined
    const tracing =
      settings.tracing && (await import('./operations/tracing.js')).tracingTo(deployment, settings.tracing)
    if (tracing) afterMonitor.push(tracing.close)
    const watchers = [options.watcher, metrics?.watcher, tracing?.watcher].filter(
      (each) => each !== undefined,
    )
    const faces = { ...opened.faces, calls: admitting(watched(opened.faces.calls, read, watchers), read) }

    const { servers, localUrl, ...listening } = await listen(
      deployment,
      options.port ?? settings.port ?? DEFAULT_PORT,
    )
    beforeMonitor.push(...servers.map((server) => () => void server.close()))
    afterMonitor.push(...servers.map((server) => () => server.closeAllConnections()))
    const url = settings.url?.replace(/\/+$/, '') ?? listening.url
    upkeep.serveAt(url)

    const routes = routesOf({ ...faces, url, api: new AdmittingApi(faces, close) })
    beforeMonitor.push(...routes.map((route) => () => route.close?.()))
    const unguarded = [
      ...probeRoutes(faces, () => closing !== undefined),
      ...(metrics ? [metrics.route] : []),
    ]
    const peers = read.store.fleet && new Peers(read.store.fleet, read, localUrl)
    afterMonitor.push(() => peers?.close())
    for (const [index, server] of servers.entries()) {
      const port = Number(new URL(index === 0 ? listening.url : localUrl).port)
      const handle = dispatcher({
        unguarded,
        routes,
        guard: createGuard({ url, port }),
        peers,
        log: options.log,
      })
      server.on(
        'request',
        tracing ? (request, response) => tracing.within(request, () => handle(request, response)) : handle,
      )
    }
    // A load balancer needs time to see that this node is no longer ready.
    if (settings.drain > 0) beforeMonitor.push(() => sleep(settings.drain))
    data.announce({ url: localUrl, pid: process.pid })
    return { url, faces, monitor: opened.monitor, server: servers[0], close, closed }
  } catch (error) {
    await close()
    throw error
  }
}
