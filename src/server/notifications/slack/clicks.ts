import { setTimeout as sleep } from 'node:timers/promises'
import { SocketModeClient } from '@slack/socket-mode'
import type { Logger, WebClientOptions } from '@slack/web-api'
import { z } from 'zod'
import { messageOf } from '../../../base/errors.js'

const FIRST_PAUSE_MS = 250
const LONGEST_PAUSE_MS = 60_000

const clickFormat = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string() }),
  container: z.object({ channel_id: z.string(), message_ts: z.string() }),
  actions: z.tuple([z.object({ action_id: z.enum(['approve', 'reject']), value: z.string().max(200) })]),
})

export type Click = z.output<typeof clickFormat>

interface Listening {
  appToken: string
  clientOptions: WebClientOptions & { logger: Logger }
  onClick(click: Click): void
  log(line: string): void
  signal: AbortSignal
}

/**
 * Hears clicks over a connection that Interlock opens, so it needs no public address. The library's own reconnecting
 * throws outside any handler when Slack is out of reach, which would end the server. Never rejects.
 */
export async function listenForClicks({
  appToken,
  clientOptions,
  onClick,
  log,
  signal,
}: Listening): Promise<void> {
  const { logger } = clientOptions
  for (let pauseMs = FIRST_PAUSE_MS; !signal.aborted; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const socket = new SocketModeClient({ appToken, logger, clientOptions, autoReconnectEnabled: false })
    const ended = new Promise((resolve) => socket.once('disconnected', resolve))
    const end = () => void socket.disconnect()
    signal.addEventListener('abort', end)
    socket.on('interactive', ({ ack, body }) => {
      ack().catch(() => {})
      const { data: click } = clickFormat.safeParse(body)
      if (click) onClick(click)
    })
    try {
      await socket.start()
      pauseMs = FIRST_PAUSE_MS
      await ended
    } catch (error) {
      if (!signal.aborted)
        log(`Clicks in Slack cannot be heard: ${messageOf(error ?? 'the connection closed')}`)
    }
    signal.removeEventListener('abort', end)
    await sleep(pauseMs, undefined, { signal }).catch(() => {})
  }
}
