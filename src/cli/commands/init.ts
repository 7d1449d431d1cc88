import { existsSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import { type Command, Option } from 'commander'
import { stringify } from 'smol-toml'
import { dataFolderOf } from '../access.js'
import { command } from '../options.js'
import { type Line, print, report, styled } from '../output.js'
import { isToml } from '../setup/dialects.js'
import { guessTable } from '../setup/guess-table.js'
import type { ModelOptions } from '../setup/model-set-up.js'
import { askYesOrNo } from '../setup/questions.js'
import { canAsk, type SetUp, setUp } from '../setup/set-up.js'
import { applyChanges, type ClientChange, readChanges, undoChanges } from '../setup/switch-over.js'

interface Options extends ModelOptions {
  apply?: boolean
  undo?: boolean
}

const CHOICES = ['own', 'endorse', 'allow', 'observe', 'force'] as const
const collect = (value: string, earlier: string[] = []) => [...earlier, value]

export function define(program: Command): void {
  command(
    program,
    'init',
    "Put Interlock in front of a client's MCP servers, or of an application's model.",
    'init',
    'init --from .mcp.json --own . --own acme/site --endorse nodejs.org --yes --apply',
    'init --from https://api.openai.com/v1 --users staff',
    'init --undo',
  )
    .option(
      '--from <file>',
      "a client's configuration, repeatable, or a model provider's URL (default: look in the usual places)",
      collect,
    )
    .addOption(
      new Option('--api <api>', "the provider's API (default: by its URL)").choices(['openai', 'anthropic']),
    )
    .addOption(new Option('--users <who>', 'who types to the application').choices(['staff', 'strangers']))
    .option('--own <place>', 'a folder, repository or host that is your own; repeatable', collect)
    .option('--endorse <place>', 'one that you merely trust; repeatable', collect)
    .option(
      '--allow <command>',
      'a project command that needs no hold, though it runs code that the agent wrote; repeatable',
      collect,
    )
    .option('--no-allow', 'endorse no project command, and do not offer any')
    .option('--observe', 'record what the rules would hold or deny, and let it through')
    .option('--yes', 'ask nothing, and write drafted contracts marked as drafts')
    .option('--apply', "change the client's configuration, keeping a backup")
    .option('--force', 'write over interlock.yaml, policy.yaml and interlock.lock')
    .addOption(new Option('--undo', "restore the client's configuration").conflicts([...CHOICES, 'apply']))
    .action((options: Options) => (options.undo ? undo(options) : init(options)))
}

async function init(options: Options): Promise<void> {
  const provider = options.from?.find((each) => /^https?:\/\//i.test(each))
  if (provider) return (await import('../setup/model-set-up.js')).setUpModel(provider, options)
  const written = (await onlyApplies(options)) ? undefined : await setUp(options)
  if (written && !options.json) print(...summaryOf(written, options))
  const data = await dataFolderOf(options)
  let clients = readChanges(data)
  const question = `Switch ${clients.map(({ file }) => file).join(' and ')} over to Interlock now? A backup is kept.`
  if (options.apply || (clients.length > 0 && canAsk(options) && (await askYesOrNo(question))))
    clients = applyChanges(data)
  report(options, { ...written, clients }, () => [...clients.flatMap(linesOf), '', nextStep(clients)])
}

/** `--apply` with no new choices finishes an earlier run. */
async function onlyApplies(options: Options): Promise<boolean> {
  if (!options.apply || !existsSync(options.config) || CHOICES.some((name) => options[name])) return false
  const planned = readChanges(await dataFolderOf(options)).map(({ file }) => file)
  return planned.length > 0 && (options.from ?? []).every((file) => planned.includes(resolve(file)))
}

async function undo(options: Options): Promise<void> {
  const restored = undoChanges(await dataFolderOf(options))
  report(options, { restored }, () =>
    restored.length === 0
      ? ["No client's configuration is changed."]
      : [
          ...restored.map(({ file, isExact }) =>
            isExact ? `Restored ${file}.` : `Put the servers back in ${file}, and kept the edits made since.`,
          ),
          'Restart your client. It then reaches its servers with nothing in between.',
        ],
  )
}

function summaryOf(written: SetUp, { yes }: Options): Line[] {
  const { files, upstreams, left, own, endorsed, projectCommands, drafts, withheld, approver, mode } = written
  const listed = (words: string, items: string[]) =>
    items.length > 0 ? [`${words}: ${items.join(', ')}`] : []
  return [
    ...upstreams.map(
      ({ name, tools, pack }): Line => [
        styled('green', name),
        `: ${tools} ${tools === 1 ? 'tool' : 'tools'}, ${pack ? `with the ${pack} pack` : 'with no pack'}`,
      ],
    ),
    ...left.flatMap(({ name, reason, isUnprotected }): Line[] => {
      const [first, ...said] = reason.split('\n')
      const verdict = `: left in place${isUnprotected ? ', NOT PROTECTED' : ''}. ${first}`
      return [[styled(isUnprotected ? 'yellow' : 'dim', name), verdict], ...said.map((line) => `  ${line}`)]
    }),
    ...(own.length > 0
      ? listed('Your own', own)
      : ['No place is your own yet, so expect holds. Name some under organisation.own in policy.yaml.']),
    ...listed('Endorsed', endorsed),
    ...listed('Run with no hold, though they run code that the agent wrote', projectCommands),
    // Without --yes, the table has been shown with its question.
    ...(yes && drafts.length > 0
      ? [
          '',
          'Guessed, and marked DRAFT in policy.yaml. The least sure come first:',
          ...guessTable(written.guesses).map((row) => `  ${row}`),
          '',
        ]
      : []),
    ...listed('Withheld, since you had switched them off', written.switchedOff),
    ...listed("Taken from your shell, through the client's new entry", written.variables),
    ...written.notes,
    ...listed('Withheld, for want of an accepted contract (--yes accepts drafts)', withheld),
    ...(mode === 'observe' ? ['OBSERVE MODE: rules are recorded and not enforced.'] : []),
    `Wrote ${files.map((file) => relative('.', file)).join(', ')}. Holds are decided by ${approver}.`,
  ]
}

function linesOf({ file, lists, applied }: ClientChange): Line[] {
  if (applied) return ['', `Changed ${file}. "interlock init --undo" restores it from ${applied.backup}.`]
  return lists.flatMap(({ list, moved, name, entry }) => [
    '',
    `In ${file}, under ${list.join(' > ')}, use this instead of ${moved.join(', ')}:`,
    '',
    ...(isToml(file)
      ? stringify({ [list.join('.')]: { [name]: entry } }).trimEnd()
      : `"${name}": ${JSON.stringify(entry, null, 2)}`
    )
      .split('\n')
      .map((line) => `  ${line}`),
  ])
}

function nextStep(clients: ClientChange[]): string {
  if (clients.length === 0)
    return 'No MCP server was taken over. For a coding agent, run "interlock hook install claude-code" (or codex, cursor or gemini).'
  return clients.every(({ applied }) => applied)
    ? 'Restart your client. In this folder, "interlock holds" shows what waits for you, and "interlock doctor" why it does not connect.'
    : '"interlock init --apply" makes that change for you, with a backup.'
}
