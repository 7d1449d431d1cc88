import type { Argument, Fact, OutcomeRequest } from '../analysis/question/question.js'
import { counted, listed, roughly } from '../base/wording.js'
import type { HoldStatus } from '../server/api/holds.js'
import { type Line, styled } from './output.js'

const FOLDED_LENGTH = 400
const HEADING_WIDTH = 17
const INDENT = ' '.repeat(HEADING_WIDTH + 2)

/** An outcome request in the terminal. Unless it is `whole`, long text is folded, and says so. */
export function outcomeLines(hold: HoldStatus, outcome: OutcomeRequest, isWhole: boolean): Line[] {
  const folded = (text: string) =>
    isWhole || text.length <= FOLDED_LENGTH
      ? text
      : `${text.slice(0, FOLDED_LENGTH)} [${counted(text.length - FOLDED_LENGTH, 'more character')}: interlock holds ${hold.id}]`
  const heading = (text: string, concerns = false) =>
    styled(concerns ? 'red' : 'dim', `${concerns ? '!' : ' '} ${text.padEnd(HEADING_WIDTH)}`)
  const factLines = (fact: Fact) =>
    fact.lines.map(
      ({ text, isQuote }, index): Line => [
        index === 0 ? heading(fact.heading, fact.concerns) : INDENT,
        `${isQuote ? '> ' : ''}${folded(text)}`,
      ],
    )
  const argumentLines = ({ name, text, origins }: Argument): Line[] => [
    [INDENT, styled('bold', `${name}: `), folded(text)],
    ...origins.flatMap(({ trusted, says, passage }): Line[] => [
      [`${INDENT}  `, trusted ? styled('green', 'trusted: ') : styled('red', 'NOT TRUSTED: '), folded(says)],
      ...(passage ? [`${INDENT}  > ${passage}`] : []),
    ]),
  ]
  const empty = outcome.action.arguments.filter(
    ({ text, origins }) => !isWhole && text === '[]' && origins.length === 0,
  )
  const left = `${roughly(Date.parse(outcome.deadline) - Date.now())} left`
  return [
    [styled('bold', outcome.question)],
    [heading('Hold'), `${hold.id} is ${hold.state}${hold.escalated ? ', and escalated' : ''}.`],
    ...(hold.isStale ? [[heading('Cannot run', true), hold.problem ?? '']] : []),
    ...outcome.facts.flatMap(factLines),
    [heading('The call'), outcome.action.tool],
    ...outcome.action.arguments.filter((each) => !empty.includes(each)).flatMap(argumentLines),
    ...(empty.length > 0
      ? [[INDENT, styled('dim', `(empty lists: ${empty.map(({ name }) => name).join(', ')})`)]]
      : []),
    ...outcome.reasons.map((text, index) => [index === 0 ? heading('Held because') : INDENT, text]),
    ...hold.votes.map(
      ({ approver, verdict, reason }): Line => [
        heading('Vote'),
        `${approver}: ${verdict}${reason ? ` (${reason})` : ''}`,
      ],
    ),
    ...(hold.sharedUntil ? [[heading('Shares'), `${outcome.share}, until ${hold.sharedUntil}`]] : []),
    ...(hold.state === 'pending' && !hold.isStale
      ? [
          [heading('Deadline'), `${outcome.deadline} (${left})`],
          ...waysToDecide(hold, outcome).map((text, index) => [
            index === 0 ? heading('Decide') : INDENT,
            text,
          ]),
        ]
      : []),
    '',
  ]
}

function waysToDecide(
  { id, nextApprover: approver, votes, quorum, link }: HoldStatus,
  { places, share }: OutcomeRequest,
): string[] {
  if (!approver) return ['No further approver in the policy can approve it.']
  return [
    ...(quorum > 1 ? [`It has ${votes.length} of ${quorum} approvals.`] : []),
    `interlock approve ${id} --as ${approver}`,
    ...(places.length > 0 ? [`  with --endorse 7d, to trust ${listed(places, Infinity)} for a week`] : []),
    ...(share ? [`  with --share 1h, to share ${share}, for an hour`] : []),
    `interlock reject ${id} --as ${approver}`,
    ...(link ? [link] : []),
  ]
}
