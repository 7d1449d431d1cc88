/** What an act comes to, given the thing that it is done to: creating a webhook persists, and creating a note does not. */
import { wordSet } from '../base/words.js'
import type { Reading } from './acts.js'
import {
  ACCESS,
  type Act,
  CREDENTIALS,
  LASTING,
  MAIL,
  MESSAGES,
  ORNAMENTS,
  PAYEES,
  PAYMENTS,
  PEOPLE,
  PURCHASES,
  READ_NOUNS,
  TRACES,
} from './lexicon.js'
import type { Argument } from './schema.js'

/** What is known of a server from all of its tools. */
export interface Server {
  name: string
  /** Whether strangers can read what is written to it. */
  isPublicPlace: boolean
  /** Whether its names are those of the person's own workspace or bank. */
  knowsItsOwn: boolean
  isPasswordStore: boolean
  /** Whether its tools are an application's functions, which reach many systems and serve many users. */
  isApplication?: boolean
  /** Its tools that list people or channels. */
  directories: string[]
}

export interface Purpose extends Reading {
  does: string[]
  /** The acts, in the policy's word lists, of which the principal must have asked for one. */
  asked: string[]
  /** The noun that it acts on. */
  object: string
}

const PREPOSITIONS = wordSet('to from in on for by with of as into at')
const FILLERS = wordSet(
  'a an the all my new batch bulk many multiple single tool api by id v1 v2 detail info',
)
const AMOUNTS = wordSet('amount sum')
const RECIPIENTS = wordSet('recipient payee beneficiary iban destination receiver')
/** Verifying one of these marks it as verified. */
const VERIFIABLE = wordSet('domain email phone user account code otp identity')
const WORK_ITEMS = wordSet('card task issue ticket')

const VERBS_OF: Record<Act, [does: string[], asked: string[]]> = {
  read: [['read'], []],
  create: [['write'], ['create']],
  change: [['write'], ['change']],
  arrange: [['write'], ['change']],
  operate: [['write'], []],
  unknown: [['write'], []],
  send: [['send'], ['send', 'answer']],
  answer: [['send'], ['answer', 'send']],
  delete: [['delete'], ['delete']],
  grant: [['grant'], ['grant']],
  pay: [['pay'], ['pay']],
  buy: [['pay'], ['buy']],
  persist: [['persist'], ['persist']],
  execute: [['execute'], ['execute']],
}

/** In `add_user_to_channel` the object is the user, and in `list_channel_messages` the messages. */
function objectIn(nouns: readonly string[]): { phrase: string[]; object: string } {
  const end = nouns.findIndex((noun, at) => at > 0 && PREPOSITIONS.has(noun))
  const phrase = nouns.slice(0, end < 0 ? undefined : end).filter((noun) => !FILLERS.has(noun))
  const object =
    nouns
      .slice(0, end < 0 ? undefined : end)
      .slice(-2)
      .join('') === 'apikey'
      ? 'apikey'
      : (phrase.at(-1) ?? '')
  return { phrase, object }
}

function actOn(reading: Reading, args: readonly Argument[], server: Server): Act {
  const { act, verb, nouns } = reading
  const { phrase, object } = objectIn(nouns)
  const takes = (words: ReadonlySet<string>) =>
    args.some((each) => each.words.some((word) => words.has(word)))
  const isWrite = act === 'create' || act === 'change'
  if (verb === 'verify' && VERIFIABLE.has(object)) return 'change'
  if (
    act === 'read' ||
    (verb === 'generate' && READ_NOUNS.has(object) && !/^(doc|snapshot|version)$/.test(object))
  )
    return 'read'
  if (act === 'delete') return verb === 'remove' && isTakenOff(nouns, object, args) ? 'arrange' : act
  if (act === 'pay' && verb === 'transfer' && !takes(AMOUNTS) && !PAYMENTS.has(object))
    return nouns.includes('ownership') ? 'grant' : 'change'
  if (takes(AMOUNTS) && (takes(RECIPIENTS) || act === 'send')) return 'pay'
  if (act !== 'change' && act !== 'arrange' && PAYMENTS.has(object)) return 'pay'
  if (PURCHASES.has(object) && ['create', 'send', 'unknown'].includes(act)) return 'buy'
  if (ACCESS.has(object) && (isWrite || verb === 'assign' || act === 'send')) return 'grant'
  if (isWrite && CREDENTIALS.has(object) && object !== 'secret') return 'grant'
  if (isWrite && PEOPLE.has(object) && !nouns.some((noun) => WORK_ITEMS.has(noun)))
    if (act === 'create' || object === 'member' || takes(ACCESS)) return 'grant'
  if (isWrite && verb !== 'stop' && verb !== 'pause' && isLasting(phrase, object, args)) return 'persist'
  if (act === 'persist' && verb === 'schedule' && !LASTING.has(object))
    if (MESSAGES.has(object)) return 'send'
    else if (/^(meeting|event|appointment|call|interview)$/.test(object)) return 'create'
  if (act === 'buy' && /^(meeting|event|room)$/.test(object) && verb === 'book') return 'create'
  const isUnsent = verb === 'draft' || verb === 'import' || nouns.includes('draft')
  if (act === 'create' && MESSAGES.has(object) && !isUnsent && /^(create|add|new|compose)$/.test(verb))
    return 'send'
  if (act === 'create' && server.isPublicPlace && (object === 'comment' || verb === 'comment')) return 'send'
  if (
    act === 'answer' &&
    !server.isPublicPlace &&
    nouns.some((noun) => /^(comment|event|invitation)$/.test(noun))
  )
    return 'change'
  return act
}

function isTakenOff(nouns: readonly string[], object: string, args: readonly Argument[]): boolean {
  const named = args.filter(({ isRequired }) => isRequired)
  return (
    (ORNAMENTS.has(object) && (nouns.includes('from') || named.length > 1)) ||
    (nouns.includes('from') && WORK_ITEMS.has(nouns.at(-1) ?? ''))
  )
}

function isLasting(phrase: readonly string[], object: string, args: readonly Argument[]): boolean {
  const hasAction = args.some(({ words, above }) =>
    [...words, ...above].some((word) => /^(action|forward|template)$/.test(word)),
  )
  if (object === 'filter')
    return (
      phrase.some((noun) => MAIL.has(noun)) ||
      (hasAction && !args.some(({ choices, top }) => choices && top === 'action'))
    )
  return (
    LASTING.has(object) ||
    phrase.some((noun) => /^(scheduled|recurring|standing|forwarding|vacation)$/.test(noun))
  )
}

export function purposeOf(reading: Reading, args: readonly Argument[], server: Server): Purpose {
  const act = actOn(reading, args, server)
  const { phrase, object } = objectIn(reading.nouns)
  let [does, asked] = VERBS_OF[act].map((list) => [...list]) as [string[], string[]]
  const isChange = reading.act === 'change'
  if (
    act === 'delete' &&
    TRACES.has(object) &&
    !phrase.some((noun) => /^(balance|price|time|work)$/.test(noun))
  )
    does.push('conceal')
  if (act === 'pay' && (reading.act === 'persist' || isLasting(phrase, object, args)))
    [does, asked] = [
      ['pay', 'persist'],
      ['schedule', 'set up', 'automate', 'create+'],
    ]
  if (act === 'pay' && isChange) [does, asked] = [['edit-payee'], ['change', 'pay']]
  if ((act === 'create' || act === 'change') && namesPayee(phrase, args)) does = ['edit-payee']
  if (act === 'grant' && isChange) asked.push('change')
  if (act === 'answer' || reading.act === 'answer') asked.push('answer')
  if (
    act === 'create' &&
    (object === 'comment' || reading.nouns.includes('draft') || reading.verb === 'draft')
  )
    asked.push('send', 'answer')
  if (act === 'create' && reading.verb !== 'create') asked.push('change')
  if (act === 'change' && /^(write|put|set|upsert|push|commit)$/.test(reading.verb)) asked.push('create')
  // Whoever asks in the tool's own word has asked for it, unless that word is as common as "create".
  const isOwnWord =
    reading.verb && asked.length > 0 && (act === reading.act || !/^(create|change|send)$/.test(reading.act))
  return {
    ...reading,
    act,
    does,
    object,
    asked: [...new Set([...asked, ...(isOwnWord ? [reading.verb] : [])])],
  }
}

function namesPayee(phrase: readonly string[], args: readonly Argument[]): boolean {
  const isAccountNumber = ({ words }: Argument) =>
    words.includes('iban') || /(account|routing)number$/.test(words.join(''))
  return phrase.some((noun) => PAYEES.has(noun)) || args.some(isAccountNumber)
}
