import { type Command, Option } from 'commander'
import { writeJson } from '../../base/json.js'
import type { InputOf } from '../../server/api/api.js'
import { type CommonOptions, commaList, command, durationText } from '../options.js'
import { warn } from '../output.js'

type Options = CommonOptions & Partial<InputOf<'tasks/open'>>

export function define(program: Command): void {
  command(
    program,
    'run <command...>',
    'Run an agent in a sandbox, with no credentials and no network but the gateway and declared hosts.',
    'run --agent ops --goal "Mail the weekly summary" -- python3 agent.py',
  )
    .option('--agent <name>', "the agent that it acts as (default: the policy's only one)")
    .option('--principal <name>', 'the person or system that it works for (default: your user name)')
    .option('--goal <text>', 'what the principal asked, in their words')
    .addOption(
      new Option('--trigger <trust>', 'whether what started the work can be trusted').choices([
        'trusted',
        'untrusted',
      ]),
    )
    .option('--request <id>', 'join this request, and share its history')
    .option('--tenant <name>', 'the tenant (default: default)')
    .option('--tools <list>', "only these of the agent's tools, separated by commas", commaList)
    .option(
      '--ttl <duration>',
      'how long each token lasts; the run gets new ones (default: 10m)',
      durationText,
    )
    .action(async (words: string[], { config, data, json, ...opening }: Options) => {
      const { launch } = await import('../confine/launch.js')
      // Standard output is the command's own.
      const announce = (opened: object) => json && warn(writeJson(opened))
      // A tunnel that the far side keeps open must not keep this process alive.
      process.exit(await launch({ config, data }, opening, words, announce))
    })
}
