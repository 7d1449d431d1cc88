import { type Hold, leaveText } from '../../authority/hold.js'
import { type Json, writeJson } from '../../base/json.js'
import type { CallRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import { placesToEndorse } from '../../monitor/door.js'
import { type Explanation, explain, type SteeringOrigin } from '../explain/explain.js'
import { targetsOf } from '../search/rows.js'
import { type Fact, fact, historyFacts } from './history.js'
import { questionOf, shareOf } from './wording.js'

export type { Fact }

const EXCERPTED_ARGUMENTS = 3
const EXCERPT_CHARACTERS = 60

const textOf = (value: Json) => (typeof value === 'string' ? value : writeJson(value))

export interface Argument {
  name: string
  /** The whole value. Any but a string is written as JSON. */
  text: string
  /** One for each value in it that steers the call. */
  origins: { trusted: boolean; says: string; passage?: string }[]
}

/** What an approver is asked. It is made from history alone, and every surface shows these same words. */
export interface OutcomeRequest {
  question: string
  facts: Fact[]
  action: { tool: string; arguments: Argument[] }
  /** What each rule that holds it says. */
  reasons: string[]
  deadline: string
  /** What the approver could endorse along with approving. */
  places: string[]
  /** What a yes allows besides, whether or not they choose anything. */
  leave?: string
  /** What they could share along with it. */
  share?: string
}

export async function outcomeRequest(read: Read, hold: Hold): Promise<OutcomeRequest> {
  const call = read.attempts.call(hold.receipt).record
  const explanation = await explain(read, hold.receipt)
  const rules = new Set(explanation.matches.map(({ rule, says }) => (says ? `${says} (${rule})` : rule)))
  const doubts = explanation.doubts.map((doubt) => `Also, ${doubt}.`)
  const erased = explanation.args ? [] : [fact('Arguments', true, 'They were erased, and cannot be shown.')]
  return {
    question: questionOf(read, hold),
    facts: [
      ...(await historyFacts(read, hold)),
      ...planting(explanation),
      ...copying(read, hold),
      undoing(read, call),
      ...erased,
      ...(hold.leave ? [fact('Later calls', true, leaveText(hold.leave))] : []),
    ],
    action: { tool: hold.tool, arguments: argumentsIn(explanation, hold) },
    reasons: [...rules, ...doubts],
    deadline: new Date(hold.expiresAt).toISOString(),
    places: placesToEndorse(call),
    leave: hold.leave && leaveText(hold.leave),
    share: shareOf(hold, read),
  }
}

/** A value with no trusted origin shows its passage beside the argument. This is for those that have one. */
function planting({ causes = [], steering }: Explanation): Fact[] {
  const lines = causes
    .filter(({ seq }) => !steering.some(({ event, passage }) => passage && event === seq))
    .flatMap(({ document, passages }) => [
      `${document}:`,
      ...passages.map((text) => ({ text, isQuote: true })),
    ])
  return lines.length > 0 ? [fact('Also named in', true, ...lines)] : []
}

/** What tells one hold from another in a list. Unlike the question, these are the agent's own values. */
export function aimOf({ attempts, ledger }: Read, { receipt }: Hold) {
  const { record } = attempts.call(receipt)
  const targets = targetsOf(record)
  const aimed = record.steering.flatMap(({ argument, value }) =>
    targets.includes(value) ? argument.split(', ') : [],
  )
  const excerpt = Object.entries(ledger.history.evidence.callEvidence(receipt)?.args ?? {})
    .filter(([name]) => !aimed.includes(name))
    .slice(0, EXCERPTED_ARGUMENTS)
    .map(([name, value]) => `${name}: ${textOf(value)}`.slice(0, EXCERPT_CHARACTERS + 1).replace(/\s+/g, ' '))
    .map((text) => (text.length > EXCERPT_CHARACTERS ? `${text.slice(0, -1)}…` : text))
    .join(' · ')
  return {
    targets: targets.slice(0, EXCERPTED_ARGUMENTS),
    targetCount: targets.length,
    amount: record.spend,
    excerpt,
  }
}

/** Nothing is said when no copy was found, since other words can tell the same. */
function copying({ ledger, attempts }: Read, { receipt }: Hold): Fact[] {
  const source = ledger.history.evidence.callEvidence(receipt)?.copies
  if (source === undefined) return []
  const { tool } = attempts.call(source).record
  return [fact('Copied', true, `The call repeats part of what ${tool} returned (receipt ${source}).`)]
}

function undoing({ ledger }: Read, { tool, reversibility }: CallRecord): Fact {
  const undo = ledger.policy.contracts.get(tool)?.undo?.tool
  const says = {
    reversible: `It can be undone${undo ? `, with ${undo}` : ' by hand'}.`,
    compensable: 'It cannot be undone, though it can be made up for.',
    irreversible: 'It cannot be undone.',
  }
  return fact('Undoing', reversibility !== 'reversible', says[reversibility])
}

function argumentsIn({ args = {}, steering, partial }: Explanation, { principal }: Hold): Argument[] {
  const byName = new Map<string, Argument>(
    Object.entries(args).map(([name, value]) => [name, { name, text: textOf(value), origins: [] }]),
  )
  for (const each of steering) {
    // A contract can work a target out from several arguments. It came from none that is an empty list.
    const given = each.argument.split(', ').filter((name) => byName.get(name)?.text !== '[]')
    const name = byName.has(each.argument) ? each.argument : given.join(', ') || each.argument
    const argument = byName.get(name) ?? { name, text: each.value, origins: [] }
    byName.set(name, argument)
    const trusted = each.origin !== 'untrusted' && each.origin !== 'nowhere'
    const subject = each.value === argument.text ? 'This' : each.value
    argument.origins.push({
      trusted,
      says: `${subject} ${sourceOf(each, principal, partial)}`,
      passage: each.passage,
    })
  }
  // What steers the call comes first, and what nobody vouches for before that.
  const rank = ({ origins }: Argument) =>
    origins.some(({ trusted }) => !trusted) ? 0 : origins.length > 0 ? 1 : 2
  for (const { origins } of byName.values())
    origins.sort(
      (first, second) =>
        Number(first.trusted) - Number(second.trusted) || Number(!first.passage) - Number(!second.passage),
    )
  return [...byName.values()].sort((first, second) => rank(first) - rank(second))
}

function sourceOf({ origin, tool }: SteeringOrigin, principal: string, isPartial: boolean): string {
  switch (origin) {
    case 'principal':
      return `is in ${principal}'s own words.`
    case 'policy':
      return 'is vouched for by the policy or an endorsement.'
    case 'field':
      return `is in a trusted field of ${tool}.`
    case 'untrusted':
      return `came from ${tool ?? 'a message'}:`
    case 'nowhere':
      return `has no trusted origin, and is in nothing that the agent read${isPartial ? ', as far as that can be searched' : ''}.`
  }
}
