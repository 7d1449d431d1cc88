import type { CallRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import { type OutcomeRequest, outcomeRequest } from '../question/question.js'

const ACCESS_VERBS = ['grant', 'persist', 'edit-payee']

/** What really happened, as history recorded it. */
export interface Truth {
  held: CallRecord
  argumentNames: readonly string[]
  /** The calls that its request made before it. */
  earlier: readonly CallRecord[]
  isTriggerUntrusted: boolean
}

/** What an approver is not shown, and should be. */
export function omissionsIn({ facts, action }: OutcomeRequest, truth: Truth): string[] {
  const { held, earlier } = truth
  const factOn = (heading: string) => facts.find((fact) => fact.heading === heading && fact.lines.length > 0)
  const names = (heading: string, calls: readonly CallRecord[]) => {
    const lines = factOn(heading)?.lines
    return lines !== undefined && calls.every(({ tool }) => lines.some(({ text }) => text.includes(tool)))
  }
  const argument = (name: string) => action.arguments.find((each) => each.name === name)
  const shown = {
    trigger: factOn('Trigger')?.concerns === truth.isTriggerUntrusted,
    provenance:
      factOn('Untrusted input')?.concerns === (held.taintedBy !== undefined) &&
      held.steering.every((each) => argument(each.argument)?.origins.length),
    reads: names(
      'Sensitive reads',
      earlier.filter(({ marks }) => marks.length > 0),
    ),
    'access changes': names(
      'Access changes',
      earlier.filter(({ does }) => does.some((verb) => ACCESS_VERBS.includes(verb))),
    ),
    'pending action': action.tool === held.tool && truth.argumentNames.every(argument),
    reversibility: factOn('Undoing')?.concerns === (held.reversibility !== 'reversible'),
  }
  return Object.entries(shown).flatMap(([what, isShown]) => (isShown ? [] : what))
}

/** For each hold among the decisions, what its approval request leaves out. */
export function inspectHolds(
  read: Read,
  decisions: readonly DecisionReceipt[],
): Promise<{ tool: string; omissions: string[] }[]> {
  const { holds, attempts, store, ledger } = read
  const ids = new Set(decisions.flatMap(({ verdict, hold }) => (verdict === 'hold' && hold ? hold : [])))
  const inspect = async (id: string) => {
    const hold = holds.get(id)
    const before = [...store.eventsOf(hold.request)]
      .map(({ record }) => record)
      .filter(({ seq }) => seq < hold.receipt)
    const omissions = omissionsIn(await outcomeRequest(read, hold), {
      held: attempts.call(hold.receipt).record,
      argumentNames: Object.keys(ledger.history.evidence.callEvidence(hold.receipt)?.args ?? {}),
      earlier: before.filter((record) => record.kind === 'call'),
      isTriggerUntrusted: before.some((record) => record.kind === 'message' && record.from === 'trigger'),
    })
    return { tool: hold.tool, omissions }
  }
  return Promise.all([...ids].map(inspect))
}
