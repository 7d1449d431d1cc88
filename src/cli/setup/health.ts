import { once } from 'node:events'
import { get } from 'node:http'
import { json } from 'node:stream/consumers'

const PATIENCE_MS = 5000

/** Sends no credential. Undefined when nothing answers there. */
async function probe(url: string): Promise<{ status?: string; mode: string } | undefined> {
  try {
    const request = get(url, { signal: AbortSignal.timeout(PATIENCE_MS), agent: false })
    const [response] = await once(request, 'response')
    return (await json(response)) as { status?: string; mode: string }
  } catch {
    return undefined
  }
}

/** Undefined when no Interlock answers there. */
export async function healthOf(url: string): Promise<{ mode: string } | undefined> {
  const health = await probe(`${url}/healthz`)
  return health?.status === 'ready' ? health : undefined
}

export const cannotWriteStore = async (url: string) => (await probe(`${url}/readyz`))?.status === 'no store'
