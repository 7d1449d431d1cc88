import { formatDuration } from '../base/duration.js'
import { InterlockError, messageOf } from '../base/errors.js'
import { type Json, type JsonObject, writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'

const MAX_ANSWER_BYTES = 1 << 20

/** An HTTP service that answers questions about a call, such as a detector or a supplier register. */
export interface ProviderSpec {
  name: string
  url: string
  headers: Record<string, string>
  timeoutMs: number
}

/** Throws unless a whole JSON answer comes in time. */
export async function askProvider(
  { name, url, headers, timeoutMs }: ProviderSpec,
  question: JsonObject,
): Promise<Json> {
  const { request } = await import('undici')
  const signal = AbortSignal.timeout(timeoutMs)
  try {
    const { statusCode, body } = await request(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: writeJson(question),
      signal,
    })
    const chunks: Buffer[] = []
    let bytes = 0
    for await (const chunk of body) {
      bytes += chunk.length
      if (bytes > MAX_ANSWER_BYTES) throw new Error('its answer is larger than 1 MiB')
      chunks.push(chunk)
    }
    if (statusCode !== 200) throw new Error(`it answered with status ${statusCode}`)
    return parseJson(Buffer.concat(chunks).toString())
  } catch (error) {
    const cause = signal.aborted ? `no answer within ${formatDuration(timeoutMs)}` : messageOf(error)
    throw new InterlockError('unavailable', `The provider "${name}" failed: ${cause}`)
  }
}
