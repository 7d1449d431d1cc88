import { once } from 'node:events'
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { passesItsTests } from '../analysis/policy-tests/vet.js'
import { InterlockError, messageOf } from '../base/errors.js'
import { writeJson } from '../base/json.js'
import type { Deployment } from '../monitor/deployment.js'
import { lockOrFindServer } from '../monitor/folder-lock.js'
import type { Monitor } from '../monitor/monitor.js'
import { type OpenOptions, openMonitor } from '../monitor/open.js'
import { Api } from './api/api.js'
import { createGuard } from './guard.js'
import { sendJson, statusOf } from './http.js'
import type { Route } from './route.js'
import { routesOf } from './routes.js'

export const DEFAULT_PORT = 7411
const LOOPBACK = '127.0.0.1'
/** A token names each of its tools, so it can be far longer than Node allows by default. */
const MAX_HEADER_BYTES = 256 * 1024

export interface ServeOptions extends Omit<OpenOptions, 'discover'> {
  port?: number
}

export interface Serving {
  url: string
  monitor: Monitor
  server: Server
  reload(): Promise<unknown>
  close(): Promise<void>
  /** Settles when it has closed, for whatever reason. */
  closed: Promise<void>
}

export async function serve(deployment: Deployment, options: ServeOptions): Promise<Serving> {
  const { data, settings } = deployment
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
  const { monitor } = opened
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: 65_000 })
  let routes: Route[] = []
  let closing: Promise<void> | undefined
  const close = () => {
    closing ??= (async () => {
      data.announce(undefined)
      server.close()
      for (const route of routes) route.close?.()
      await opened.close()
      server.closeAllConnections()
      server.emit('finished')
    })()
    return closing
  }

  try {
    const port = await listen(server, options.port ?? settings.port ?? DEFAULT_PORT)
    const localUrl = `http://${LOOPBACK}:${port}`
    const url = settings.url?.replace(/\/+$/, '') ?? localUrl
    if (!settings.url) monitor.parts.tokens.audiences.unshift(`${url}/mcp`)
    routes = routesOf({ monitor, url, api: new Api(opened, close) })
    server.on('request', dispatcher(routes, createGuard({ url, port }), options.log))
    data.announce({ url: localUrl, pid: process.pid })
    const closed = new Promise<void>((resolve) => server.once('finished', resolve))
    return { url, monitor, server, reload: opened.reload, close, closed }
  } catch (error) {
    await close()
    throw error
  }
}

async function listen(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, LOOPBACK), 'listening')
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === 'EADDRINUSE' ? 'It is in use.' : messageOf(error)
    throw new InterlockError('refused', `Cannot listen on port ${port}. ${cause} Choose another with --port.`)
  }
  return (server.address() as AddressInfo).port
}

function dispatcher(routes: Route[], guard: ReturnType<typeof createGuard>, log: (line: string) => void) {
  return async (request: IncomingMessage, response: ServerResponse) => {
    try {
      const refusal = guard(request)
      if (refusal) throw new InterlockError('refused', refusal)
      const path = (request.url ?? '').split('?', 1)[0] as string
      const route = routes.find((each) =>
        each.path.endsWith('/') ? path.startsWith(each.path) : path === each.path,
      )
      if (!route) throw new InterlockError('not-found', 'There is nothing here. MCP is at /mcp.')
      await route.handle(request, response, path)
    } catch (error) {
      if (!(error instanceof InterlockError))
        log(`A request failed: ${error instanceof Error ? error.stack : error}`)
      const { code, message } =
        error instanceof InterlockError ? error : new InterlockError('unavailable', 'Interlock failed.')
      if (response.headersSent) response.destroy()
      else sendJson(response, statusOf(code), writeJson({ error: { code, message } }))
    }
  }
}
