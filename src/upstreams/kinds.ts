import { connectUpstream } from './connect.js'
import type { Upstream, UpstreamObserver, UpstreamSpec } from './upstream.js'

/** Every kind of upstream that Interlock reaches itself. */
export type AnyUpstreamSpec = UpstreamSpec

export function isMcp(spec: AnyUpstreamSpec): spec is UpstreamSpec {
  return spec.kind === 'stdio' || spec.kind === 'http'
}

export function connectAny(spec: AnyUpstreamSpec, observer: UpstreamObserver): Upstream {
  return connectUpstream(spec, observer)
}
