import { listed } from '../../base/wording.js'
import { linksIn } from '../../contracts/links.js'
import { Places } from '../../contracts/places.js'
import type { CallRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import { shareOf } from '../question/wording.js'
import { type Countable, type Uses, usesOf } from './uses.js'

const PAGE_SIZE = 100

/** The operation that ends it. */
type Ending =
  | { operation: 'endorsements/place'; input: { place: string; principal: string; for: '0s' } }
  | { operation: 'endorsements/content'; input: { resource: string; end: true } }
  | { operation: 'holds/unshare'; input: { hold: string } }
  | { operation: 'holds/delegate'; input: { from: string; to: string; for: '0s' } }

/** Something that a person allowed for more than one call, and that still stands. */
export interface Leave {
  id: string
  kind: 'endorsement' | 'answer' | 'secret' | 'content' | 'share' | 'loan'
  what: string
  /** Who gave it, and for whom. */
  by: string
  for: string
  /** When it ends by itself: at a time, on an event, or at whichever comes first. */
  expiresAt?: number
  until?: string
  hold?: string
  request?: string
  uses: Uses
  end: Ending
}

type Granted = Omit<Leave, 'uses'> & Countable

const personIn = (by: string) => by.replace(/^approver:/, '')

/** A secret is tied to a host by endorsing a name of this form. */
const TIE = /^name:\S+ from .+ for .+$/

const inWords = (place: string) => place.replace(/^read:(?:https:\/\/)?/, 'reading ').replace(/^name:/, '')

type Endorsed = ReturnType<Read['endorsements']['list']>

function places({ holds, rolling }: Read, endorsed: Endorsed): Granted[] {
  return endorsed.places
    .filter(({ request, hold }) => !(request && hold && rolling.hasEnded(holds.get(hold))))
    .map(({ place, principal, by, expiresAt, receipt, hold, request }) => {
      const covered = new Places([place])
      const isAimedThere = ({ targets, steering, effect }: CallRecord) =>
        [...targets, ...steering.flatMap(({ value, origin }) => (origin ? linksIn(value) : []))].some(
          (target) => covered.covers(target) || (!effect && covered.coversReading(target)),
        )
      return {
        ...{ id: `endorsement ${receipt}`, afterSeq: receipt, what: inWords(place.text), by: personIn(by) },
        kind: TIE.test(place.text) ? 'secret' : request ? 'answer' : 'endorsement',
        ...{ for: principal, expiresAt, until: request && 'the conversation ends', hold, request },
        end: { operation: 'endorsements/place', input: { place: place.text, principal, for: '0s' } },
        isUse: ({ call }) =>
          call?.principal === principal && (request ?? call.request) === call.request && isAimedThere(call),
      }
    })
}

function contents(endorsed: Endorsed): Granted[] {
  return endorsed.contents
    .filter(({ stands }) => stands)
    .map(({ key, file, by, receipt }) => ({
      ...{ id: `content ${receipt}`, kind: 'content', afterSeq: receipt },
      ...{ what: file?.path ?? key, by: personIn(by), for: 'everyone', until: 'it changes' },
      end: { operation: 'endorsements/content', input: { resource: key, end: true } },
      isUse: ({ call }) => call?.cleared && call.reads.includes(key),
    }))
}

function shares(read: Read, tenant: string): Granted[] {
  return read.shares
    .list()
    .filter((hold) => hold.tenant === tenant)
    .map((hold) => ({
      ...{ id: hold.id, kind: 'share', afterSeq: hold.votes.at(-1)?.receipt ?? hold.receipt },
      ...{ what: shareOf(hold, read) ?? hold.id, by: listed(hold.votes.map(({ approver }) => approver)) },
      ...{ for: hold.principal, expiresAt: hold.sharedUntil, until: 'the request ends', hold: hold.id },
      end: { operation: 'holds/unshare', input: { hold: hold.id } },
      isUse: ({ receipt }) => receipt.kind === 'decision' && receipt.share === hold.id,
    }))
}

function loans({ ledger, votes }: Read, tenant: string): Granted[] {
  return [...ledger.policy.approvers.values()]
    .flatMap((each) => (each.tenant === tenant ? votes.loansTo(each.name) : []))
    .map(({ approver, to, expiresAt, receipt: afterSeq = 0 }) => ({
      ...{ id: JSON.stringify([approver, to, expiresAt]), kind: 'loan', afterSeq },
      ...{ what: `${approver}'s authority to approve`, by: approver, for: to, expiresAt },
      end: { operation: 'holds/delegate', input: { from: approver, to, for: '0s' } },
      isUse: ({ receipt }) =>
        receipt.kind === 'vote' && receipt.approver === to && receipt.onBehalfOf === approver,
    }))
}

/** One page of a tenant's standing leave, newest first. */
export async function standingLeave(read: Read, tenant: string, skip: number) {
  const endorsed = read.endorsements.list(tenant)
  const all = [
    ...places(read, endorsed),
    ...contents(endorsed),
    ...shares(read, tenant),
    ...loans(read, tenant),
  ].sort((first, second) => second.afterSeq - first.afterSeq)
  const page = all.slice(skip, skip + PAGE_SIZE)
  const [ofVotes, ofCalls] = [
    page.filter(({ kind }) => kind === 'loan'),
    page.filter(({ kind }) => kind !== 'loan'),
  ]
  const uses = [
    ...(await usesOf(read, { tenant, kind: 'vote' }, ofVotes)),
    ...(await usesOf(read, { tenant, verdict: 'permit' }, ofCalls)),
  ]
  const counted = [...ofVotes, ...ofCalls]
  const leave = page.map((each): Leave => {
    const { afterSeq: _, isUse: __, ...shown } = each
    return { ...shown, uses: uses[counted.indexOf(each)] as Uses }
  })
  return { leave, later: Math.max(0, all.length - skip - leave.length) }
}
