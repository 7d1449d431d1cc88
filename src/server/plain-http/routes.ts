import type { IncomingMessage, ServerResponse } from 'node:http'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Read } from '../../monitor/door.js'
import { objectOf } from '../../upstreams/openapi/loose-json.js'
import { HTTP_META, type Operation } from '../../upstreams/openapi/operation.js'
import { PathTable } from '../../upstreams/openapi/path-table.js'
import { DISCONNECTED } from '../../upstreams/upstream.js'
import { bearerToken } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { argumentsOf } from './arguments.js'
import { sendAnswer } from './replies.js'

const PREFIX = '/http/'
const MAX_RECORDED_PATH_CHARS = 200

type Operations = PathTable<{ tool: string; operation: Operation; inputSchema: JsonObject }>

/** Translates between plain HTTP and the monitor. It decides nothing, and forwards nothing itself. */
export function plainHttpRoutes({ calls, read }: Gateway): Route[] {
  const { catalogue } = read
  let operations: Operations | undefined
  const forget = () => {
    operations = undefined
  }
  catalogue.on('change', forget)

  async function callOf(request: IncomingMessage, path: string): Promise<{ tool: string; args: JsonObject }> {
    const { method = '', url = '' } = request
    operations ??= operationsOf(read)
    const [match, rival] = matchesOf(operations, method, path)
    // An undeclared operation still takes the one path, so that the attempt is on record. No tool's name starts with "?".
    if (!match || rival) return { tool: `?${method} ${path.slice(0, MAX_RECORDED_PATH_CHARS)}`, args: {} }
    const { value, variables } = match
    return {
      tool: value.tool,
      args: await argumentsOf(request, url.slice(path.length + 1), { ...value, variables }),
    }
  }

  async function handle(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const gone = new Cancellation()
    response.once('close', () => gone.cancel(DISCONNECTED))
    const scope = await calls.authenticate(bearerToken(request))
    const [idempotencyKey, secondKey] = request.headersDistinct['idempotency-key'] ?? []
    if (secondKey !== undefined) throw new InterlockError('invalid', 'Give one Idempotency-Key.')
    // A broken connection does not cancel a running call, whose result a repeat can then collect.
    const caller = { cancellation: new Cancellation(), gone, idempotencyKey }
    sendAnswer(response, await calls.act(scope, { ...(await callOf(request, path)), caller }))
  }

  return [{ path: PREFIX, handle, close: () => catalogue.off('change', forget) }]
}

function operationsOf({ catalogue, deployment }: Read): Operations {
  const operations: Operations = new PathTable()
  for (const [tool, { _meta, inputSchema }] of catalogue.definitions) {
    const upstream = upstreamOf(tool)
    const operation = objectOf(_meta)[HTTP_META] as Operation | undefined
    if (operation && deployment.settings.upstreams?.[upstream]?.openapi)
      operations.add(`${upstream} ${operation.method}`, operation.path, { tool, operation, inputSchema })
  }
  return operations
}

function matchesOf(operations: Operations, method: string, path: string) {
  const [upstream, ...segments] = path.slice(PREFIX.length).split('/')
  try {
    return operations.match(`${upstream} ${method}`, `/${segments.join('/')}`)
  } catch {
    throw new InterlockError('invalid', 'The path is not valid percent-encoded UTF-8.')
  }
}
