// An HTTP request at the edge. It is read whole and judged, and that same value is then sent on.
import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { LRUCache } from 'lru-cache'
import type { Dispatcher } from 'undici'
import { git } from '../git.js'
import type { Secret } from '../stand-ins.js'
import {
  expectedRequest,
  gitCrossing,
  isLocal,
  judgeSecret,
  type Permitted,
  Refusal,
  remoteAt,
  repositoryAsked,
  type Surroundings,
  updatesIn,
  whereIs,
} from './crossings.js'
import { sortHeaders } from './headers.js'
import { dispatcherFor } from './outward.js'
import { hiding, type Outgoing, type Swap, withRealValues, withStandIns } from './secrets.js'

const MAX_BODY_BYTES = 256 << 20
const MAX_SHOWN_BYTES = 16 << 10
const MAX_SHOWN_HEADERS = 50
const REDIRECT_MS = 60_000
const PER_HOP =
  /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host|http2-settings)$/

let bytesHeld = 0

/** All requests together keep no more than the limit in memory. */
export async function bodyOf(request: IncomingMessage, response: ServerResponse): Promise<Buffer> {
  const chunks: Buffer[] = []
  let own = 0
  response.once('close', () => {
    bytesHeld -= own
  })
  for await (const chunk of request) {
    if (bytesHeld + chunk.length > MAX_BODY_BYTES)
      throw new Refusal(`Interlock cannot judge more than ${MAX_BODY_BYTES >> 20} MiB of requests at once.`)
    own += chunk.length
    bytesHeld += chunk.length
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

const passed = <Value>(headers: Record<string, Value | undefined>) =>
  Object.entries(headers).filter(
    (entry): entry is [string, Value] => !PER_HOP.test(entry[0]) && entry[1] !== undefined,
  )

export class Requests {
  /** Where an expected read was told to go next. */
  readonly #redirects = new LRUCache<string, { expected: string; isBare: boolean }>({
    max: 1000,
    ttl: REDIRECT_MS,
  })
  /** By repository. */
  readonly #gitCredentials = new Map<string, string>()

  constructor(private readonly around: Surroundings) {}

  async forward(url: URL, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const asked = outgoing(url, incoming, await bodyOf(incoming, response))
    const { request, secrets, permitted, expected, isBare = false } = await this.#judge(asked)
    const gone = new AbortController()
    response.once('close', () => response.writableFinished || gone.abort())
    if (response.destroyed) return permitted.report('unsent')
    const answer = await reporting(permitted, this.#send(request, secrets, gone.signal))
    answer.body.on('error', () => {})

    const next = URL.parse(String(answer.headers.location), url.href)
    if (expected && answer.headers.location && next && !isLocal(next))
      this.#redirects.set(next.href, { expected, isBare })
    const hide = (value: string | string[]) => [value].flat().map((each) => withStandIns(each, secrets))
    const isHiding = secrets.length > 0 && request.method !== 'HEAD'
    const headers = passed(answer.headers).filter(([name]) => !isHiding || name !== 'content-length')
    response.writeHead(
      answer.statusCode,
      Object.fromEntries(headers.map(([name, value]) => [name, hide(value)])),
    )
    response.flushHeaders()
    await pipeline([answer.body, ...(isHiding ? [hiding(secrets)] : []), response])
  }

  /** A web socket, which counts as sending whatever follows. */
  async upgrade(url: URL, incoming: IncomingMessage, near: Duplex): Promise<void> {
    const { request, permitted } = await this.#judge({
      ...outgoing(url, incoming, Buffer.alloc(0)),
      method: 'UPGRADE',
    })
    const asked = { ...addressed(request), method: 'GET', protocol: incoming.headers.upgrade }
    const { headers, socket: far } = await reporting(permitted, dispatcherFor(url).upgrade(asked))
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
    near.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`)
    await pipeline(near, far, near)
  }

  async #judge(asked: Outgoing) {
    const { around } = this
    const { url, method, body } = asked
    const { request, used } = around.standIns
      ? withRealValues(asked, around.standIns)
      : { request: asked, used: [] }
    const where = whereIs(url, around)
    const place = url.protocol === 'https:' ? url.host : url.origin
    const isItsOwn = ({ host }: Secret) => host === url.host && (url.protocol === 'https:' || where.local)
    for (const secret of used.filter((each) => !isItsOwn(each) && !where.reachesInterlock))
      await judgeSecret(secret, place, around)
    const secrets: Swap[] = [...used]

    const repository = around.declared || where.reachesInterlock ? undefined : repositoryAsked(url)
    if (repository) {
      const pushes =
        url.href.endsWith('git-receive-pack') || (url.href.includes('/info/lfs/') && method === 'PUT')
      const updates = url.pathname.endsWith('/git-receive-pack') ? (updatesIn(body) ?? ['unreadable']) : []
      const crossing = await gitCrossing(repository, pushes, updates, around)
      // Any server can be given a path that looks like git's.
      if (crossing.expected || crossing.asRead || remoteAt(repository, pushes, around))
        return { request, secrets, expected: '', permitted: await around.judge('git', crossing) }
    }
    const sends = body.length > 0 || (method !== 'GET' && method !== 'HEAD')
    const { plain, unusual } = sortHeaders(asked.headers)
    const sentOn = sends ? undefined : this.#redirects.get(url.href)
    const isFollowed = sentOn && (!sentOn.isBare || unusual.length === 0)
    const expected = expectedRequest(asked, around) || (isFollowed ? sentOn.expected : '')
    const isOpenRead = !sends && !where.local && expected !== 'registry' && expected !== 'declared'
    const isBare = isOpenRead && unusual.length === 0
    const isBareLocal = !sends && where.local && expected === 'foretold' && unusual.length === 0
    if (isBare || isBareLocal) request.headers = plain
    const shown = isUtf8(body) ? withStandIns(body.toString('utf8', 0, MAX_SHOWN_BYTES), used) : ''
    const digest = createHash('sha256').update(body).digest('hex')
    const content =
      body.length > 0 ? { body: shown.toWellFormed(), bytes: body.length, sha256: digest } : undefined
    const args = {
      method,
      url: withStandIns(url.href, used),
      host: url.host,
      ...content,
      ...(isOpenRead &&
        !isBare &&
        !around.mayRead?.(url.host) && { headers: unusual.slice(0, MAX_SHOWN_HEADERS) }),
      sends,
      expected,
      usesSecret: used.length > 0,
      ...where,
    }
    return { request, secrets, expected, isBare, permitted: await around.judge('http', args) }
  }

  /** Adds to `secrets` the password that git's credential helper gave, if one was needed. */
  async #send(request: Outgoing, secrets: Swap[], signal: AbortSignal): Promise<Dispatcher.ResponseData> {
    const repository = repositoryAsked(request.url)
    const remote =
      repository && !request.headers.authorization ? remoteAt(repository, false, this.around) : undefined
    const send = () => {
      const credential = remote && this.#gitCredentials.get(remote.url)
      const { headers, ...rest } = addressed(request)
      if (credential) {
        headers.authorization = `Basic ${Buffer.from(credential).toString('base64')}`
        secrets.push({ value: credential.slice(credential.indexOf(':') + 1), standIn: 'standin' })
      }
      // A compressed answer could not be searched for the real values.
      if (secrets.length > 0) headers['accept-encoding'] = 'identity'
      const body = request.body.length > 0 ? request.body : undefined
      return dispatcherFor(request.url).request({ ...rest, headers, method: request.method, body, signal })
    }
    const answer = await send()
    if (answer.statusCode !== 401 || !remote) return answer
    const filled = (await git(remote, ['credential', 'fill'], `url=${remote.url}\n\n`)) ?? ''
    const [user, password] = ['username', 'password'].map(
      (name) => new RegExp(`^${name}=(.*)$`, 'm').exec(filled)?.[1],
    )
    if (password === undefined) return answer
    this.#gitCredentials.set(remote.url, `${user}:${password}`)
    await answer.body.dump()
    return send()
  }
}

function outgoing(url: URL, { method = 'GET', headers }: IncomingMessage, body: Buffer): Outgoing {
  const kept = passed(headers).filter(([name]) => name !== 'content-length')
  return {
    url,
    method,
    body,
    headers: Object.fromEntries(kept.map(([name, value]) => [name, String(value)])),
  }
}

const addressed = ({ url, headers }: Outgoing) => ({
  origin: url.origin,
  path: url.pathname + url.search,
  headers: { ...headers },
})

export async function reporting<Result>(permitted: Permitted, attempt: Promise<Result>): Promise<Result> {
  const result = await attempt.catch(async (error) => {
    await permitted.report('failed')
    throw error
  })
  await permitted.report('answered')
  return result
}
