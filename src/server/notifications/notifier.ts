import type { Hold } from '../../authority/hold.js'
import { messageOf } from '../../base/errors.js'
import type { Door, Notes, Read } from '../../monitor/door.js'
import { notifyDesktop } from './desktop.js'
import { type Destination, destinationsOf } from './destinations.js'
import { type Notice, noticeOf, sentenceOf } from './notice.js'

export const RETRY_DELAYS_MS = [5000, 30_000, 120_000, 600_000, 1_800_000]
const PATIENCE_MS = 10_000
const MAX_AT_ONCE = 16
const DESKTOP_QUIET_MS = 2000
const WAITING = 'waiting'

interface Delivery {
  id: string
  hold: string
  escalated?: boolean
  destination: string
  failures: number
  dueAt: number
}

/** Tells people of holds. A delivery is committed with its hold, so a restart can repeat one and never loses one. */
export class Notifier {
  readonly #destinations: Destination[]
  readonly #deliveries: Notes<Delivery>
  /** The last notice of each pending hold. */
  readonly #announced: Notes<Notice['type']>
  readonly #closing = new AbortController()
  readonly #sending = new Set<string>()
  readonly #read: Read
  readonly #stopFollowingHolds: () => void
  #next = Infinity
  #cancelTimer = () => {}
  #desktopQuietUntil = 0

  constructor({ read, notes }: Pick<Door, 'read' | 'notes'>) {
    this.#read = read
    this.#destinations = destinationsOf(read.deployment)
    this.#deliveries = notes('delivery')
    this.#announced = notes('announced')
    this.#stopFollowingHolds = this.#announced.withEachHold(this.#announce)
    this.#wakeBy(0)
  }

  close(): void {
    this.#stopFollowingHolds()
    this.#closing.abort()
    this.#cancelTimer()
    this.#next = -Infinity
  }

  readonly #announce = (hold: Hold): void => {
    const announced = this.#announced.kept.get(hold.id)
    if (hold.state !== 'pending') {
      if (announced) this.#announced.kept.remove(hold.id)
      return
    }
    const notice = noticeOf(hold, this.#read)
    if (announced === notice.type) return
    this.#announced.kept.put(hold.id, notice.type)
    for (const { id: destination } of this.#destinations) {
      const id = `${hold.id}_${notice.type.replace('hold.', '')}_${destination}`
      this.#deliveries.kept.put(
        id,
        { id, hold: hold.id, escalated: hold.escalated, destination, failures: 0, dueAt: 0 },
        WAITING,
      )
    }
    if (this.#destinations.length > 0) this.#wakeOnceCommitted(hold)
    this.#tellDesktop(hold, notice)
  }

  /** Sending has a lock of its own, and would look too early. This waits for the one that the hold is under. */
  #wakeOnceCommitted(hold: Hold): void {
    const wake = () => this.#wakeBy(0)
    this.#deliveries.change(() => {}, hold).then(wake, wake)
  }

  #tellDesktop(hold: Hold, notice: Notice): void {
    const { deployment, ledger, rolling } = this.#read
    const { desktop } = deployment.settings.notifications
    const isWanted = desktop === 'always' || (desktop === 'rolling' && rolling.isRolling(hold))
    if (!isWanted || ledger.now() < this.#desktopQuietUntil) return
    this.#desktopQuietUntil = ledger.now() + DESKTOP_QUIET_MS
    // Outside the transaction, which nothing here may spoil.
    Promise.resolve(`${sentenceOf(notice)} ${notice.data.link}`)
      .then(notifyDesktop)
      .catch(() => {})
  }

  #wakeBy(time: number): void {
    if (time >= this.#next) return
    const { ledger } = this.#read
    this.#cancelTimer()
    this.#next = time
    this.#cancelTimer = ledger.clock.after(Math.max(0, time - ledger.now()), () => {
      this.#next = Infinity
      this.#sendDue().catch(() => this.#wakeBy(ledger.now() + PATIENCE_MS))
    })
  }

  async #sendDue(): Promise<void> {
    const { ledger } = this.#read
    const due = await this.#deliveries.change(() =>
      this.#deliveries.kept.list(WAITING).filter((delivery) => {
        if (delivery.dueAt <= ledger.now()) return true
        this.#wakeBy(delivery.dueAt)
        return false
      }),
    )
    const starting = due.filter(({ id }) => !this.#sending.has(id)).slice(0, MAX_AT_ONCE - this.#sending.size)
    await Promise.all(starting.map((delivery) => this.#deliver(delivery)))
  }

  async #deliver(delivery: Delivery): Promise<void> {
    const { ledger, log } = this.#read
    const { id, hold, failures } = delivery
    const destination = this.#destinations.find((each) => each.id === delivery.destination)
    this.#sending.add(id)
    const failure = destination && (await this.#post(delivery, destination).catch(messageOf))
    if (this.#closing.signal.aborted) return
    const delayMs = failure === undefined ? undefined : RETRY_DELAYS_MS[failures]
    if (failure !== undefined) {
      const next = delayMs === undefined ? 'That was the last try.' : 'It will be tried again.'
      log(`${destination?.setting} was not told of ${hold}: ${failure}. ${next}`)
    }
    await this.#deliveries
      .change(() =>
        delayMs === undefined
          ? this.#deliveries.kept.remove(id)
          : this.#deliveries.kept.put(
              id,
              { ...delivery, failures: failures + 1, dueAt: ledger.now() + delayMs },
              WAITING,
            ),
      )
      .finally(() => this.#sending.delete(id))
    this.#wakeBy(0)
  }

  /** Says why it failed. A hold that has been decided meanwhile needs no notice. */
  async #post(
    { id, hold: holdId, escalated }: Delivery,
    { url, message }: Destination,
  ): Promise<string | undefined> {
    const hold = this.#read.holds.get(holdId)
    if (hold.state !== 'pending') return undefined
    const notice = noticeOf({ ...hold, escalated }, this.#read)
    const { body, headers } = message(notice, `msg_${id}`, this.#read.ledger.now())
    const response = await fetch(url, {
      ...{ method: 'POST', body, redirect: 'manual' },
      headers: { 'content-type': 'application/json', ...headers },
      signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(PATIENCE_MS)]),
    })
    await response.body?.cancel()
    return response.ok ? undefined : `it answered ${response.status}`
  }
}
