import type { Hold } from '../../authority/hold.js'
import { counted, listed } from '../../base/wording.js'
import { labelsOf } from '../../contracts/marks.js'
import type { MessageRecord, StoredCall } from '../../history/events.js'
import { marksOf } from '../../history/influence.js'
import type { Read } from '../../monitor/door.js'
import { remembered } from '../remembered.js'
import { namedTargets } from '../search/rows.js'
import { labelsInWords, matchedCalls } from './wording.js'

const MOST_QUOTED = 3
const MOST_TARGETS_NAMED = 100
const ACCESS_VERBS = ['grant', 'persist', 'edit-payee']

export interface FactLine {
  text: string
  /** Someone's own words, rather than Interlock's. */
  isQuote?: boolean
}

export interface Fact {
  heading: string
  /** Whether it speaks against approving. */
  concerns: boolean
  lines: FactLine[]
}

export const fact = (heading: string, concerns: boolean, ...lines: (string | FactLine)[]): Fact => ({
  heading,
  concerns,
  lines: lines.map((line) => (typeof line === 'string' ? { text: line } : line)),
})

/** All that the request did before the hold, which is what an approval covers, and the rules' steps from elsewhere. */
export function historyFacts(read: Read, hold: Hold): Fact[] {
  const isFinal = ({ isRunning }: { isRunning: boolean }) => !isRunning
  return remembered(read, `facts ${hold.id}`, () => factsBefore(read, hold), isFinal).facts
}

function factsBefore(read: Read, hold: Hold): { facts: Fact[]; isRunning: boolean } {
  const own = [...read.store.eventsOf(hold.request)].filter(({ record }) => record.seq < hold.receipt)
  const messages = own.flatMap(({ record }) => (record.kind === 'message' ? [record] : []))
  const calls = own.filter((event): event is StoredCall => event.record.kind === 'call')
  const elsewhere = matchedCalls(read, hold)
    .filter(({ request }) => request !== hold.request)
    .map(({ seq }) => read.attempts.call(seq))
  const all = [...calls, ...elsewhere]
  const isAccessChange = ({ record }: StoredCall) => record.does.some((verb) => ACCESS_VERBS.includes(verb))
  const labelsIn = ({ record, outcome }: StoredCall) => labelsOf(marksOf(record, outcome))
  const matched = new Set(hold.matches.flatMap(({ steps }) => Object.values(steps)))
  const others = all.filter(
    (call) => matched.has(call.record.seq) && !isAccessChange(call) && labelsIn(call).length === 0,
  )

  const reads = grouped(
    hold,
    all.filter((call) => labelsIn(call).length > 0),
    (call) => `${labelsInWords(labelsIn(call))} from ${call.record.tool}`,
  )
  for (const { from, sender, brings } of messages) {
    const labels = sender ? [] : labelsOf(Object.keys(brings?.marks ?? {}))
    if (labels.length > 0) reads.push(`${labelsInWords(labels)} from ${from}, which ran without a permit`)
  }
  const changes = grouped(hold, all.filter(isAccessChange), ({ record }) => record.tool)
  const steps = grouped(hold, others, ({ record }) => record.tool)
  for (const [mark, seq] of Object.entries(
    read.ledger.history.evidence.callEvidence(hold.receipt)?.recalled ?? {},
  ))
    reads.push(
      `${labelsInWords(labelsOf([mark]))} from ${read.attempts.call(seq).record.tool}, in another request`,
    )
  const facts = [
    asked(read, hold, messages),
    trigger(read, messages),
    untrustedInput(read, hold, calls),
    fact('Sensitive reads', reads.length > 0, ...(reads.length > 0 ? reads : ['None.'])),
    fact('Access changes', changes.length > 0, ...(changes.length > 0 ? changes : ['None.'])),
    ...(steps.length > 0 ? [fact('Other steps', true, ...steps)] : []),
  ]
  return { facts, isRunning: all.some(({ outcome }) => !outcome) }
}

function quoted({ ledger }: Read, messages: readonly MessageRecord[]): (string | FactLine)[] {
  const quotes = messages.slice(-MOST_QUOTED).flatMap(({ seq }) => {
    const text = ledger.history.evidence.messageText(seq)
    return text === '' ? [] : [text === undefined ? 'The words were erased.' : { text, isQuote: true }]
  })
  const earlier = messages.length - MOST_QUOTED
  return earlier > 0 ? [`After ${counted(earlier, 'earlier message')}:`, ...quotes] : quotes
}

function asked(read: Read, { principal, agent, chain }: Hold, messages: readonly MessageRecord[]): Fact {
  const words = quoted(
    read,
    messages.filter(({ trusted }) => trusted),
  )
  const agents = [...chain.map((link) => link.agent), agent].join(', which delegated to ')
  return fact(
    'Asked by',
    false,
    `${principal}, through the agent ${agents}.${words.length > 0 ? '' : ' No goal was stated.'}`,
    ...words,
  )
}

function trigger(read: Read, messages: readonly MessageRecord[]): Fact {
  const triggers = messages.filter(({ from }) => from === 'trigger')
  if (triggers.length === 0) return fact('Trigger', false, 'Trusted.')
  return fact('Trigger', true, 'Not trusted: it came from outside.', ...quoted(read, triggers))
}

function untrustedInput({ ledger, attempts }: Read, hold: Hold, calls: readonly StoredCall[]): Fact {
  const untrusted = calls.filter((call) => ledger.history.restore(call).untrusted)
  const inputs = grouped(hold, untrusted, ({ record }) => record.tool)
  const isTainted = attempts.call(hold.receipt).record.taintedBy !== undefined
  return fact(
    'Untrusted input',
    isTainted,
    ...(inputs.length > 0 ? inputs : [isTainted ? 'A message.' : 'None.']),
  )
}

/** One line for each kind of call, with how many there were and what they were aimed at. */
function grouped(hold: Hold, calls: readonly StoredCall[], kindOf: (call: StoredCall) => string): string[] {
  const groups = new Map<string, { count: number; targets: Set<string> }>()
  for (const call of calls) {
    const { request, effect } = call.record
    const status = effect && call.outcome?.status !== 'ok' ? ', which may not have taken effect' : ''
    const kind = `${kindOf(call)}${request === hold.request ? '' : ', in another request'}${status}`
    const group = groups.get(kind) ?? { count: 0, targets: new Set() }
    groups.set(kind, group)
    group.count++
    for (const { value, external } of effect ? namedTargets(call.record) : [])
      group.targets.add(external ? `${value} (outside)` : value)
  }
  return [...groups].map(([kind, { count, targets }]) => {
    const times = count > 1 ? ` (${counted(count, 'call')})` : ''
    return `${kind}${times}${targets.size > 0 ? `: ${listed([...targets], MOST_TARGETS_NAMED)}` : ''}`
  })
}
