import { writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { counted, roughly } from '../../base/wording.js'
import type { Deployment } from '../../deployment/deployment.js'
import { readUserFile } from '../../deployment/user-files.js'
import { withReader } from '../../records/reader.js'
import type { TrialSetting } from '../../runtime/trial/trial.js'
import { mainTextOf, recompile } from '../recompile.js'
import { Habits } from './habits.js'
import { dropUnusedTools, limitAmounts, limitRates } from './limits.js'
import { DAY_MS } from './target-habit.js'
import { DATALOG_FILE, DATALOG_HEADING, limitTargets } from './target-rules.js'
import { YamlEditor } from './yaml-editor.js'

const FEWEST_CALLS = 20
const AMPLE_MS = 7 * DAY_MS

export interface Lesson {
  agent: string
  calls: number
  notes: string[]
  warnings: string[]
  /** Empty when there is nothing to change. */
  diff: string
  written: boolean
}

/** Drafts limits from an agent's permitted calls. The draft has passed the policy loader. */
export async function learn(
  setting: TrialSetting & { deployment: Deployment },
  { agent: name, sinceTime, write = false }: { agent: string; sinceTime?: number; write?: boolean },
): Promise<Lesson> {
  const { policy, deployment } = setting
  const agent = policy.agents.get(name)
  if (!agent)
    throw new InterlockError(
      'invalid',
      `The policy has no agent "${name}". ${suggest(name, policy.agents.keys())}`,
    )
  const habits = await withReader(deployment.data, (reader) => Habits.of(name, policy, reader, sinceTime))
  if (habits.calls < FEWEST_CALLS) {
    const found = `${name} has ${counted(habits.calls, 'permitted call')}`
    throw new InterlockError(
      'refused',
      `There is too little history: ${found}, and a draft needs ${FEWEST_CALLS}.`,
    )
  }

  const editor = new YamlEditor(mainTextOf(policy))
  const limited = [dropUnusedTools, limitAmounts, limitRates].flatMap((edit) => edit(editor, agent, habits))
  const { notes, datalog } = limitTargets(editor, policy, habits)
  const text = editor.text()
  recompile(setting, { [policy.sources.main]: text, ...(datalog && { [DATALOG_FILE]: datalog }) })

  // Datalog first: a policy that names a missing file does not load.
  const changes = [
    ...(datalog ? [datalogChange(join(policy.sources.folder, DATALOG_FILE), datalog)] : []),
    { file: deployment.policyFile, before: mainTextOf(policy), after: text },
  ].filter(({ before, after }) => before !== after)
  if (write && readUserFile(deployment.policyFile) !== mainTextOf(policy))
    throw new InterlockError('refused', 'The policy changed while the log was read. Run this again.')
  if (write) for (const { file, after } of changes) writeFileSync(file, after)
  return {
    ...{ agent: name, calls: habits.calls, notes: [...limited, ...notes], warnings: warningsOn(habits) },
    diff: changes.map(diffOf).join(''),
    written: write && changes.length > 0,
  }
}

interface Change {
  file: string
  before?: string
  after: string
}

function datalogChange(file: string, after: string): Change {
  const before = readUserFile(file)
  if (before === undefined || before.startsWith(DATALOG_HEADING)) return { file, before, after }
  throw new InterlockError('refused', `${file} is not one that this command wrote. Rename it.`)
}

function diffOf({ file, before, after }: Change): string {
  const name = relative('.', file)
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY }
  return createTwoFilesPatch(
    before === undefined ? '/dev/null' : name,
    name,
    before ?? '',
    after,
    undefined,
    undefined,
    options,
  )
}

function warningsOn({ firstTime, lastTime, unread }: Habits): string[] {
  const spanMs = lastTime - firstTime
  return [
    ...(spanMs < AMPLE_MS
      ? [`This is little history: it spans ${roughly(spanMs)}, so rarer work may be cut off.`]
      : []),
    ...(unread > 0 ? [`The amounts and targets of ${counted(unread, 'call')} could not be read.`] : []),
  ]
}
