import { confirm, isCancel, multiselect, note, text } from '@clack/prompts'
import { stringify } from 'yaml'
import { InterlockError, messageOf } from '../../base/errors.js'
import { printable } from '../../base/printable.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { DraftContract, Drafts } from '../../drafts/draft.js'
import { commaList } from '../options.js'
import { guessTable } from './guess-table.js'
import { placeText } from './written-places.js'

const MAX_DESCRIPTION_CHARS = 300
/** Standard output is kept for the result. */
const output = process.stderr

async function answerTo<Answer>(question: Promise<Answer | symbol>): Promise<Answer> {
  const answer = await question
  if (isCancel(answer)) throw new InterlockError('refused', 'Cancelled.')
  return answer as Answer
}

export function askYesOrNo(message: string): Promise<boolean> {
  return answerTo<boolean>(confirm({ message: printable(message), initialValue: false, output }))
}

/** None is ticked unless the caller says so: a hasty Enter must not make a folder such as Downloads trusted. */
export async function askWhich(message: string, choices: string[], ticked: string[] = []): Promise<string[]> {
  if (choices.length === 0) return []
  const options = choices.map((value) => ({ value, label: printable(value) }))
  return answerTo<string[]>(multiselect({ message, options, initialValues: ticked, required: false, output }))
}

export async function askPlaces(message: string, placeholder: string): Promise<string[]> {
  const placesIn = (typed = '') => commaList(typed).map(placeText)
  const validate = (typed?: string) => {
    try {
      return void placesIn(typed)
    } catch (error) {
      return printable(messageOf(error))
    }
  }
  return placesIn(await answerTo<string>(text({ message, placeholder, validate, output })))
}

export async function askCommands(found: readonly string[]): Promise<string[]> {
  const message =
    'Which project commands may a coding agent run with no hold? They run code that the agent wrote.'
  return commaList(
    await answerTo<string>(
      text({
        message,
        initialValue: found.join(', '),
        placeholder: 'npm test, npm run build (or none)',
        output,
      }),
    ),
  )
}

/** Shows the table of guesses. A person who does not take them all is asked about each. */
export async function askAboutDrafts(
  { guesses, sections }: Drafts,
  tools: ReadonlyMap<string, ToolDefinition>,
) {
  const all = guesses.map(({ tool }) => tool)
  if (all.length === 0) return { accepted: all, reviewed: all }
  note(guessTable(guesses).map(printable).join('\n'), 'Tools that no pack knows', { output })
  if (await askYesOrNo('Accept all of these drafts? Otherwise you are asked about each.'))
    return { accepted: all, reviewed: [] }
  const accepted: string[] = []
  for (const tool of all)
    if (await askAboutDraft(tool, tools.get(tool) as ToolDefinition, sections.tools[tool] as DraftContract))
      accepted.push(tool)
  return { accepted, reviewed: accepted }
}

function askAboutDraft(
  name: string,
  { description }: ToolDefinition,
  contract: DraftContract,
): Promise<boolean> {
  const claim = typeof description === 'string' ? description.slice(0, MAX_DESCRIPTION_CHARS) : 'nothing'
  const lines = [`Its server says: ${claim}`, '', ...stringify(contract).trimEnd().split('\n')]
  note(lines.map(printable).join('\n'), printable(name), { output })
  return askYesOrNo('Accept this contract? Without one, the tool is withheld.')
}
