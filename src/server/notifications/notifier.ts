import type { Hold } from '../../authority/hold.js'
import { messageOf } from '../../base/errors.js'
import type { Door, Notes, Read } from '../../monitor/door.js'
import { notifyDesktop } from './desktop.js'
import { type Destination, destinationsOf, slackAppOf } from './destinations.js'
import { type Notice, noticeOf, sentenceOf } from './notice.js'
import type { SlackApp } from './slack/app.js'

export const RETRY_DELAYS_MS = [5000, 30_000, 120_000, 600_000, 1_800_000]
/** A message in Slack must not keep its buttons because of an outage, so it is tried for a day. */
const SLACK_RETRY_DELAYS_MS = [...RETRY_DELAYS_MS, ...Array<number>(48).fill(1_800_000)]
const SLACK_APP = 'slack-app'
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
  readonly #slack: Promise<SlackApp> | undefined
  readonly #stopFollowingHolds: () => void
  #next = Infinity
  #cancelTimer = () => {}
  #desktopQuietUntil = 0

  constructor(door: Pick<Door, 'read' | 'mayRepeat' | 'control' | 'notes'>) {
    const { read, notes } = door
    const slack = slackAppOf(read.deployment)
    this.#slack =
      slack &&
      import('./slack/app.js').then(({ SlackApp }) => new SlackApp(door, slack, this.#closing.signal))
    this.#slack?.catch((error) => read.log(`Slack's libraries cannot be loaded: ${messageOf(error)}`))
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
    if (this.#slack)
      this.#queue(hold, `${hold.state}${hold.votes.length}${hold.escalated ? 'e' : ''}`, [SLACK_APP])
    const announced = this.#announced.kept.get(hold.id)
    if (hold.state !== 'pending') {
      if (announced) this.#announced.kept.remove(hold.id)
      return
    }
    const type = hold.escalated ? 'hold.escalated' : 'hold.created'
    if (announced === type) return
    this.#announced.kept.put(hold.id, type)
    this.#queue(
      hold,
      type.replace('hold.', ''),
      this.#destinations.map(({ id }) => id),
    )
    this.#tellDesktop(hold)
  }

  #queue(hold: Hold, news: string, destinations: readonly string[]): void {
    for (const destination of destinations) {
      const id = `${hold.id}_${news}_${destination}`
      const delivery = { id, hold: hold.id, escalated: hold.escalated, destination, failures: 0, dueAt: 0 }
      this.#deliveries.kept.put(id, delivery, WAITING)
    }
    if (destinations.length > 0) this.#wakeOnceCommitted(hold)
  }

  /** Sending has a lock of its own, and would look too early. This waits for the one that the hold is under. */
  #wakeOnceCommitted(hold: Hold): void {
    const wake = () => this.#wakeBy(0)
    this.#deliveries.change(() => {}, hold).then(wake, wake)
  }

  #tellDesktop(hold: Hold): void {
    const { deployment, ledger, rolling } = this.#read
    const { desktop } = deployment.settings.notifications
    const isWanted = desktop === 'always' || (desktop === 'rolling' && rolling.isRolling(hold))
    if (!isWanted || ledger.now() < this.#desktopQuietUntil) return
    this.#desktopQuietUntil = ledger.now() + DESKTOP_QUIET_MS
    // Outside the transaction, which nothing here may spoil.
    Promise.resolve()
      .then(() => noticeOf(hold, this.#read))
      .then((notice) => notifyDesktop(`${sentenceOf(notice)} ${notice.data.link}`))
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
    const isForSlack = delivery.destination === SLACK_APP
    const sending = isForSlack
      ? this.#slack?.then((app) => app.update(hold))
      : destination && this.#post(delivery, destination)
    const failure = await sending?.then(() => undefined, messageOf)
    if (this.#closing.signal.aborted) return
    const delayMs =
      failure === undefined ? undefined : (isForSlack ? SLACK_RETRY_DELAYS_MS : RETRY_DELAYS_MS)[failures]
    if (failure !== undefined) {
      const next = delayMs === undefined ? 'That was the last try.' : 'It will be tried again.'
      log(`${destination?.setting ?? 'Slack'} was not told of ${hold}: ${failure}. ${next}`)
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

  /** A hold that has been decided meanwhile needs no notice. */
  async #post({ id, hold: holdId, escalated }: Delivery, { url, message }: Destination): Promise<void> {
    const hold = this.#read.holds.get(holdId)
    if (hold.state !== 'pending') return
    const notice = noticeOf({ ...hold, escalated }, this.#read)
    const { body, headers } = message(notice, `msg_${id}`, this.#read.ledger.now())
    const response = await fetch(url, {
      ...{ method: 'POST', body, redirect: 'manual' },
      headers: { 'content-type': 'application/json', ...headers },
      signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(PATIENCE_MS)]),
    })
    await response.body?.cancel()
    if (!response.ok) throw new Error(`it answered ${response.status}`)
  }
}
