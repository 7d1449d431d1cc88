import { isAbsolute, relative } from 'node:path'
import type { Command } from 'commander'
import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { counted, listed } from '../../base/wording.js'
import type { Requester } from '../../sdk/request.js'
import { type AccessOptions, withApi } from '../access.js'
import { command } from '../options.js'
import { report } from '../output.js'

const SHOWN_PATHS = 5

interface UndoOptions extends AccessOptions {
  since?: boolean
  files?: boolean
}

export function define(program: Command): void {
  command(
    program,
    'undo [receipt]',
    'Take back a call, by its receipt or as "last". Without one, list the calls that can be undone.',
    'undo last',
    'undo',
    'undo 12 --as security-lead',
  )
    .option('--since', 'also take back all that has changed in its folders since')
    .option('--files', 'list only the calls that changed files')
    .option('--as <approver>', 'the approver whose credential to use')
    .action((call: string | undefined, options: UndoOptions) =>
      withApi(options, (request) =>
        call === undefined ? list(request, options) : undo(request, call, options),
      ),
    )
}

function shown(path: string): string {
  const near = relative('.', path)
  return near.startsWith('..') || isAbsolute(near) ? path : near || '.'
}

async function list(request: Requester, options: UndoOptions): Promise<void> {
  const flags = options.files ? [] : await request('flags/list', {})
  const calls = await request('snapshots/list', {})
  const lines = [
    ...flags.map(
      ({ call, tool, args, refusal, undo }) =>
        `${call}  ${tool} ${writeJson(args)}  led to refusal ${refusal}; undo ${undo ? `with ${undo}` : 'by hand'}`,
    ),
    ...calls.flatMap(({ call, time, summary, undoneBy, count, changes }) => [
      `${call}  ${time}  ${summary}${undoneBy ? `  (undone by ${undoneBy})` : ''}`,
      ...changes.slice(0, SHOWN_PATHS).map(({ path, change }) => `    ${change} ${shown(path)}`),
      ...(count > SHOWN_PATHS ? [`    and ${count - SHOWN_PATHS} more`] : []),
    ]),
  ]
  report(options, options.files ? calls : flags, () =>
    lines.length > 0 ? lines : ['Nothing is flagged, and no call has changed files.'],
  )
}

/** A flagged call is undone by its contract's own tool, which is an approver's act. Files come from a snapshot. */
async function undo(request: Requester, call: string, options: UndoOptions): Promise<void> {
  const flag = (await request('flags/list', {})).find((each) => String(each.call) === call)
  if (!flag?.undo || options.since) {
    const unlessKept = (error: unknown) =>
      options.as !== undefined &&
      call !== 'last' &&
      error instanceof InterlockError &&
      error.code === 'not-found'
        ? undoFlagged(request, call, options)
        : Promise.reject(error)
    return undoFiles(request, call, options).catch(unlessKept)
  }
  if (options.as === undefined)
    throw new InterlockError('invalid', "--as is needed: undoing a flagged call is an approver's act.")
  return undoFlagged(request, call, options)
}

async function undoFiles(request: Requester, call: string, options: UndoOptions): Promise<void> {
  const undone = await request('snapshots/undo', { call, since: options.since })
  report(options, undone, ({ call, summary, receipt, restored, removed, overwritten, left }) => [
    `Took back call ${call}${options.since ? ' and all since' : ''}: ${summary}`,
    `Restored ${counted(restored, 'file')} and removed ${removed}. "interlock undo ${receipt}" takes back this undo.`,
    ...(overwritten.length > 0
      ? [
          `Changed again since the call, and kept with this undo: ${listed(overwritten.map(shown), SHOWN_PATHS)}.`,
        ]
      : []),
    ...left.map(({ path, why }) => `Left as it is: ${shown(path)}. ${why}`),
  ])
}

async function undoFlagged(request: Requester, call: string, options: UndoOptions): Promise<void> {
  const answer = await request('flags/undo', { call })
  report(options, answer, ({ failure, receipt }) => [
    failure ?? `Call ${call} is undone (receipt ${receipt}).`,
  ])
  if (answer.failure) process.exitCode = 1
}
