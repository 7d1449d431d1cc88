import { type Hold, leaveText, rulesOf } from '../../authority/hold.js'
import type { Rule } from '../../policy/policy.js'
import type { Flag } from '../approvals/flags.js'

const TELL_USER = 'Tell the user, and go on with any work that does not need it.'

/** What an agent can do after each kind of denial that is not a rule's. */
const WAYS_FORWARD: Record<string, string> = {
  arguments: 'Correct the arguments and call again.',
  budget: 'Stop here, and tell the user what is left to do.',
  contract: 'Check the arguments. If they are right, tell the user.',
  deadline: 'You can try again shortly.',
  evidence: 'You can try again shortly.',
  plan: 'Go on with the next step of the plan.',
  scope: `Use only the tools that are listed. ${TELL_USER}`,
  stop: 'Stop here, and tell the user.',
  token: 'Get a new token from whatever started you, and call again.',
  unavailable: 'You can try again shortly. If it goes on, tell the user.',
  'unknown-outcome': 'Do not try it another way. Ask the user to check, and to run "interlock reconcile".',
  withheld: TELL_USER,
}

export function denialText(rule: string, reason: string, flagged: readonly Flag[] = []): string {
  const wayForward = Object.hasOwn(WAYS_FORWARD, rule) ? WAYS_FORWARD[rule] : undefined
  return [
    `Interlock denied this call, and it was not run (${rule}). ${reason}`,
    ...flagged.map(
      ({ tool, call }) => `The earlier call to ${tool} (receipt ${call}) is flagged for a person to undo.`,
    ),
    wayForward ?? `Do not try to reach the same outcome another way. ${TELL_USER}`,
  ].join('\n')
}

const byResumeTool = (hold: string) => `call interlock__resume with {"hold": "${hold}"}, or `

/** A hold's text for any route but MCP, which alone has that tool. */
export const withoutResumeTool = ({ text, hold }: { text: string; hold: string }) =>
  text.replace(byResumeTool(hold), '')

export function holdText(
  hold: Hold,
  rules: readonly Rule[],
  doubts: readonly string[],
  link: string | undefined,
): string {
  const says = (name: string) => rules.find((rule) => rule.name === name)?.says
  return [
    'Interlock is holding this call for a person to decide, and it was not run.',
    ...rulesOf(hold).map((name) => `Rule ${name}: ${says(name)}`),
    ...doubts,
    ...(hold.leave ? [leaveText(hold.leave)] : []),
    `Ask the user to review hold ${hold.id}${link ? ` at ${link}, or` : ''} with "interlock holds". You cannot approve it yourself.`,
    `Once it is approved, ${byResumeTool(hold.id)}repeat this call unchanged.`,
    `It expires at ${new Date(hold.expiresAt).toISOString()}. You can do other work meanwhile.`,
  ].join('\n')
}

/** The question for the person at a client's own prompt. */
export function promptText(hold: Hold, rules: readonly Rule[]): string {
  const reasons = rulesOf(hold).map((name) => rules.find((rule) => rule.name === name)?.says)
  return `Interlock holds this call (${rulesOf(hold).join(', ')}; ${hold.id}). ${[...reasons, leaveText(hold.leave)].join(' ').trim()}`
}

export function closedHoldReason({ id, state, votes }: Hold): string {
  const { approver, reason } = votes.at(-1) ?? {}
  if (state === 'rejected')
    return `${approver} rejected hold ${id}.${reason ? ` Their reason: ${reason}` : ''}`
  if (state === 'used') return `Hold ${id} covered one call, which has been made.`
  return state === 'expired' ? `Hold ${id} expired.` : `Hold ${id} was cancelled by a stop.`
}
