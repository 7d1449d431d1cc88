import { type Logger, LogLevel, WebAPIPlatformError, WebClient } from '@slack/web-api'
import { type Hold, isOpen } from '../../../authority/hold.js'
import { InterlockError, messageOf } from '../../../base/errors.js'
import { printable } from '../../../base/printable.js'
import type { Door, Notes } from '../../../monitor/door.js'
import { isSameAddress } from '../../../policy/approvers.js'
import { escapedForSlack } from '../notice.js'
import { type Click, listenForClicks } from './clicks.js'
import { messageFor, statusFor } from './message.js'

const PATIENCE_MS = 10_000

/** One direct message about a hold. Only a click by `user` on this very message counts. */
interface Sent {
  approver: string
  user: string
  channel: string
  ts: string
  status?: string
}

interface SlackUser {
  id?: string
  team_id?: string
  deleted?: boolean
  is_bot?: boolean
  is_email_confirmed?: boolean
  profile?: { email?: string }
}

/** The libraries' own lines can quote a token or a message. Failures reach the log as errors of their calls. */
const ignore = () => {}
const SILENT: Logger = {
  ...{ debug: ignore, info: ignore, warn: ignore, error: ignore },
  ...{ setLevel: ignore, setName: ignore, getLevel: () => LogLevel.ERROR },
}

/** Asks approvers in direct messages, and takes their clicks to the monitor as votes. */
export class SlackApp {
  readonly #web: WebClient
  readonly #sent: Notes<Sent[]>
  /** By hold, so that two changes to one hold do not both send its first message. */
  readonly #updates = new Map<string, Promise<void>>()
  #team: string | undefined

  constructor(
    private readonly door: Pick<Door, 'read' | 'mayRepeat' | 'control' | 'notes'>,
    { botToken, appToken, url }: { botToken: string; appToken: string; url: string },
    signal: AbortSignal,
  ) {
    // Deliveries are retried from the store, where they outlast a restart.
    const retries = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true }
    const clientOptions = { ...retries, slackApiUrl: url, timeout: PATIENCE_MS, logger: SILENT }
    const { log } = door.read
    this.#web = new WebClient(botToken, clientOptions)
    this.#sent = door.notes('slack-messages')
    const onClick = (click: Click) =>
      this.#take(click).catch((error) => log(`A click in Slack did not count: ${messageOf(error)}`))
    void listenForClicks({ appToken, clientOptions, onClick, log, signal })
  }

  /** Brings every approver's message into line with the hold as it now is. Rejects if any is left behind. */
  update(hold: string): Promise<void> {
    const updated = (this.#updates.get(hold) ?? Promise.resolve()).then(() => this.#update(hold))
    const settled = updated.catch(ignore).then(() => {
      if (this.#updates.get(hold) === settled) this.#updates.delete(hold)
    })
    this.#updates.set(hold, settled)
    return updated
  }

  async #update(id: string): Promise<void> {
    const { read } = this.door
    const hold = read.holds.get(id)
    const sent = this.#sent.kept.get(id) ?? []
    const unasked = (hold.state === 'pending' ? read.holds.approversOf(hold) : []).filter(
      ({ name }) => !sent.some(({ approver }) => approver === name),
    )
    const results = await Promise.allSettled([
      ...unasked.map(({ name, email }) => email && this.#ask(hold, name, email)),
      ...sent.map((message) => this.#revise(hold, message)),
    ])
    for (const result of results) if (result.status === 'rejected') throw result.reason
    if (!isOpen(hold) && sent.length > 0) await this.#sent.change(() => this.#sent.kept.remove(id))
  }

  async #ask(hold: Hold, approver: string, email: string): Promise<void> {
    const { read } = this.door
    const found = await this.#web.users.lookupByEmail({ email }).catch(unless('users_not_found'))
    const user = found?.user?.id
    if (!user || !(await this.#isOwnerOf(email, found.user)))
      return read.log(
        `Slack has no member with the confirmed address of "${approver}", who is not asked there.`,
      )
    const status = statusFor(read, hold, approver)
    const quiet = { unfurl_links: false, unfurl_media: false, mrkdwn: false }
    const { channel = '', ts = '' } = await this.#web.chat.postMessage({
      ...{ channel: user, ...quiet },
      ...(await messageFor(this.door, hold, status)),
    })
    await this.#keep(hold, { approver, user, channel, ts, status })
  }

  async #revise(hold: Hold, message: Sent): Promise<void> {
    const { read } = this.door
    const { approver, channel, ts } = message
    const isStillApprover = read.ledger.policy.approvers.has(approver)
    const status = isStillApprover ? statusFor(read, hold, approver) : 'You are no longer an approver.'
    if (status === message.status) return
    await this.#web.chat
      .update({ channel, ts, ...(await messageFor(this.door, hold, status)) })
      .catch(unless('message_not_found'))
    await this.#keep(hold, { ...message, status })
  }

  #keep({ id }: Hold, message: Sent): Promise<void> {
    const { kept } = this.#sent
    const isOther = ({ channel, ts }: Sent) => channel !== message.channel || ts !== message.ts
    return this.#sent.change(() => kept.put(id, [...(kept.get(id) ?? []).filter(isOther), message]))
  }

  /** Whether the account is a person of the app's own workspace, who has confirmed this address. */
  async #isOwnerOf(email: string | undefined, user: SlackUser | undefined): Promise<boolean> {
    this.#team ??= (await this.#web.auth.test()).team_id
    const isMember =
      user?.team_id !== undefined && user.team_id === this.#team && !user.deleted && !user.is_bot
    return isMember && user.is_email_confirmed !== false && isSameAddress(user.profile?.email, email)
  }

  async #take({ user, container, actions: [{ action_id: verdict, value: hold }] }: Click): Promise<void> {
    const { read, control } = this.door
    const message = this.#sent.kept
      .get(hold)
      ?.find(({ channel, ts }) => channel === container.channel_id && ts === container.message_ts)
    if (message?.user !== user.id)
      throw new Error('It was not made by an approver on their own open question.')
    const { approver, channel, ts } = message
    try {
      // The address may have changed hands, in Slack or in the policy, since the message was sent.
      const { user: account } = await this.#web.users.info({ user: user.id })
      if (!(await this.#isOwnerOf(read.votes.approver(approver).email, account)))
        throw new InterlockError('refused', `This account no longer has the address of "${approver}".`)
      await control.voteVia({ hold, approver, verdict }, 'slack', {
        team: this.#team,
        user: user.id,
        channel,
        ts,
      })
    } catch (error) {
      const why = error instanceof InterlockError ? error.message : 'Interlock could not check it. Try again.'
      const text = escapedForSlack(printable(`Your click did not count. ${why}`))
      await this.#web.chat.postEphemeral({ channel, user: user.id, text }).catch(ignore)
      throw error
    }
  }
}

/** Takes one of Slack's refusals as an answer. */
const unless = (code: string) => (error: unknown) => {
  if (error instanceof WebAPIPlatformError && error.data.error === code) return undefined
  throw error
}
