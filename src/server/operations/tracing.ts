import { AsyncLocalStorage } from 'node:async_hooks'
import type { IncomingMessage } from 'node:http'
import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode } from '@opentelemetry/api'
import { W3CTraceContextPropagator } from '@opentelemetry/core'
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { resourceFromAttributes } from '@opentelemetry/resources'
import { AlwaysOnSampler, BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base'
import type { Deployment } from '../../deployment/deployment.js'
import { VERSION } from '../version.js'
import type { Watcher } from './watchers.js'

export interface Tracing {
  watcher: Watcher
  /** Runs a request's work so that its calls continue the request's trace. */
  within(request: IncomingMessage, work: () => void): void
  close(): Promise<void>
}

/** One span for each call. It names who asked and what was decided, and never an argument or a result. */
export function tracingTo(
  deployment: Deployment,
  written: { url: string; headers: Record<string, string> },
): Tracing {
  const expand = (text: string, ...path: string[]) => deployment.expand(text, ['tracing', ...path])
  const headers = Object.entries(written.headers).map(([name, text]) => [name, expand(text, 'headers', name)])
  const exporter = new OTLPTraceExporter({
    url: expand(written.url, 'url'),
    headers: Object.fromEntries(headers),
  })
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'interlock', 'service.version': VERSION }),
    // The caller is the agent, so its flags do not get to switch its own spans off.
    sampler: new AlwaysOnSampler(),
    spanProcessors: [new BatchSpanProcessor(exporter)],
  })
  const tracer = provider.getTracer('interlock')
  const propagator = new W3CTraceContextPropagator()
  const requests = new AsyncLocalStorage<IncomingMessage>()

  const watcher: Watcher = ({ agent, request, task }, tool, { caller: { traceparent } }) => {
    const carrier = traceparent ? { traceparent } : (requests.getStore()?.headers ?? {})
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': tool,
      'gen_ai.agent.name': agent,
      'interlock.request': request,
      'interlock.task': task,
    }
    const parent = propagator.extract(ROOT_CONTEXT, carrier, defaultTextMapGetter)
    const span = tracer.startSpan(`execute_tool ${tool}`, { kind: SpanKind.SERVER, attributes }, parent)
    return (answer) => {
      span.setAttributes({ 'interlock.verdict': answer.verdict, 'interlock.receipt': answer.receipt })
      if (answer.rule) span.setAttribute('interlock.rule', answer.rule)
      else if (answer.outcome && answer.outcome.status !== 'answered')
        span.setStatus({ code: SpanStatusCode.ERROR, message: answer.outcome.status })
      span.end()
    }
  }
  return {
    watcher,
    within: (request, work) => requests.run(request, work),
    close: () => provider.shutdown().catch(() => {}),
  }
}
