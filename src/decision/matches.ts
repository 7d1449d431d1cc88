import { InterlockError } from '../base/errors.js'
import type { Row } from '../datalog/syntax.js'
import { Call } from '../history/call.js'
import type { History } from '../history/history.js'
import { Message } from '../history/message.js'
import { ConcernedView, type View } from '../history/view.js'
import type { Template } from '../policy/policy.js'
import type { CompiledRule } from '../policy/program/compile.js'
import { selects } from '../policy/program/selectors.js'

/** One way in which the call completes a rule. */
export interface Match {
  rule: CompiledRule
  /** The event for each step, by the step's name. A Datalog rule's are named by their column. */
  steps: Record<string, Call | Message>
}

const TOO_LONG = 'Its request has too many of the calls that it looks at. "interlock new" starts another.'
const NEEDS_WHOLE = Symbol('The recent calls do not settle it.')

/**
 * Offers the rule's matches, newest first, until `stopsAt` takes one, and returns that one.
 * `stopsAt` takes no match whose earlier calls all ended before `settledBefore`.
 */
export function findMatch(
  rule: CompiledRule,
  call: Call,
  history: History,
  stopsAt: (match: Match) => boolean,
  settledBefore = 0,
): Match | undefined {
  if (!rule.completedBy.some((selectors) => selects(selectors, call))) return undefined
  const { record } = call
  const findIn = (view: View) => {
    const find = () => view.find(rule.goal, call, (row) => stopsAt(matchOf(rule, row)))
    const row = rule.match ? view.supposing(call, find) : find()
    return row && matchOf(rule, row)
  }
  if (rule.view !== 'request') return findIn(history.wide(rule.view, record, record.time))

  const request = history.request(record.request)
  const findInAll = () => {
    // 0.1.0 held all of a request, and its decisions must replay as they were made.
    const view = call.evidence.origins ? request.concerning(rule.concern) : request.whole()
    if (!(view instanceof ConcernedView && view.isFull)) return findIn(view)
    if (rule.verdict !== 'approve') throw new InterlockError('too-large', TOO_LONG)
    // Whatever the rule might find is taken to be there.
    return view.endedAt < settledBefore ? undefined : { rule, steps: {} }
  }
  const recent = rule.match ? undefined : request.recent()
  if (!recent) return findInAll()
  let mayHaveMissed = false
  const onGap = (untilSeq: number) => {
    if (!isPlain(rule)) throw NEEDS_WHOLE
    mayHaveMissed ||= untilSeq >= settledBefore
  }
  try {
    const match = recent.watching(onGap, () => findIn(recent))
    if (match || !mayHaveMissed) return match
  } catch (error) {
    if (error !== NEEDS_WHOLE) throw error
  }
  return findInAll()
}

/** Whether each match rests on one earlier call alone, so that no call which is out of view could undo it. */
function isPlain({ steps, requires, where }: CompiledRule): boolean {
  return steps.length <= 2 && requires.length === 0 && !where && !steps.some(({ latest }) => latest)
}

function matchOf(rule: CompiledRule, row: Row): Match {
  const steps: Match['steps'] = {}
  for (const [column, event] of row.entries()) {
    const name = rule.match ? (column === 0 ? 'call' : `column ${column + 1}`) : rule.steps[column - 1]?.name
    if (name && (event instanceof Call || event instanceof Message)) steps[name] = event
  }
  return { rule, steps }
}

export function templateLifting({ rule, steps }: Match): Template | undefined {
  if (rule.verdict === 'forbid') return undefined
  return rule.templates.find(({ where }) => {
    try {
      return where.evaluate(steps)
    } catch {
      // A template that cannot be evaluated lifts nothing.
      return false
    }
  })
}
