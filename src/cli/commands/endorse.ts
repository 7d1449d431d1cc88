import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Command } from 'commander'
import { parseDuration } from '../../base/duration.js'
import { InterlockError } from '../../base/errors.js'
import { type AccessOptions, ask } from '../access.js'
import { AS_OPTION, asApprover } from '../approver.js'
import { command, durationText } from '../options.js'
import { report } from '../output.js'
import { placeText } from '../setup/written-places.js'

interface Options extends AccessOptions {
  place?: string
  for?: string
  principal?: string
}

const timeText = (ms: number) => `${new Date(ms).toISOString().slice(0, 16).replace('T', ' ')} UTC`

export function define(program: Command): void {
  command(
    program,
    'endorse [resource]',
    'Vouch for a file or resource as it now is, or for a place for a period. With neither, list the endorsements.',
    'endorse notes/plan.md',
    'endorse --place docs.example.com --for 7d',
    'endorse --place docs.example.com --for 0s',
  )
    .option('--place <place>', 'a host, folder, repository or address')
    .option(
      '--for <duration>',
      'how long the place stays endorsed; 0s takes it, or a resource, back',
      durationText,
    )
    .option('--principal <name>', 'for whose requests the place is endorsed (default: your user name)')
    .option(...AS_OPTION)
    .action(async (resource: string | undefined, options: Options) => {
      const { place, for: period, principal } = options
      if (place === undefined && period === undefined && principal === undefined)
        return resource === undefined ? list(options) : endorseContent(resource, options)
      if (resource !== undefined && (place ?? principal) === undefined && parseDuration(period ?? '') === 0)
        return endorseContent(resource, options, true)
      if (resource !== undefined || place === undefined || period === undefined)
        throw new InterlockError('invalid', 'Give either a file or resource alone, or --place with --for.')

      const input = { place: placeText(place), for: period, principal }
      report(options, await ask(await asApprover(options), 'endorsements/place', input), (endorsed) => [
        parseDuration(period) === 0
          ? `${endorsed.place.text} is no longer endorsed for ${endorsed.principal}.`
          : `${endorsed.place.text} is endorsed for ${endorsed.principal} until ${timeText(endorsed.expiresAt)}.`,
      ])
    })
}

async function endorseContent(written: string, options: Options, end?: true): Promise<void> {
  const isKey = /^(?!file:)[^\\/:]{2,}:/.test(written) && !existsSync(written)
  const resource = isKey ? written : resolve(written.replace(/^file:/, ''))
  report(
    options,
    await ask(await asApprover(options), 'endorsements/content', { resource, end }),
    ({ key, file }) =>
      end
        ? [`${file?.path ?? key} is no longer endorsed.`]
        : [
            file
              ? `${file.path} is endorsed until it changes.`
              : `${key} is endorsed until it is written through Interlock. A change made any other way goes unseen.`,
            'A request that has read it already stays tainted: "interlock new" starts a clean one.',
          ],
  )
}

async function list(options: Options): Promise<void> {
  report(options, await ask(options, 'endorsements/list', {}), ({ places, contents }) =>
    places.length + contents.length === 0
      ? ['Nothing is endorsed outside the policy.']
      : [
          ...places.map(
            ({ place, principal, request, expiresAt, by }) =>
              `${place.text}  for ${principal}${request ? ` in conversation ${request}` : ''} until ${timeText(expiresAt)}, by ${by}`,
          ),
          ...contents.map(
            ({ key, file, stands, by }) =>
              `${file?.path ?? key}  ${stands ? 'as it is now' : 'lapsed, because it has changed'}, by ${by}`,
          ),
        ],
  )
}
