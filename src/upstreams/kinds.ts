import type { CommandsSpec } from './commands/spec.js'
import { connectCommands } from './commands/upstream.js'
import { connectUpstream } from './mcp/connect.js'
import { connectOpenApi, type OpenApiSpec } from './openapi/upstream.js'
import type { Upstream, UpstreamObserver, UpstreamSpec } from './upstream.js'

/**
 * Every kind of upstream that Interlock reaches itself. `kind` says only whether it is a process or an address,
 * so that secrets and relative paths are treated alike whatever is spoken there.
 */
export type AnyUpstreamSpec = UpstreamSpec | OpenApiSpec | CommandsSpec

export function isMcp(spec: AnyUpstreamSpec): boolean {
  return !('document' in spec || 'commands' in spec)
}

export function connectAny(spec: AnyUpstreamSpec, observer: UpstreamObserver): Upstream {
  if ('document' in spec) return connectOpenApi(spec, observer)
  if ('commands' in spec) return connectCommands(spec, observer)
  return connectUpstream(spec, observer)
}
