import type { Command } from 'commander'
import { writeJson } from '../../base/json.js'
import type { HoldSummary } from '../../server/api/holds.js'
import { type AccessOptions, ask } from '../access.js'
import { command } from '../options.js'
import { type Line, report, styled } from '../output.js'

export function define(program: Command): void {
  command(program, 'holds', 'List the calls that wait for a person.', 'holds')
    .option('--as <approver>', "only this approver's tenant")
    .action(async (options: AccessOptions) =>
      report(options, await ask(options, 'holds/list', {}), (holds) =>
        holds.length > 0 ? holds.flatMap(linesOf) : ['Nothing is held.'],
      ),
    )
}

function linesOf({
  id,
  tool,
  args,
  agent,
  principal,
  rules,
  says,
  approvers,
  expiresAt,
}: HoldSummary): Line[] {
  return [
    [styled('bold', id), `  ${agent}, for ${principal}, until ${expiresAt}`],
    `  ${tool} ${writeJson(args)}`,
    ...rules.map((rule, index) => `  ${rule}: ${says[index]}`),
    approvers[0]
      ? `  interlock approve ${id} --as ${approvers[0]}`
      : '  No approver has authority over all of these rules.',
    '',
  ]
}
