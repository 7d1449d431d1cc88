import type { Command } from 'commander'
import { CLIENTS, clientNamed } from '../../server/hooks/clients.js'
import { ask, deploymentOf } from '../access.js'
import { confirm } from '../confirm.js'
import { whyUncontained } from '../hook/containment.js'
import { movedPathsOf, settingsFileOf } from '../hook/places.js'
import { type CommonOptions, command } from '../options.js'
import { report, warn } from '../output.js'

interface InstallOptions extends CommonOptions {
  agent: string
  project?: boolean
  allow?: string[]
  allowFound?: boolean
}

const PROJECT = "use this folder's settings instead of your user's"
const WARNING =
  'Project commands run code that the agent wrote. Where it is not contained, one that you endorse goes through after untrusted input too, and Interlock cannot see what it does.'

export function define(program: Command): void {
  const clients = Object.keys(CLIENTS).join(', ')
  const hook = program
    .command('hook')
    .description("Check a coding client's own tools.")
    .usage('<client> [--config <file>] [--data <folder>] [--agent <name>] | install | uninstall')
    .addHelpText(
      'after',
      `\nWith a client's name (${clients}) it reads one event on standard input.\n\nExample:\n  interlock hook claude-code < event.json`,
    )

  command(
    hook,
    'install <client>',
    `Add the hook to a client's settings: ${clients}.`,
    'hook install claude-code',
  )
    .option('--project', PROJECT)
    .option('--agent <name>', 'the agent that the client acts as', 'desktop')
    .option(
      '--allow <command>',
      'endorse a command for where nothing contains it; repeatable',
      (text, all: string[] = []) => [...all, text],
    )
    .option('--allow-found', "endorse the test, lint and build commands of this folder's project")
    .action(install)

  command(
    hook,
    'uninstall <client>',
    "Remove the hook from a client's settings.",
    'hook uninstall claude-code',
  )
    .option('--project', PROJECT)
    .action(async (name: string, options: InstallOptions) => {
      const { uninstallHook } = await import('../hook/install.js')
      const client = clientNamed(name)
      report(
        options,
        uninstallHook(settingsFileOf(client, options.project ?? false), client),
        ({ file, changed }) => [
          changed ? `Removed the hook from ${file}.` : `${file} has no Interlock hook.`,
        ],
      )
    })
}

async function install(name: string, options: InstallOptions): Promise<void> {
  const { addValues, checkReadyForHooks, installHook, obstaclesIn } = await import('../hook/install.js')
  const { linkedPathsFor } = await import('../hook/linked-paths.js')
  const client = clientNamed(name)
  const deployment = await deploymentOf(options)
  const policy = checkReadyForHooks(deployment, options.agent)
  const uncontained = await whyUncontained()
  const endorsed = await commandsToEndorse(options, uncontained !== undefined)
  const change = installHook(
    settingsFileOf(client, options.project ?? false),
    client,
    deployment,
    options.agent,
  )
  const values: Record<string, string[]> = { projectCommands: endorsed, ...movedPathsOf(client) }
  for (const [name, globs] of Object.entries(linkedPathsFor(policy)))
    values[name] = [...(values[name] ?? []), ...globs]
  if (addValues(deployment, values).changed && deployment.data.address())
    await ask(options, 'server/reload', {})
  const obstacles = obstaclesIn(change.file, client, deployment) ?? []
  report(
    options,
    { ...change, endorsed, obstacles, contained: !uncontained, uncontained },
    ({ file, changed, backup, config }) => [
      changed ? `Added the hook to ${file}. Restart the client.` : `${file} already has the hook.`,
      ...(backup ? [`Your earlier settings are in ${backup}.`] : []),
      ...(config?.changed
        ? [`Switched off in ${config.file} what calls no hook: see the lines marked "interlock hook".`]
        : []),
      uncontained
        ? `NOT CONTAINED: ${uncontained.says} Fix: ${uncontained.fix}`
        : 'Commands run in a sandbox. "interlock undo last" takes back what one did to your files.',
      ...(endorsed.length > 0 ? [`Endorsed in ${deployment.policyFile}: ${endorsed.join(', ')}.`] : []),
      ...(uncontained && endorsed.length === 0
        ? ['No command is endorsed. To let one through, run this again with --allow "npm test".']
        : []),
      ...obstacles.map(
        ({ says, fix, isPartial }) => `${isPartial ? 'Unseen' : 'NOT PROTECTED YET'}: ${says} ${fix}`,
      ),
    ],
  )
}

/** A contained command needs no endorsement, so one is offered only where nothing contains. */
async function commandsToEndorse(
  { allow = [], allowFound }: InstallOptions,
  offers: boolean,
): Promise<string[]> {
  const { commandsFoundIn, endorsable } = await import('../hook/project-commands.js')
  const named = allow.map(endorsable)
  const mayAsk = offers && named.length === 0 && process.stdin.isTTY
  const found = allowFound || mayAsk ? commandsFoundIn('.') : []
  if (named.length + found.length === 0) return []
  warn(WARNING)
  const isAgreed = found.length === 0 || allowFound || (await confirm(`Endorse ${found.join(', ')}?`))
  return isAgreed ? [...named, ...found] : []
}
