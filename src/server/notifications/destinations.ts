import { createHmac } from 'node:crypto'
import { InterlockError } from '../../base/errors.js'
import { printable } from '../../base/printable.js'
import type { Deployment } from '../../deployment/deployment.js'
import { sha256 } from '../../receipts/chain.js'
import { isSafeForSecrets } from '../../upstreams/oauth/client.js'
import { checkInstalled } from '../peer-packages.js'
import { escapedForSlack, type Notice, sentenceOf } from './notice.js'

const LEAST_SECRET_BYTES = 24

export interface Destination {
  /** Its address is often a secret, so the store and the log know it by these. */
  id: string
  setting: string
  url: string
  /** `messageId` is the same on every try. */
  message(notice: Notice, messageId: string, time: number): { body: string; headers?: Record<string, string> }
}

export function destinationsOf(deployment: Deployment): Destination[] {
  const { webhooks, slack } = deployment.settings.notifications
  const addressed = (written: string, path: PropertyKey[]) => {
    const url = deployment.expand(written, path)
    const setting = path.join('.')
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      throw new InterlockError('invalid', `${setting} is not an http or https address.`)
    return { id: sha256(`${String(path[1])} ${url}`).slice(0, 16), setting, url }
  }
  return [
    ...webhooks.map(({ url, secret }, index) => {
      const at = ['notifications', 'webhooks', index]
      const key = keyIn(deployment.expand(secret, [...at, 'secret']), `${at.join('.')}.secret`)
      return { ...addressed(url, [...at, 'url']), message: signedWith(key) }
    }),
    ...slack.map((url, index) => ({
      ...addressed(url, ['notifications', 'slack', index]),
      message: forSlack,
    })),
  ]
}

export function slackAppOf(deployment: Deployment) {
  const written = deployment.settings.notifications.slackApp
  if (!written) return undefined
  checkInstalled('notifications.slackApp', '@slack')
  const expand = (key: keyof typeof written, isRight: (text: string) => boolean, wanted: string) => {
    const text = deployment.expand(written[key], ['notifications', 'slackApp', key])
    if (isRight(text)) return text
    throw new InterlockError('invalid', `notifications.slackApp.${key} must be ${wanted}.`)
  }
  return {
    botToken: expand(
      'botToken',
      (text) => /^(?:xoxe\.)?xoxb-/.test(text),
      'a bot token, which starts with "xoxb-"',
    ),
    appToken: expand(
      'appToken',
      (text) => text.startsWith('xapp-'),
      'an app-level token, which starts with "xapp-"',
    ),
    url: expand('url', isSafeForSecrets, 'an https address'),
  }
}

function keyIn(secret: string, setting: string): Buffer {
  const key = Buffer.from(/^whsec_([A-Za-z0-9+/]+={0,2})$/.exec(secret)?.[1] ?? '', 'base64')
  if (key.length >= LEAST_SECRET_BYTES) return key
  throw new InterlockError(
    'invalid',
    `${setting} must be "whsec_" and at least ${LEAST_SECRET_BYTES} bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)`,
  )
}

function signedWith(key: Buffer): Destination['message'] {
  return (notice, messageId, time) => {
    const body = JSON.stringify(notice)
    const seconds = String(Math.floor(time / 1000))
    const signature = createHmac('sha256', key).update(`${messageId}.${seconds}.${body}`).digest('base64')
    const headers = { 'webhook-id': messageId, 'webhook-timestamp': seconds }
    return { body, headers: { ...headers, 'webhook-signature': `v1,${signature}` } }
  }
}

function forSlack(notice: Notice): { body: string } {
  const text = escapedForSlack(`${printable(notice.data.question)} ${sentenceOf(notice)}`)
  const blocks = [
    { type: 'section', text: { type: 'plain_text', text, emoji: false } },
    {
      type: 'section',
      text: { type: 'mrkdwn', text: `<${escapedForSlack(notice.data.link)}|Review it in Interlock>` },
    },
  ]
  return { body: JSON.stringify({ text, mrkdwn: false, blocks, unfurl_links: false }) }
}
