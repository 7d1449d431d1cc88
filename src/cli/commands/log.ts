import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Command, Option } from 'commander'
import type { Receipt } from '../../receipts/receipt.js'
import type { LogReader } from '../../store/log-reader.js'
import type { ReceiptQuery } from '../../store/store.js'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { print, printJson } from '../output.js'
import { lineOf, moment } from '../receipt-lines.js'

const PAGE_RECEIPTS = 1000
const FOLLOW_POLL_MS = 200

interface Options
  extends CommonOptions,
    Pick<ReceiptQuery, 'tenant' | 'agent' | 'principal' | 'request' | 'verdict' | 'rule'> {
  since?: number
  until?: number
  follow?: boolean
}

export function define(program: Command): void {
  command(
    program,
    'log',
    'Print the receipts. With --json, as JSON Lines.',
    'log --verdict deny --since 12h',
    'log --follow --json',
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
    .option('-f, --follow', 'go on printing receipts as they come')
    .action(async (options: Options) => {
      const { withReader } = await import('../../records/reader.js')
      await withReader(await dataFolderOf(options), async (reader) => {
        let lastSeq = await printAfter(0, reader, options)
        while (options.follow && Date.now() < (options.until ?? Infinity) + FOLLOW_POLL_MS) {
          await sleep(FOLLOW_POLL_MS)
          lastSeq = await printAfter(lastSeq, reader, options)
        }
      })
    })
}

/** Returns the `seq` that it has read up to, whether or not that receipt was wanted. */
async function printAfter(startSeq: number, reader: LogReader, options: Options): Promise<number> {
  const { tenant, agent, principal, request, verdict, rule, since: sinceTime, until: untilTime } = options
  const lastSeq = Math.max(startSeq, ...(await reader.positions()).map(({ seq }) => seq))
  const query = {
    tenant,
    agent,
    principal,
    request,
    verdict,
    rule,
    sinceTime,
    untilTime,
    limit: PAGE_RECEIPTS,
  }
  for (let afterSeq = startSeq; afterSeq < lastSeq; ) {
    const page = await reader.receipts({ ...query, afterSeq, beforeSeq: lastSeq + 1 })
    const receipts = page.map(({ text }) => JSON.parse(text) as Receipt)
    if (options.json) for (const receipt of receipts) printJson(receipt)
    else print(...receipts.map(lineOf))
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain')
    afterSeq = page.at(-1)?.seq ?? lastSeq
  }
  return lastSeq
}
