import { once } from 'node:events'
import { get } from 'node:http'
import { json } from 'node:stream/consumers'

const PATIENCE_MS = 5000

/** Undefined when no Interlock answers there. It sends no credential. */
export async function healthOf(url: string): Promise<{ mode: string } | undefined> {
  try {
    const request = get(`${url}/healthz`, { signal: AbortSignal.timeout(PATIENCE_MS), agent: false })
    const [response] = await once(request, 'response')
    const health = (await json(response)) as { status?: string; mode: string }
    return health.status === 'ready' ? health : undefined
  } catch {
    return undefined
  }
}
