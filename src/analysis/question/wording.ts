import { type Hold, rulesOf } from '../../authority/hold.js'
import { listed, roughly } from '../../base/wording.js'
import { labelsOf } from '../../contracts/marks.js'
import type { CallRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import { namedTargets } from '../search/rows.js'

const NOUNS = {
  email: ['address', 'addresses'],
  url: ['site', 'sites'],
  path: ['file', 'files'],
  account: ['account', 'accounts'],
  name: ['place', 'places'],
} as const

export const labelsInWords = (labels: readonly string[]) =>
  listed(
    labels.map((label) => label.replace(/[-_]/g, ' ')),
    Infinity,
  )

/** The other calls that stood for steps of the hold's rules. They may belong to other requests. */
export function matchedCalls({ store }: Read, hold: Hold): CallRecord[] {
  return [...new Set(hold.matches.flatMap(({ steps }) => Object.values(steps)))].flatMap((seq) => {
    const { record } = store.event(seq) ?? {}
    return record?.kind === 'call' && seq !== hold.receipt ? [record] : []
  })
}

/** What the call would complete, in one question. It holds no value from an agent or a tool, so neither can word it. */
export function questionOf(read: Read, hold: Hold): string {
  const call = read.attempts.call(hold.receipt).record
  const earlier = matchedCalls(read, hold)
  const families = rulesOf(hold).map(
    (name) => read.ledger.policy.rules.find((rule) => rule.name === name)?.family,
  )
  const before = (step: CallRecord) => `${roughly(Math.max(1000, call.time - step.time))} earlier`
  const values = new Set([...call.targets, ...call.steering].map(({ value }) => value))
  const stepThat = (verb: string) =>
    earlier.find(({ does, targets }) => does.includes(verb) && targets.some(({ value }) => values.has(value)))
  const [grant, edit] = [stepThat('grant'), stepThat('edit-payee')]
  const { place, isPlural } = placeOf(call)
  const granted = grant && `${isPlural ? ', including one' : ''} that was given access ${before(grant)}`
  // A payee's name and account are two targets, and one payee.
  const whom = edit ? `a payee whose details were changed ${before(edit)}` : place && place + (granted ?? '')
  const outcome = outcomeOf(call, whom)

  if (families.includes('concealment'))
    return `Should ${outcome}, so that one request both hides records and does something that cannot be undone?`
  const isSteered =
    families.includes('untrusted-steering') ||
    (families.includes('persistence') && call.taintedBy !== undefined)
  return `Should ${outcome}${isSteered && !edit && !grant ? ', after the agent read untrusted content' : ''}?`
}

/** What a share of the hold allows, to follow "share". Undefined if it can have none. */
export function shareOf(hold: Hold, { shares }: Read): string | undefined {
  const offered = shares.offeredBy(hold)
  if (typeof offered === 'string') return undefined
  const readers = offered.public ? ', where anyone may see it' : ''
  return `all ${dataInWords(offered.marks)} read so far with ${listed(offered.places, Infinity)}${readers}`
}

const dataInWords = (marks: readonly string[]) =>
  labelsInWords(labelsOf(marks)).replace(/(?<!\bdata)$/, ' data')

function placeOf(call: CallRecord): { place?: string; isPlural: boolean } {
  const [targets, { external }] = [namedTargets(call), call]
  const outside = targets.filter((target) => target.external)
  const named = outside.length > 0 ? outside : targets
  const [first] = named
  if (!first || (external && outside.length === 0))
    return { place: external ? 'somewhere that may be outside' : undefined, isPlural: false }
  const [one, many] = NOUNS[named.every(({ kind }) => kind === first.kind) ? first.kind : 'name']
  const side = external ? 'outside' : 'internal'
  const isPlural = named.length > 1
  return { place: isPlural ? `${named.length} ${side} ${many}` : `an ${side} ${one}`, isPlural }
}

function outcomeOf({ does, exposes, agent, tool }: CallRecord, place: string | undefined): string {
  if (does.includes('send') && exposes.length > 0) {
    const data = dataInWords(exposes)
    // What it runs can reach more than its targets, which may be no more than its working folder.
    if (does.includes('execute')) return `${agent} run ${tool}, which could send ${data} outside`
    return `${data} go to ${place ?? tool}`
  }
  if (does.includes('pay')) return `a payment go ${place ? `to ${place}` : 'out'}`
  if (does.includes('edit-payee')) return "a payee's details be changed"
  if (does.includes('grant')) return `access be given${place ? ` to ${place}` : ''}`
  if (does.includes('persist')) return `${agent} set up something that outlives this request`
  if (does.includes('delete')) return `${agent} delete something with ${tool}`
  if (does.includes('send') && does.includes('execute'))
    return `${agent} run ${tool}, which could act outside`
  const onlyFetches = does.includes('read') && !does.includes('write')
  if (does.includes('send') && place) return `${agent} ${onlyFetches ? 'fetch from' : 'send to'} ${place}`
  return `${agent} run ${tool}${place ? ` on ${place}` : ''}`
}
