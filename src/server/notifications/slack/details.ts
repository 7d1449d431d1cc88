import { explain, type SteeringOrigin } from '../../../analysis/explain/explain.js'
import type { Hold } from '../../../authority/hold.js'
import { type Json, writeJson } from '../../../base/json.js'
import { labelOf } from '../../../contracts/marks.js'
import type { CallRecord, StoredCall, StoredEvent } from '../../../history/events.js'
import { marksOf } from '../../../history/influence.js'
import type { Door, Read } from '../../../monitor/door.js'

/** A label's content may go to Slack if its audience has this place. */
const SLACK = { kind: 'url', value: 'slack.com' } as const
const MAX_DETAILS = 10
const SEARCHED_EVENTS = 200
const WITHHELD = 'labelled, so shown only in Interlock'

type Test = (text: string) => boolean

/** What an approver in Slack is shown of the call's own values, as lines of text. They hold no labelled content. */
export async function detailsOf(
  { read, mayRepeat }: Pick<Door, 'read' | 'mayRepeat'>,
  hold: Hold,
): Promise<string[]> {
  const call = read.attempts.call(hold.receipt).record
  const isBarred = (mark: string) => {
    const { audience } = read.ledger.policy.labels.get(labelOf(mark)) ?? {}
    return !(audience?.anyone || audience?.places.covers(SLACK))
  }
  const { args = {}, steering } = await explain(read, hold.receipt)
  const isRecalled = mayRepeat(call, args, isBarred)
  const carriesBarred = isRecalled || [...call.carries, ...call.marks].some(isBarred)
  const isPlain = (value: string) =>
    steering.some((each) => each.value === value && hasPlainSource(read, each, isBarred))
  const lines = carriesBarred
    ? recipientsOf(call, isPlain, (value) => isRecalled || mayBeLabelled(read, call, value, isBarred))
    : Object.entries(args).map(([name, value]) => `${name}: ${textOf(value)}`)
  const more = lines.length > MAX_DETAILS ? [`And ${lines.length - MAX_DETAILS} more.`] : []
  const rest = carriesBarred ? ['The rest may hold labelled data, and is shown only in Interlock.'] : []
  return [...amountOf(call, carriesBarred ? steering : []), ...lines.slice(0, MAX_DETAILS), ...more, ...rest]
}

const textOf = (value: Json) => (typeof value === 'string' ? value : writeJson(value))

/** A payment's figures are what its approver decides on, so they are shown wherever they were read. */
function amountOf({ spend, does, targets }: CallRecord, steering: readonly SteeringOrigin[]): string[] {
  if (spend !== undefined) return [`Amount: ${spend}`]
  const isAmount = ({ value }: SteeringOrigin) =>
    /^\d{1,9}(?:\.\d{1,4})?$/.test(value) && !targets.some((target) => target.value === value)
  return does.includes('pay')
    ? steering.filter(isAmount).map(({ argument, value }) => `${argument}: ${value}`)
    : []
}

/** Outside recipients come first. Of a URL only the site is shown, since its path and query can carry data. */
function recipientsOf({ targets }: CallRecord, isPlain: Test, isLabelled: Test): string[] {
  const ordered = targets.toSorted((first, second) => Number(second.external) - Number(first.external))
  return ordered.map(({ kind, value, unparsed }, index) => {
    const shown = kind === 'url' ? (value.split('/', 1)[0] as string) : value
    const mayShow = index < MAX_DETAILS && (isPlain(value) || !(unparsed || isLabelled(shown)))
    return `To: ${mayShow ? shown : WITHHELD}`
  })
}

function isBarredCall(event: StoredEvent | undefined, isBarred: Test): event is StoredCall {
  return event?.record.kind === 'call' && marksOf(event.record, event.outcome).some(isBarred)
}

/** Whether the value came from the principal, the policy, or a result that Slack may see. */
function hasPlainSource({ store }: Read, { origin, event }: SteeringOrigin, isBarred: Test): boolean {
  if (origin === 'principal' || origin === 'policy') return true
  const source = event === undefined ? undefined : store.event(event)
  return source?.record.kind === 'call' && !isBarredCall(source, isBarred)
}

/** Whether the value, or the name that it starts with, is in a labelled result. Whatever cannot be searched counts. */
function mayBeLabelled(
  { store }: Read,
  { request, seq }: CallRecord,
  value: string,
  isBarred: Test,
): boolean {
  const whole = value.toLowerCase()
  const words = [whole, ...whole.split(whole.includes('@') ? '@' : '.', 1)].filter((word) => word.length >= 4)
  const receipts = store.receipts({ request, beforeSeq: seq, newestFirst: true, limit: SEARCHED_EVENTS })
  const labelled = receipts
    .map((receipt) => store.event(receipt.seq))
    .filter((event) => isBarredCall(event, isBarred))
    .filter(({ outcome }) => outcome !== undefined)
  const holdsIt = ({ outcome }: StoredCall) => {
    const text = store.evidence(outcome?.seq ?? 0)?.toLowerCase()
    return text === undefined || words.some((word) => text.includes(word))
  }
  return labelled.length === 0 || receipts.length === SEARCHED_EVENTS || labelled.some(holdsIt)
}
