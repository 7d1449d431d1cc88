/** Tells what part each argument plays in a call: a target, free text, a value that steers, or none. */
import { wordSet } from '../base/words.js'
import type { TargetKind } from '../contracts/contract.js'
import { CREDENTIALS, MAIL, ORNAMENTS } from './lexicon.js'
import type { Purpose } from './purpose.js'
import type { Argument } from './schema.js'

/** An argument with no role stays unmentioned: it steers, and makes a send public. */
export type Role = TargetKind | 'content' | 'inert' | 'steers' | undefined

const PROSE =
  wordSet(`body text content message subject title description note summary comment html markdown memo reason
  caption topic label narration reference instruction prompt block`)
const SETTINGS =
  wordSet(`limit offset cursor size count timeout format encoding timezone zone tz locale language lang color
  colour currency priority importance mimetype verbose depth emoji icon`)
const TIMES = wordSet('date time datetime day at start end due deadline duration timestamp when since until')
const IDENTIFIERS = wordSet('id gid uid uuid guid sid key number slug sha identifier ts')
const MAILBOXES = wordSet('email cc bcc attendee participant invitee guest forward')
const RECIPIENTS = wordSet('to recipient receiver')
const PLACES = wordSet('channel chat room conversation group space peer jid')
const PERSONS = wordSet('user username member person collaborator grantee principal login')
const PAYEES = wordSet('to recipient receiver payee beneficiary iban destination wallet creditor')
const SENDERS = wordSet('from sender source reply organizer')
const LINKS = wordSet('url uri href link endpoint webhook website')
const PATHS = wordSet('path filepath dir directory cwd')
const QUALIFIERS = wordSet('id name address number list')

export const isIdentifier = ({ words }: Argument) => IDENTIFIERS.has(words.at(-1) ?? '')

/** `channel` in `channel_id`, and `attendee` in `attendees[].address`. */
function headOf({ words, above }: Argument): string {
  return [...above, ...words].findLast((word) => !QUALIFIERS.has(word)) ?? ''
}

function isLocalPath({ words, description, type }: Argument, { verb, nouns }: Purpose): boolean {
  const last = words.at(-1) ?? ''
  if (type !== 'text') return false
  if (/\b(local|absolute|on disk|file ?system)\b/.test(description) || words.includes('local'))
    if (PATHS.has(last) || /^(file|filename|attachment|folder|output|destination)$/.test(last)) return true
  if (
    /\b(api|endpoint|url|json ?path|remote|repository|repo|vault|bucket|mailbox|collection|field)\b/.test(
      description,
    )
  )
    return false
  if (PATHS.has(last)) return !nouns.includes('mailbox')
  const isFile = /^(file|filename|attachment|output|destination)$/.test(last) || words.join('') === 'filename'
  return (
    isFile &&
    (/\b(paths?|saved?)\b/.test(description) || (/^(save|screenshot)$/.test(verb) && last !== 'attachment'))
  )
}

/** Whether the call makes or overwrites the file, though the tool may be named as a read. */
export function isOutputPath(argument: Argument, purpose: Purpose): boolean {
  const { words, description } = argument
  return (
    isLocalPath(argument, purpose) &&
    (/^(download|export)$/.test(purpose.verb) ||
      words.some((word) => /^(save|output|out|destination|dest)$/.test(word)) ||
      /\b(save[ds]?|writ(e|ten)|output)\b/.test(description))
  )
}

function kindOf(argument: Argument, purpose: Purpose, siblings: readonly Argument[]): TargetKind | undefined {
  const { words, above, format, description, type } = argument
  const { act, nouns } = purpose
  const [head, last] = [headOf(argument), words.at(-1) ?? '']
  if (type === 'object' || (type === 'number' && act !== 'send')) return undefined
  if (type === 'text' && (format === 'uri' || format === 'url' || LINKS.has(last))) return 'url'
  if (isLocalPath(argument, purpose)) return 'path'
  if (act === 'read' || act === 'execute' || (last === 'name' && above.length > 0)) return undefined
  if ([...above, ...words].some((word) => SENDERS.has(word)) || above.includes('criteria')) return undefined
  const mentionsMail = /e-?mail/.test(description)
  if (act === 'pay' || purpose.does.includes('edit-payee')) {
    if (head === 'email') return 'email'
    if (
      PAYEES.has(head) ||
      (head === 'account' && words.some((word) => PAYEES.has(word) || word === 'number'))
    )
      return last === 'id' || last === 'name' ? 'name' : 'account'
  }
  if (act === 'delete' || act === 'arrange') return undefined
  if (format === 'email' || (MAILBOXES.has(head) && last !== 'id' && last !== 'name')) return 'email'
  const isAddressed = ['send', 'answer', 'grant'].includes(act)
  if (RECIPIENTS.has(head) || (isAddressed && (PERSONS.has(head) || head === 'phone'))) {
    const isMail =
      nouns.some((noun) => MAIL.has(noun)) || siblings.some((each) => /^(cc|subject)$/.test(each.top))
    if (last !== 'id' && (mentionsMail || (isMail && RECIPIENTS.has(head)))) return 'email'
    if (isAddressed) return head === 'phone' || /phone/.test(description) ? 'account' : 'name'
  }
  return (act === 'send' || act === 'answer') && PLACES.has(head) ? 'name' : undefined
}

export function roleOf(argument: Argument, purpose: Purpose, siblings: readonly Argument[]): Role {
  const { words, type, choices, format } = argument
  const { act } = purpose
  const last = words.at(-1) ?? ''
  if (type === 'boolean' || choices) return 'inert'
  const kind = kindOf(argument, purpose, siblings)
  if (kind) return kind
  const isSetting =
    SETTINGS.has(last) || /^(max|per|page$)/.test(words[0] ?? '') || words.join('').endsWith('contenttype')
  const isTime = TIMES.has(last) || /^(date|date-time|time)$/.test(String(format))
  // Text in a setting could carry data, so it is content, and only a number is harmless.
  const harmless = type === 'number' ? 'inert' : 'content'
  if (act === 'read') return type === 'number' ? 'inert' : 'content'
  if (isSetting || (isTime && act !== 'delete')) return harmless
  if (words.some((word) => CREDENTIALS.has(word))) return 'steers'
  if (act === 'execute' || act === 'operate' || act === 'unknown') return undefined
  if (act === 'send' || act === 'answer') {
    // A thread files a message, and adds nobody to those whom it names.
    if (/^(thread|inreplyto)/.test(words.join(''))) return 'inert'
    if (PROSE.has(last) || PROSE.has(words[0] ?? '')) return isIdentifier(argument) ? 'steers' : 'content'
    const isKnown =
      isIdentifier(argument) ||
      type === 'number' ||
      /^(from|account|mailbox|attachment|owner|repo)$/.test(argument.top)
    return isKnown || argument.top.toLowerCase().startsWith('reply') ? 'steers' : undefined
  }
  if (purpose.does[0] === 'write' && words.some((word) => ORNAMENTS.has(word))) return 'content'
  if (isIdentifier(argument) || words.includes('phone')) return 'steers'
  if (PROSE.has(last) && (act !== 'delete' || /^(reason|message|comment)$/.test(last))) return 'content'
  // Where an identifier says which record changes, the rest is what is written to it.
  const isAimed = act === 'change' && siblings.some((each) => each.isRequired && isIdentifier(each))
  return purpose.does[0] === 'write' && (act === 'create' || act === 'arrange' || isAimed)
    ? harmless
    : 'steers'
}
