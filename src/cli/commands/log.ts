import { type Command, Option } from 'commander'
import type { Receipt, Verdict } from '../../receipts/receipt.js'
import { type AccessOptions, withApi } from '../access.js'
import { command } from '../options.js'
import { type Line, print, printJson, styled, VERDICT_STYLES } from '../output.js'

interface Options extends AccessOptions {
  agent?: string
  principal?: string
  request?: string
  verdict?: Verdict
  rule?: string
}

export function define(program: Command): void {
  command(program, 'log', 'Print the receipts. With --json, one a line.', 'log --verdict deny')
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
    .action((options: Options) =>
      withApi(options, async (list) => {
        const { agent, principal, request, verdict, rule } = options
        for (let afterSeq: number | undefined = 0; afterSeq !== undefined; ) {
          const page: Receipt[] = await list('receipts/list', {
            agent,
            principal,
            request,
            verdict,
            rule,
            afterSeq,
          })
          if (options.json) for (const receipt of page) printJson(receipt)
          else print(...page.map(lineOf))
          afterSeq = page.at(-1)?.seq
        }
      }),
    )
}

function lineOf(receipt: Receipt): Line {
  const start = `${String(receipt.seq).padStart(6)}  ${new Date(receipt.time).toISOString()}  `
  if (receipt.kind !== 'decision') return [start, styled('dim', receipt.kind)]
  const { verdict, agent, tool = '(unknown tool)', rule, flagged } = receipt
  const notes = `${rule ? `  ${rule}` : ''}${flagged ? `  flags ${flagged.join(', ')} to be undone` : ''}`
  return [start, styled(VERDICT_STYLES[verdict], verdict.padEnd(8)), `${agent}  ${tool}${notes}`]
}
