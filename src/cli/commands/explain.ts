import type { Command } from 'commander'
import type { Cause, EventSummary, Explanation, Hop, SteeringOrigin } from '../../analysis/explain/explain.js'
import { writeJson } from '../../base/json.js'
import type { OutputOf } from '../../server/api/api.js'
import { type AccessOptions, withApi } from '../access.js'
import { command } from '../options.js'
import { type Line, report, styled, VERDICT_STYLES } from '../output.js'

const SHOWN_CHARACTERS = 300

const EDGES: Record<Hop['edge'], string | undefined> = {
  source: undefined,
  cut: 'earlier steps are left out',
  context: 'context: taken in by the same request',
  delegation: 'delegation',
  message: 'message',
  resource: 'resource: written, then read',
  recall: 'recall: the same content recurs',
}

export function define(program: Command): void {
  command(
    program,
    'explain <id>',
    "Show why a call was decided as it was: the rule, its values' origins, and the path from the source. " +
      "The id is a receipt's number or a hold's.",
    'explain 42',
  )
    .option('--as <approver>', "use this approver's credential")
    .action((id: string, options: AccessOptions) =>
      withApi(options, async (request) => {
        const explanation = await request('receipts/explain', { id })
        const causes: Traced[] = []
        for (const cause of explanation.causes ?? [])
          causes.push({
            ...cause,
            ...(cause.kind === 'call' && (await request('receipts/readers', { call: cause.seq }))),
          })
        report(options, { ...explanation, causes: explanation.causes && causes }, linesOf)
      }),
    )
}

type Traced = Cause & Partial<OutputOf<'receipts/readers'>>

function causeLines({ seq, document, passages, readers = [], older }: Traced): Line[] {
  return [
    `${String(seq).padStart(6)}  ${document}`,
    ...passages.map((passage) => [styled('dim', `        ${passage}`)]),
    ...readers.map(
      ({ request, agent, principal }) => `        also read in ${request}, by ${agent} for ${principal}`,
    ),
    ...(older ? [`        and perhaps before receipt ${older}: the console lists those`] : []),
  ]
}

const clipped = (text: string) =>
  text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text
const section = (title: string, lines: Line[]): Line[] =>
  lines.length > 0 ? ['', [styled('bold', title)], ...lines] : []

function linesOf(explanation: Explanation): Line[] {
  const { seq, verdict, agent, principal, tool = '(unknown tool)', args, rule, reason, carried } = explanation
  const { hold, approvers, templates, share, repeats, matches, steering, doubts, path, partial } = explanation
  const { causes } = explanation
  const notFound = `  Not found in the untrusted input${partial ? ' that could be searched' : ''}.`
  const notes = [
    args ? clipped(writeJson(args)) : 'Its arguments were erased.',
    rule && `${rule}: ${reason ?? 'the policy no longer has this rule'}`,
    hold && `${hold}${approvers ? `, approved by ${approvers.join(', ')}` : ''}`,
    templates && `Approved in advance by ${templates.join(', ')}.`,
    share && `What was read before ${share} is shared with its recipients.`,
    repeats !== undefined && `A duplicate, answered from call ${repeats}.`,
    ...doubts.map((doubt) => `Also, ${doubt}.`),
  ]
  return [
    [`Receipt ${seq}: `, styled(VERDICT_STYLES[verdict], verdict), ` ${tool} by ${agent} for ${principal}`],
    ...notes.flatMap((note) => (note ? [`  ${note}`] : [])),
    ...section('Cause', causes?.length === 0 ? [notFound] : (causes?.flatMap(causeLines) ?? [])),
    ...matches.flatMap((match) =>
      section(
        `Match of ${match.rule}${match.observed ? ' (only observed)' : ''}`,
        match.events.map((event) => `${describe(event, explanation)}  as "${event.step}"`),
      ),
    ),
    ...section(
      'Origins',
      steering.flatMap((each) => originLines(each, partial)),
    ),
    ...section(
      `Path of ${carried && 'label' in carried ? `data labelled ${carried.label}` : 'untrusted input'}`,
      carried ? path.flatMap((hop) => hopLines(hop, explanation)) : [],
    ),
  ]
}

function describe(event: EventSummary, { request }: Explanation): string {
  const { seq, agent, tool, from, to, targets = [], delegatedBy } = event
  const aim = targets.length > 0 ? ` on ${clipped(targets.join(', '))}` : ''
  const what = tool ? `${agent} calls ${tool}${aim}` : `${from} to ${to}`
  const notes = [
    ...(delegatedBy.length > 0 ? [`delegated by ${delegatedBy.join(' > ')}`] : []),
    ...(event.request === request ? [] : [`in ${event.request}`]),
  ]
  return `${String(seq).padStart(6)}  ${what}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`
}

function hopLines(hop: Hop, explanation: Explanation): Line[] {
  const edge = EDGES[hop.edge]
  return [...(edge ? [[styled('dim', `          ↓ ${edge}`)]] : []), describe(hop, explanation)]
}

function originLines(
  { argument, value, origin, event, tool, passage }: SteeringOrigin,
  partial: boolean,
): Line[] {
  const where = tool ? `the result of ${tool} (${event})` : `message ${event}`
  const words = {
    principal: `the principal's words (${event})`,
    policy: 'the policy',
    field: `a trusted field in ${where}`,
    untrusted: `untrusted, from ${where}`,
    nowhere: partial ? 'no trusted origin, and not in the input that could be searched' : 'found nowhere',
  }
  return [
    `  ${argument} = ${clipped(value)}: ${words[origin]}`,
    ...(passage ? [[styled('dim', `      ${passage}`)]] : []),
  ]
}
