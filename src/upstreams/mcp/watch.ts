import { setTimeout as sleep } from 'node:timers/promises'
import { Cancellation } from '../../base/cancellation.js'
import { isJsonObject, type JsonObject } from '../../base/json.js'
import { MODERN_VERSION } from '../../base/mcp.js'
import { Backoff } from '../backoff.js'
import type { RpcClient } from './rpc-client.js'

/** Some servers confirm a stream only with its first event. */
const STREAM_OPEN_WAIT_MS = 1000

export interface Watched {
  capabilities: JsonObject
  uris: ReadonlySet<string>
  isLost(): boolean
  /** The stream was closed for a while, so a change may have been missed. */
  onGap(): void
}

/** The stream on which a server announces changes. */
export class Watch {
  /** To be called when a modern server acknowledges a subscription. */
  onAcknowledged: (() => void) | undefined
  readonly #backoff = new Backoff()
  #current: Cancellation | undefined

  constructor(
    private readonly rpc: RpcClient,
    private readonly watched: Watched,
  ) {}

  /** Opens the stream in place of any other, and again whenever it ends if it has ever worked. */
  async open(hasWorked = false): Promise<void> {
    const [former, own] = [this.#current, new Cancellation()]
    this.#current = own
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, STREAM_OPEN_WAIT_MS)
      let shouldReopen = hasWorked
      const proceed = () => {
        clearTimeout(timer)
        resolve()
      }
      const onOpen = () => {
        shouldReopen = true
        proceed()
      }
      const onEnd = async () => {
        proceed()
        if (!shouldReopen || this.#current !== own) return
        await sleep(this.#backoff.nextDelayMs(), undefined, { ref: false })
        if (this.watched.isLost() || this.#current !== own) return
        await this.open(true)
        this.watched.onGap()
      }
      const { transport } = this.rpc
      const isModern = transport.version === MODERN_VERSION
      const notifications = this.#wanted()
      if (isModern && Object.keys(notifications).length > 0) {
        this.onAcknowledged = onOpen
        const options = { caller: { cancellation: own } }
        void this.rpc.request('subscriptions/listen', { notifications }, options).then(onEnd)
      } else if (!isModern && transport.openServerStream) transport.openServerStream({ onOpen, onEnd })
      else proceed()
    })
    former?.cancel('Another stream has taken its place.')
  }

  #wanted(): JsonObject {
    const { capabilities, uris } = this.watched
    const changing = ['tools', 'prompts', 'resources'].filter((kind) => {
      const offered = capabilities[kind]
      return isJsonObject(offered) && offered.listChanged === true
    })
    return {
      ...Object.fromEntries(changing.map((kind) => [`${kind}ListChanged`, true])),
      ...(uris.size > 0 && { resourceSubscriptions: [...uris] }),
    }
  }
}
