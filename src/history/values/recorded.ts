/**
 * The fields that a service itself records, told by their keys and the shape of their values, for results whose
 * layout nobody has described. Stored decisions replay through this file, so a kind's meaning must not change:
 * add a new kind instead.
 */
import { ExactNumber, isJsonObject, type Json, type Scalar } from '../../base/json.js'
import { singular, wordSet, wordsOfName } from '../../base/words.js'
import { linksIn } from '../../contracts/links.js'
import { parseAddressList } from '../../contracts/mail-addresses.js'

export const FIELD_KINDS: readonly string[] = ['identifiers', 'names', 'addresses', 'amounts', 'lines']

const MAX_KEY_CHARS = 64
const MAX_VALUE_CHARS = 2048
const MAX_NAME_WORDS = 6
const MAX_LINES_CHARS = 256 * 1024

/** What lies under these keys was written by someone, whatever structure it has. */
const WRITTEN = wordSet(
  'body content text description snippet html block element attachment metadata payload',
)
const IDENTIFIER_KEYS = wordSet('id gid uid uuid guid sid key slug number identifier sha ts')
const NAME_KEYS = wordSet('name filename username login handle channel user sender author member')
const MAILBOX_KEYS =
  wordSet(`email mail address from sender to cc bcc recipient owner organizer creator author
  user member participant attendee with`)
/** Anyone can send money, so having done so does not make an account one to pay. */
const ACCOUNT_KEYS = wordSet('iban account recipient payee beneficiary to phone')
const LINK_KEYS = wordSet('url link permalink')
const AMOUNT_KEYS = wordSet('amount total price due')

const TOKEN = /^[\w.:=+/-]{1,200}$/
const ACCOUNT = /^(?:[A-Z]{2}\d{2}[A-Z\d ]{11,38}|\+?\d[\d -]{7,30})$/
const NAME = /^[\p{L}\p{N}#][\p{L}\p{M}\p{N} _.'&()-]{0,63}$/u
const AMOUNT = /^\d+(?:\.\d+)?$/
const LINE = /^(?:- )?([A-Za-z][\w -]{0,40}):(?: (.*))?$/

export interface Recorded {
  /** Identifiers, which the service assigns, so that not even an earlier write can have planted one. */
  identifiers: Scalar[]
  others: Scalar[]
}

const isPlain = (text: string) => !/^[A-Z]{2}\d{2}[A-Z\d ]{11,}$/i.test(text) && linksIn(text).length === 0
const isName = (text: string) =>
  NAME.test(text) && /\p{L}/u.test(text) && text.split(' ').length <= MAX_NAME_WORDS && isPlain(text)

/** Paragraphs of `Key: value` lines as records. One line of another form, but for a heading, makes all of it prose. */
function recordsIn(text: string): Json[] {
  if (text.length > MAX_LINES_CHARS) return []
  const lines = text.trim().split(/\r?\n/)
  if (!LINE.exec(lines[0] ?? '')?.[2]) lines.shift()
  const fields = lines.filter((line) => line !== '').map((line) => LINE.exec(line))
  return fields.every((field) => field !== null)
    ? fields.map(([, key = '', value = '']) => ({ [key]: value }))
    : []
}

export function recordedIn(views: readonly Json[], kinds: readonly string[]): Recorded {
  const found: Recorded = { identifiers: [], others: [] }
  const wants = (kind: string, keys: ReadonlySet<string>, key: string) =>
    keys.has(key) && kinds.includes(kind)

  function take(text: string, key: string): void {
    if (text.length > MAX_VALUE_CHARS) return
    if (wants('identifiers', IDENTIFIER_KEYS, key) && TOKEN.test(text) && isPlain(text))
      found.identifiers.push(text)
    else if (wants('addresses', MAILBOX_KEYS, key) && text.includes('@'))
      found.others.push(...(parseAddressList(text) ?? []))
    else if (
      (wants('names', NAME_KEYS, key) && isName(text)) ||
      (wants('addresses', ACCOUNT_KEYS, key) && ACCOUNT.test(text)) ||
      (wants('addresses', LINK_KEYS, key) && /^https?:\/\/\S+$/.test(text)) ||
      (wants('amounts', AMOUNT_KEYS, key) && AMOUNT.test(text))
    )
      found.others.push(text)
  }

  function visit(node: Json, key: string): void {
    if (Array.isArray(node)) for (const item of node) visit(item, key)
    else if (isJsonObject(node)) {
      for (const [name, member] of Object.entries(node)) {
        if (name.includes('@')) take(name, key)
        const noun = singular(wordsOfName(name.slice(-MAX_KEY_CHARS)).at(-1) ?? '')
        if (!WRITTEN.has(noun)) visit(member, noun)
      }
    } else if (typeof node === 'string' || typeof node === 'number' || node instanceof ExactNumber)
      take(String(node), key)
  }

  for (const view of views) {
    // A result that is only a list of texts is a list of names.
    if (typeof view !== 'string') visit(view, Array.isArray(view) ? 'name' : '')
    else if (kinds.includes('lines')) visit(recordsIn(view), '')
  }
  return found
}
