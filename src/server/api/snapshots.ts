import { z } from 'zod'
import { listed } from '../../base/wording.js'
import type { Read } from '../../monitor/door.js'
import { receiptId } from './fields.js'
import { nameOf, operation } from './operation.js'

const MAX_SUMMARY_CHARS = 120

/** Who made the call, and what it was. An undo has a receipt, and is no call. */
function described(
  { store, ledger }: Read,
  call: number,
): { summary: string; agent?: string; tool?: string } {
  const record = store.event(call)?.record
  if (record?.kind !== 'call') return { summary: 'an undo' }
  const { agent, tool, targets } = record
  const command = ledger.history.evidence.callEvidence(call)?.args.command
  const text = typeof command === 'string' ? command : `${tool} ${listed(targets.map(({ value }) => value))}`
  const line = text.replace(/\s+/g, ' ').trim()
  return {
    agent,
    tool,
    summary: line.length > MAX_SUMMARY_CHARS ? `${line.slice(0, MAX_SUMMARY_CHARS)}…` : line,
  }
}

export const snapshotOperations = {
  'snapshots/list': operation({
    summary: 'List the latest calls that changed files in own folders.',
    roles: ['operator', 'approver'],
    input: z.strictObject({ limit: z.int().min(1).max(200).default(20) }),
    run: async ({ limit }, { identity, control, read }) =>
      (await control.changedFiles(identity.tenant, limit)).map((each) => ({
        ...{ ...each, ...described(read, each.call), time: new Date(each.time).toISOString() },
        ...(each.undoes && { summary: `an undo of call ${each.undoes}` }),
      })),
  }),

  'snapshots/undo': operation({
    summary: 'Put back the files that a call changed. What they hold now is kept first.',
    roles: ['operator', 'approver'],
    input: z.strictObject({
      call: z.union([z.literal('last'), receiptId], { error: 'give the number of a receipt, or "last"' }),
      since: z.boolean().default(false),
    }),
    async run(asked, { identity, control, read }) {
      const undone = await control.undoFiles(asked, { by: nameOf(identity), tenant: identity.tenant })
      return { ...undone, summary: described(read, undone.call).summary }
    },
  }),
}
