import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http'
import type { Dispatcher, Pool } from 'undici'
import type { Cancellation } from '../../base/cancellation.js'
import { formatDuration } from '../../base/duration.js'
import type { ModelSpec } from '../../deployment/settings/models.js'
import { ProviderFault } from './errors.js'

export const MAX_REPLY_MIB = 64
/** No other header of the application's is passed on: some choose an account, or steer a proxy. */
const PASSED = ['accept', 'anthropic-beta', 'anthropic-version', 'openai-beta', 'user-agent']
const OF_THE_CONNECTION =
  /^(?:connection|keep-alive|transfer-encoding|content-length|date|trailer|upgrade|alt-svc|set-cookie|strict-transport-security|proxy-.*|access-control-.*)$/

export const sizeOf = (pieces: readonly Buffer[]) => pieces.reduce((sum, { length }) => sum + length, 0)

export interface Head {
  status: number
  headers: OutgoingHttpHeaders
  isStream: boolean
}

export interface Sent {
  method: 'GET' | 'POST'
  /** What follows the model's name, with the query. */
  path: string
  headers: IncomingHttpHeaders
  body?: string | Buffer | Buffer[]
  gone: Cancellation
  /** Returns what takes a stream's bytes as they come, or nothing to have the body whole. */
  onHead?(
    head: Head,
  ): ((chunk: Buffer, flow: Pick<Dispatcher.DispatchController, 'pause' | 'resume'>) => void) | undefined
}

/** One provider of models, and its key. */
export class Provider {
  readonly #url: URL
  readonly #headers: Record<string, string>
  #pool: Promise<Pool> | undefined

  constructor(readonly spec: ModelSpec) {
    this.#url = new URL(spec.url)
    const { api, key, headers } = spec
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])
    this.#headers = {
      ...(key && (api === 'openai' ? { authorization: `Bearer ${key}` } : { 'x-api-key': key })),
      ...Object.fromEntries(named),
    }
  }

  /** Sends one request once. Rejects with what a listener throws, or else with a `ProviderFault`. */
  async send({ method, path, headers: given, body, gone, onHead }: Sent): Promise<Head & { body: Buffer }> {
    const { timeoutMs } = this.spec
    const { origin, search } = this.#url
    this.#pool ??= import('undici').then(
      ({ Pool }) => new Pool(origin, { headersTimeout: timeoutMs, bodyTimeout: timeoutMs }),
    )
    const pool = await this.#pool
    const headers: Record<string, string> = body === undefined ? {} : { 'content-type': 'application/json' }
    for (const name of PASSED) if (given[name] !== undefined) headers[name] = String(given[name])
    if (Array.isArray(body)) headers['content-length'] = String(sizeOf(body))
    const query = path.includes('?') ? search.replace('?', '&') : search

    return new Promise((resolve, reject) => {
      let started: Dispatcher.DispatchController | undefined
      let head: Head
      let take: ReturnType<NonNullable<Sent['onHead']>>
      let sizeBytes = 0
      let isOver = false
      const chunks: Buffer[] = []
      const fail = (error: unknown) => {
        if (isOver) return
        isOver = true
        stopListening()
        reject(error)
        started?.abort(error as Error)
      }
      const stopListening = gone.onCancel((reason) => fail(new ProviderFault(reason)))
      if (gone.reason !== undefined) return fail(new ProviderFault(gone.reason))
      pool.dispatch(
        {
          method,
          body: body as Dispatcher.DispatchOptions['body'],
          idempotent: false,
          headers: Object.assign(headers, this.#headers),
          path: this.#pathFor(path) + query,
        },
        {
          onRequestStart(controller) {
            started = controller
            if (isOver) controller.abort(new Error('The caller has gone.'))
          },
          onResponseStart(_, status, all) {
            if (status < 200) return
            // The application would follow it, with its own key, to where nothing is judged.
            if (status >= 300 && status < 400)
              return fail(new ProviderFault('It redirects. Correct "url" in interlock.yaml.'))
            const passed: OutgoingHttpHeaders = {}
            for (const name in all) if (!OF_THE_CONNECTION.test(name)) passed[name] = all[name]
            head = {
              status,
              headers: passed,
              isStream: /^text\/event-stream/i.test(String(all['content-type'])),
            }
            try {
              take = onHead?.(head)
            } catch (error) {
              fail(error)
            }
          },
          onResponseData(controller, chunk) {
            sizeBytes += chunk.length
            try {
              if (sizeBytes > MAX_REPLY_MIB * 2 ** 20)
                throw new ProviderFault(`Its reply is larger than ${MAX_REPLY_MIB} MiB.`)
              if (!take) chunks.push(chunk)
              else if (!isOver) take(chunk, controller)
            } catch (error) {
              fail(error)
            }
          },
          onResponseEnd() {
            isOver = true
            stopListening()
            resolve({ body: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks), ...head })
          },
          onResponseError(_, { code, message }: NodeJS.ErrnoException) {
            const isLate = code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT'
            fail(
              new ProviderFault(
                isLate
                  ? `It was silent for ${formatDuration(timeoutMs)}.`
                  : `The connection failed: ${message || code}.`,
              ),
            )
          },
        },
      )
    })
  }

  /** SDKs disagree on whether a base address ends in the API's version. */
  #pathFor(path: string): string {
    const base = this.#url.pathname.replace(/\/$/, '')
    const [isInBase, isInPath] = [base.endsWith('/v1'), path.startsWith('/v1/')]
    if (isInBase && isInPath) return base + path.slice('/v1'.length)
    return isInBase || isInPath || this.spec.api === 'openai' ? base + path : `${base}/v1${path}`
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy()
  }
}
