import { z } from 'zod'
import { listOf, text } from '../../policy/format/common.js'

const webhook = z.strictObject({
  url: text.describe('Receives each notice as a JSON POST.'),
  secret: text.describe('Signs it, as Standard Webhooks does: "whsec_" and at least 24 bytes in base64.'),
})

export const approvalSettings = {
  notifications: z
    .strictObject({
      webhooks: listOf(webhook).default([]).describe('Services to tell.'),
      slack: listOf(text).default([]).describe('Addresses of Slack incoming webhooks.'),
      slackApp: z
        .strictObject({
          botToken: text.describe('The token that it sends messages with: "xoxb-…".'),
          appToken: text.describe('The token that it hears clicks with, in Socket Mode: "xapp-…".'),
          url: text.default('https://slack.com/api/').describe("The address of Slack's API."),
        })
        .optional()
        .describe('A Slack app through which approvers decide holds in direct messages.'),
      desktop: z
        .enum(['rolling', 'always', 'never'])
        .default('rolling')
        .describe("When to notify this machine's desktop. `rolling` is for desktop clients' requests only."),
    })
    .prefault({})
    .describe('Who is told when a call is held or a hold is escalated.'),
}
