import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import type { Clock } from '../../monitor/door.js'
import type { Fleet } from './elsewhere.js'
import { Envelopes, type Letter } from './letters.js'

const PULSE_MS = 2000
export const SILENCE_MS = 4 * PULSE_MS
const EMPTY = Buffer.alloc(0)

/** With no `message`, it only says that its sender is still there, or with `isLast`, that it has gone. */
interface Head<Message> {
  channel: string
  from: string
  index: number
  opens?: true
  isLast?: true
  message?: Message
}

type Post<Message> = (head: Omit<Head<Message>, 'channel' | 'from'>, body: Buffer) => Promise<void>

/** Messages both ways between two nodes. Letters can be lost, so a gap or a silence closes it at both ends. */
export class Channel<Message> extends EventEmitter<{ message: [Message, Buffer]; close: [] }> {
  #sent = 0
  #received = 0
  #silentMs = 0
  #isClosed = false
  #cancelPulse: () => void

  constructor(
    private readonly post: Post<Message>,
    private readonly clock: Clock,
  ) {
    super()
    this.#cancelPulse = clock.after(PULSE_MS, this.#pulse)
  }

  /** Settles once the store has it, or the channel has closed. It never rejects. */
  send(message: Message, body: Buffer = EMPTY): Promise<void> {
    return this.#send({ message }, body)
  }

  close(): void {
    void this.#send({ isLast: true })
    this.#end()
  }

  receive({ head, body }: Letter<Head<Message>>): void {
    if (head.index !== this.#received++) {
      this.close()
      return
    }
    this.#silentMs = 0
    if (head.message !== undefined) this.emit('message', head.message, body)
    if (head.isLast) this.#end()
  }

  async #send(head: Pick<Head<Message>, 'message' | 'isLast'>, body: Buffer = EMPTY): Promise<void> {
    if (!this.#isClosed) await this.post({ ...head, index: this.#sent++ }, body).catch(() => this.close())
  }

  readonly #pulse = (): void => {
    this.#silentMs += PULSE_MS
    this.#cancelPulse = this.clock.after(PULSE_MS, this.#pulse)
    if (this.#silentMs >= SILENCE_MS) this.close()
    else void this.#send({})
  }

  #end(): void {
    if (this.#isClosed) return
    this.#isClosed = true
    this.#cancelPulse()
    this.emit('close')
  }
}

/** This node's channels. `accept` is given each that another node opens, before its first message. */
export class Channels<Message> {
  readonly #open = new Map<string, Channel<Message>>()
  readonly #envelopes: Envelopes<Head<Message>>

  constructor(
    private readonly fleet: Pick<Fleet, 'node' | 'post' | 'onLetter'>,
    secret: string,
    private readonly clock: Clock,
    accept: (channel: Channel<Message>) => void,
  ) {
    this.#envelopes = new Envelopes(secret)
    fleet.onLetter((sealed) => {
      const letter = this.#envelopes.open(fleet.node, sealed)
      if (!letter) return
      const { channel: id, from, opens } = letter.head
      if (opens && !this.#open.has(id)) accept(this.#add(id, from, false))
      this.#open.get(id)?.receive(letter)
    })
  }

  get count(): number {
    return this.#open.size
  }

  open(node: string): Channel<Message> {
    return this.#add(randomUUID(), node, true)
  }

  close(): void {
    for (const channel of this.#open.values()) channel.close()
  }

  #add(id: string, node: string, isOwn: boolean): Channel<Message> {
    const post: Post<Message> = (part, body) => {
      const opens = (isOwn && part.index === 0) || undefined
      const head = { ...part, channel: id, from: this.fleet.node, opens }
      return this.fleet.post(node, this.#envelopes.seal(node, { head, body }))
    }
    const channel = new Channel(post, this.clock).on('close', () => this.#open.delete(id))
    this.#open.set(id, channel)
    return channel
  }
}
