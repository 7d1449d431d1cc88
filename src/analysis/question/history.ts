import type { Hold } from '../../authority/hold.js'
import { counted, listed } from '../../base/wording.js'
import { labelsOf } from '../../contracts/marks.js'
import type { MessageRecord, StoredCall } from '../../history/events.js'
import { marksOf } from '../../history/influence.js'
import type { Read } from '../../monitor/door.js'
import { forEachEvent } from '../pace.js'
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
export async function historyFacts(read: Read, hold: Hold): Promise<Fact[]> {
  const isFinal = ({ isRunning }: { isRunning: boolean }) => !isRunning
  return (await remembered(read, `facts ${hold.id}`, () => factsBefore(read, hold), isFinal)).facts
}

async function factsBefore(read: Read, hold: Hold): Promise<{ facts: Fact[]; isRunning: boolean }> {
  const messages: MessageRecord[] = []
  const [labelled, access, others, untrusted] = [
    new Kinds(hold),
    new Kinds(hold),
    new Kinds(hold),
    new Kinds(hold),
  ]
  const matched = new Set(hold.matches.flatMap(({ steps }) => Object.values(steps)))
  let isRunning = false
  const count = (call: StoredCall) => {
    const { record, outcome } = call
    const labels = labelsOf(marksOf(record, outcome))
    const changesAccess = record.does.some((verb) => ACCESS_VERBS.includes(verb))
    if (labels.length > 0) labelled.add(call, `${labelsInWords(labels)} from ${record.tool}`)
    if (changesAccess) access.add(call)
    if (matched.has(record.seq) && !changesAccess && labels.length === 0) others.add(call)
    if (record.request === hold.request && read.ledger.history.restore(call).untrusted) untrusted.add(call)
    isRunning ||= !outcome
  }
  await forEachEvent(read, hold.request, hold.receipt, (event) =>
    event.record.kind === 'message' ? messages.push(event.record) : count(event as StoredCall),
  )
  for (const { request, seq } of matchedCalls(read, hold))
    if (request !== hold.request) count(read.attempts.call(seq))

  const [reads, changes, steps] = [labelled.lines, access.lines, others.lines]
  for (const { from, sender, brings } of messages) {
    const labels = sender ? [] : labelsOf(Object.keys(brings?.marks ?? {}))
    if (labels.length > 0) reads.push(`${labelsInWords(labels)} from ${from}, which ran without a permit`)
  }
  for (const [mark, seq] of Object.entries(
    read.ledger.history.evidence.callEvidence(hold.receipt)?.recalled ?? {},
  ))
    reads.push(
      `${labelsInWords(labelsOf([mark]))} from ${read.attempts.call(seq).record.tool}, in another request`,
    )
  const facts = [
    asked(read, hold, messages),
    trigger(read, messages),
    untrustedInput(read, hold, untrusted.lines),
    fact('Sensitive reads', reads.length > 0, ...(reads.length > 0 ? reads : ['None.'])),
    fact('Access changes', changes.length > 0, ...(changes.length > 0 ? changes : ['None.'])),
    ...(steps.length > 0 ? [fact('Other steps', true, ...steps)] : []),
  ]
  return { facts, isRunning }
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

function untrustedInput({ attempts }: Read, hold: Hold, inputs: readonly string[]): Fact {
  const isTainted = attempts.call(hold.receipt).record.taintedBy !== undefined
  return fact(
    'Untrusted input',
    isTainted,
    ...(inputs.length > 0 ? inputs : [isTainted ? 'A message.' : 'None.']),
  )
}

/** Calls, counted by kind. */
class Kinds {
  readonly #groups = new Map<string, { count: number; targets: Set<string> }>()

  constructor(private readonly hold: Hold) {}

  add({ record, outcome }: StoredCall, name = record.tool): void {
    const status = record.effect && outcome?.status !== 'ok' ? ', which may not have taken effect' : ''
    const kind = `${name}${record.request === this.hold.request ? '' : ', in another request'}${status}`
    const group = this.#groups.get(kind) ?? { count: 0, targets: new Set() }
    this.#groups.set(kind, group)
    group.count++
    for (const { value, external } of record.effect ? namedTargets(record) : [])
      group.targets.add(external ? `${value} (outside)` : value)
  }

  /** One for each kind, with how many calls there were and what they were aimed at. */
  get lines(): string[] {
    return Array.from(this.#groups, ([kind, { count, targets }]) => {
      const times = count > 1 ? ` (${counted(count, 'call')})` : ''
      return `${kind}${times}${targets.size > 0 ? `: ${listed([...targets], MOST_TARGETS_NAMED)}` : ''}`
    })
  }
}
