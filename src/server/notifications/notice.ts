import { questionOf } from '../../analysis/question/wording.js'
import { type Hold, rulesOf } from '../../authority/hold.js'
import { printable } from '../../base/printable.js'
import type { Read } from '../../monitor/door.js'

/** What a webhook is told of a hold: names from the policy, a time, and a link that grants nothing. */
export function noticeOf(hold: Hold, read: Read) {
  const { holds, linkToHold } = read
  const { id, tenant, agent, tool } = hold
  return {
    type: hold.escalated ? 'hold.escalated' : 'hold.created',
    timestamp: new Date((hold.escalated && hold.escalatesAt) || hold.createdAt).toISOString(),
    data: {
      ...{ hold: id, tenant, agent, tool, rules: rulesOf(hold) },
      question: questionOf(read, hold),
      approvers: holds.approversOf(hold).map(({ name }) => name),
      expiresAt: new Date(hold.expiresAt).toISOString(),
      link: linkToHold?.(id) ?? '',
    },
  } as const
}

export type Notice = ReturnType<typeof noticeOf>

export function sentenceOf({ type, data: { agent, tool, rules } }: Notice): string {
  const state =
    type === 'hold.escalated' ? 'still waits for a decision, and is escalated' : 'waits for a decision'
  return printable(`A call by ${agent} to ${tool} ${state} (${rules.join(', ')}).`)
}

export const escapedForSlack = (text: string) =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
