import { setTimeout as sleep } from 'node:timers/promises'
import type { Command } from 'commander'
import { InterlockError } from '../../base/errors.js'
import type { Requester } from '../../sdk/request.js'
import type { HoldStatus } from '../../server/api/holds.js'
import { type AccessOptions, ask, dataFolderOf, withApi } from '../access.js'
import { command } from '../options.js'
import { outcomeLines } from '../outcome-lines.js'
import { print, printJson, report, warn } from '../output.js'

const MOST_IN_FULL = 10
const WATCH_INTERVAL_MS = 1000

export function define(program: Command): void {
  command(
    program,
    'holds [hold]',
    'Show the calls that wait for a person, and what each would complete.',
    'holds',
    'holds hold_3f9c',
    'holds --watch',
  )
    .option('--as <approver>', "only this approver's tenant")
    .option('--watch', 'stay, and show each new hold as it comes')
    .action((hold: string | undefined, options: AccessOptions & { watch?: boolean }) => {
      if (options.watch && hold)
        throw new InterlockError('invalid', '--watch shows every hold. Leave out the id.')
      if (options.watch) return watch(options)
      return withApi(options, (request) => (hold ? showOne(request, hold, options) : list(request, options)))
    })
}

async function showOne(request: Requester, hold: string, options: AccessOptions): Promise<void> {
  const status = await request('holds/standing', { hold })
  const outcome = await request('holds/outcome', { hold })
  report(options, { ...status, outcome }, () => outcomeLines(status, outcome, true))
}

async function list(request: Requester, options: AccessOptions): Promise<void> {
  const holds = await request('holds/list', {})
  if (options.json) printJson(holds)
  else if (holds.length === 0) print('Nothing is held.')
  else await printHolds(request, holds)
}

async function printHolds(request: Requester, holds: readonly HoldStatus[]): Promise<void> {
  for (const hold of holds.slice(0, MOST_IN_FULL))
    print(...outcomeLines(hold, await request('holds/outcome', { hold: hold.id }), false))
  for (const { id, question } of holds.slice(MOST_IN_FULL)) print(`interlock holds ${id}  ${question}`)
}

/** It only ever asks a running server: opening the store itself would keep one from starting. */
async function watch(options: AccessOptions): Promise<void> {
  const folder = await dataFolderOf(options)
  const stageOf = ({ id, escalated }: HoldStatus) => `${id} ${escalated}`
  let shown = new Set<string>()
  const showNew = async () => {
    const holds = await ask(options, 'holds/list', {})
    const fresh = holds.filter((hold) => !shown.has(stageOf(hold)))
    if (options.json) for (const hold of fresh) printJson(hold)
    else await withApi(options, (request) => printHolds(request, fresh))
    if (fresh.length > 0 && process.stderr.isTTY) process.stderr.write('\u0007')
    shown = new Set(holds.map(stageOf))
  }
  warn(`Watching for holds${folder.address() ? '' : ', once Interlock runs'}. Press Ctrl+C to end.`)
  for (;;) {
    try {
      if (folder.address()) await showNew()
    } catch (error) {
      // The server is restarting.
      if (!(error instanceof InterlockError && error.code === 'unavailable')) throw error
    }
    await sleep(WATCH_INTERVAL_MS)
  }
}
