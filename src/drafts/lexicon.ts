/** The words by which tools are named. Nouns are in the singular. */
import { wordSet } from '../base/words.js'

/** What a tool's verb says that it does. An `arrange` can be put back, and an `operate` works a user interface. */
export type Act =
  | 'read'
  | 'create'
  | 'change'
  | 'arrange'
  | 'operate'
  | 'send'
  | 'answer'
  | 'delete'
  | 'grant'
  | 'pay'
  | 'buy'
  | 'persist'
  | 'execute'
  | 'unknown'

const VERBS_BY_ACT: Record<Exclude<Act, 'unknown'>, string> = {
  read: `get list ls read search find describe show view fetch retrieve lookup look query browse inspect count check
    download export explain analyze analyse summarize summarise compare diff calculate compute estimate validate verify
    preview peek scan grep scrape crawl extract geocode translate lint diagnose discover explore ping
    return display obtain provide navigate whoami exists aggregate monitor research recall wait`,
  create: `create add new make insert append save store upload import copy clone duplicate fork draft compose generate
    attach record log register remember convert comment react render`,
  change: `update edit modify set change patch put write replace upsert rewrite overwrite merge rebase push commit sync
    refresh configure adjust reschedule restore revert rollback undo redo approve reject deny accept decline confirm
    close reopen complete finish resolve unresolve transition enable disable activate deactivate start stop pause resume
    restart scale lock unlock split alter fix repair format apply increment toggle upgrade login logout connect
    disconnect reconnect authenticate rotate leave join manage checkout stash pull init initialize`,
  arrange: `move rename label tag untag mark flag unflag star unstar pin unpin archive unarchive assign unassign link unlink
    reorder sort reprioritize snooze dismiss mute unmute hide unhide like unlike follow unfollow watch unwatch resize style
    switch unsubscribe`,
  operate: 'click type fill press hover drag scroll tap swipe select',
  send: 'send post publish forward notify submit broadcast tweet email mail message dm announce',
  answer: 'reply respond answer',
  delete: `delete del rm remove drop destroy purge truncate erase wipe clear trash discard cancel terminate kill uninstall
    revoke reset flush prune clean cleanup empty void ban kick drain evict`,
  grant: 'grant share invite reinvite authorize authorise',
  pay: 'pay transfer refund charge withdraw deposit donate remit',
  buy: 'buy purchase order book reserve sell trade swap rent',
  persist: 'schedule install subscribe deploy',
  execute: 'run rerun exec execute eval evaluate invoke call trigger launch spawn dispatch build test',
}

export const VERBS: ReadonlyMap<string, Act> = new Map(
  Object.entries(VERBS_BY_ACT).flatMap(([act, verbs]) =>
    [...wordSet(verbs)].map((verb) => [verb, act as Act]),
  ),
)

/** Verbs that names use as nouns about as often: `comment_delete`, `order_get`. */
export const ALSO_NOUNS =
  wordSet(`list search query view check scan diff count export download preview monitor research
  comment draft record log copy fork store upload import new commit merge push patch lock format split sync transition
  change pull stash checkout label tag flag star pin archive link style like watch switch type post email mail message dm
  tweet broadcast reply answer trash share invite grant transfer refund charge deposit purchase order book trade swap
  schedule deploy run call trigger build test set login scale`)
/** Verbs that leave it to an argument, or to the description, to say what is done. */
export const VAGUE = wordSet('manage handle perform do use process')
/** After these, even a word such as "update" or "delete" is a noun. */
export const PLAINLY_READS = wordSet('get describe retrieve fetch show preview explain validate estimate')
export const JOINERS = wordSet('and or then')
/** A name with no verb that ends in one of these is a read. */
export const READ_NOUNS =
  wordSet(`info information detail status stat statistic history summary overview metric health
  version log schema metadata usage report doc documentation help balance forecast weather direction snapshot tree`)

export const ACCESS = wordSet(
  'permission access collaborator role acl invitation invite sharing membership privilege',
)
export const PEOPLE = wordSet('user member participant attendee guest invitee admin owner')
export const CREDENTIALS = wordSet('password credential secret token totp passphrase apikey')
export const LASTING =
  wordSet(`webhook hook trigger cron cronjob schedule scheduled recurring standing automation workflow
  subscription forwarding autoreply vacation function rule`)
export const PAYMENTS = wordSet('payment transfer refund payout charge money fund withdrawal')
export const PURCHASES = wordSet('order booking reservation purchase')
export const PAYEES = wordSet('payee beneficiary iban')
export const MESSAGES = wordSet('message email mail sms mms tweet post reply notification dm toot')
export const MAIL = wordSet('email mail gmail mailbox inbox')
export const TRACES = wordSet('log history audit trail')
/** Taking one of these off something destroys nothing. */
export const ORNAMENTS = wordSet('label tag reaction star assignee watcher flag')
export const DIRECTORIES = wordSet(
  'contact user member people person employee colleague channel group team directory',
)
/** What a business keeps of its trade, or looks up. No message that an agent sends is found there. */
export const RECORDS =
  wordSet(`order invoice payment transaction balance customer account subscription plan product item price
  stock inventory shipment delivery booking reservation flight hotel rate weather forecast time date`)
/** A tool that gets one of these answers with text that anyone may have written, however structured it looks. */
export const DOCUMENTS =
  wordSet(`content file text document doc attachment blob object value log html markdown note page
  webpage body source code data transcript clipboard key`)
export const PUBLIC_DATA = wordSet('web webpage internet weather forecast geocode map wikipedia timezone')
/** A server with one of these words lets strangers read what is written to it. */
export const PUBLIC_PLACES =
  wordSet(`tweet twitter toot mastodon bluesky reddit subreddit forum discourse discord guild
  telegram whatsapp sms wordpress blog youtube linkedin instagram facebook zendesk intercom freshdesk ticket github gitlab
  gitea bitbucket gist`)
