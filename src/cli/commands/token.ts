import { type Command, Option } from 'commander'
import { InterlockError } from '../../base/errors.js'
import type { InputOf } from '../../server/api/api.js'
import { ask } from '../access.js'
import { type CommonOptions, commaList, command, durationText, jsonValue } from '../options.js'
import { report } from '../output.js'

type Options = CommonOptions &
  Partial<InputOf<'tasks/open'>> & { parent?: string; refresh?: string; app?: boolean }

const LAUNCHER_ONLY = ['principal', 'tenant', 'request', 'trigger', 'isolated', 'answer', 'plan']

export function define(program: Command): void {
  command(
    program,
    'token',
    'Open a task and print its token; or derive a narrower one, or refresh one.',
    'token --agent ops --principal dev@example.com --goal "Mail the weekly summary"',
    'token --app --agent support --principal shop',
    'token --parent "$TOKEN" --agent mailer --tools mail.send',
  )
    .option('--agent <name>', 'the agent that does the task')
    .option('--principal <name>', 'the person or system that it works for')
    .option('--goal <text>', "what the principal asked, in their words; with --parent, the parent's message")
    .addOption(
      new Option('--trigger <trust>', 'whether what started the work can be trusted').choices([
        'trusted',
        'untrusted',
      ]),
    )
    .option('--request <id>', 'join this request, and share its history')
    .option('--tenant <name>', 'the tenant (default: default)')
    .option('--ttl <duration>', 'how long the token lasts (default: 10m)', durationText)
    .option('--tools <list>', "only these of the agent's tools, separated by commas", commaList)
    .option('--limits <json>', 'limits on arguments, as in the policy', jsonValue)
    .option('--budget <json>', 'a further budget, as in the policy', jsonValue)
    .option('--isolated', 'keep what the task reads out of the rest of its request')
    .option('--answer <json>', "the closed schema of an isolated task's answer", jsonValue)
    .option('--plan <signed>', 'allow only the steps of this plan, from "interlock plan sign"')
    .addOption(
      new Option('--app', 'an application key for the model route, which lasts until "stop token"').conflicts(
        ['goal', 'request', 'limits', 'budget', 'isolated', 'answer', 'plan', 'parent', 'refresh'],
      ),
    )
    .addOption(new Option('--parent <token>', 'derive from this token').conflicts(LAUNCHER_ONLY))
    .addOption(
      new Option('--refresh <task>', 'a new token for this task').conflicts([
        ...LAUNCHER_ONLY,
        'parent',
        'agent',
        'goal',
        'tools',
        'limits',
        'budget',
      ]),
    )
    .action(async (options: Options) => report(options, await issue(options), ({ token }) => [token]))
}

function issue({ config, data, json: _, parent, refresh, app, agent, principal, goal, ...rest }: Options) {
  const where = { config, data }
  if (refresh !== undefined) return ask(where, 'tasks/refresh', { task: refresh, ttl: rest.ttl })
  if (agent === undefined) throw new InterlockError('invalid', '--agent is needed.')
  if (parent !== undefined)
    return ask({ ...where, bearer: parent }, 'tasks/derive', { ...rest, agent, message: goal })
  if (principal === undefined)
    throw new InterlockError('invalid', '--principal is needed, unless --parent is given.')
  if (app) return ask(where, 'keys/issue', { ...rest, agent, principal })
  return ask(where, 'tasks/open', { ...rest, agent, principal, goal })
}
