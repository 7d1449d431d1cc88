import { once } from 'node:events'
import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { CSV_HEAD, csvOf } from '../../analysis/search/csv.js'
import { ocsfOf } from '../../analysis/search/ocsf.js'
import type { LogRow } from '../../analysis/search/rows.js'
import type { SearchIndex } from '../../store/search/index.js'
import type { SearchQuery } from '../../store/search/search.js'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { print, printJson } from '../output.js'
import { lineOf, moment } from '../receipt-lines.js'

const PAGE_RECEIPTS = 1000
const FOLLOW_POLL_MS = 200

interface Options extends CommonOptions, SearchQuery {
  since?: number
  until?: number
  format?: 'csv' | 'ocsf'
  follow?: boolean
}

function place(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.')
  return /^\.\.?(?:[\\/]|$)/.test(text) ? resolve(text) : text
}

export function define(program: Command): void {
  command(
    program,
    'log',
    'Print or search the receipts. With --json, as JSON Lines.',
    'log --target partner@outside.example',
    'log --verdict deny --since 12h --format csv',
    'log --follow --format ocsf',
  )
    .option(
      '--target <value>',
      'only calls to this address, account, URL or path, or within this domain or folder',
      place,
    )
    .option('--tool <name>', 'only calls of this tool')
    .option(
      '--resource <key>',
      'only calls that read or wrote this file, folder or key, such as memory:notes',
      place,
    )
    .option('--tenant <name>', 'only this tenant')
    .option('--agent <name>', 'only this agent')
    .option('--principal <name>', 'only this principal')
    .option('--request <id>', 'only this request')
    .addOption(
      new Option('--verdict <verdict>', 'only decisions with this verdict').choices([
        'permit',
        'deny',
        'hold',
      ]),
    )
    .option('--rule <name>', 'only refusals by this rule')
    .option('--since <time>', 'only from then on: how long ago (12h), or a time (2030-01-07T09:00Z)', moment)
    .option('--until <time>', 'only before then', moment)
    .addOption(
      new Option('--format <format>', 'for a spreadsheet, or for a SIEM')
        .choices(['csv', 'ocsf'])
        .conflicts('json'),
    )
    .option('-f, --follow', 'go on printing receipts as they come')
    .action(async (options: Options) => {
      const { withReader } = await import('../../records/reader.js')
      await withReader(await dataFolderOf(options), async ({ searchIndex }) => {
        if (options.format === 'csv') process.stdout.write(CSV_HEAD)
        let lastSeq = await printAfter(0, searchIndex, options)
        while (options.follow && Date.now() < (options.until ?? Infinity) + FOLLOW_POLL_MS) {
          await sleep(FOLLOW_POLL_MS)
          lastSeq = await printAfter(lastSeq, searchIndex, options)
        }
      })
    })
}

/** Returns the `seq` that it has read up to, whether or not that receipt was wanted. */
async function printAfter(afterSeq: number, index: SearchIndex, options: Options): Promise<number> {
  const { search } = await import('../../store/search/search.js')
  const { rowOf } = await import('../../analysis/search/rows.js')
  const lastSeq = Math.max(afterSeq, await index.settledSeq())
  const query = {
    ...options,
    sinceTime: options.since,
    untilTime: options.until,
    afterSeq,
    beforeSeq: lastSeq + 1,
  }
  for await (const { found } of search(index, query, PAGE_RECEIPTS)) {
    if (found.length > 0)
      printRows(
        found.map((each) => rowOf(each, options.target)),
        options,
      )
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain')
  }
  return lastSeq
}

function printRows(rows: readonly LogRow[], { format, json, target, tool, resource }: Options): void {
  // Without a search for calls, each line is the receipt as it was signed.
  const isOfCalls = (target ?? tool ?? resource) !== undefined
  if (format === 'csv') process.stdout.write(rows.map(csvOf).join(''))
  else if (format === 'ocsf') for (const row of rows) printJson(ocsfOf(row))
  else if (json)
    for (const { receipt, ...more } of rows) printJson(isOfCalls ? { ...receipt, ...more } : receipt)
  else print(...rows.map((row) => lineOf(row.receipt, row)))
}
