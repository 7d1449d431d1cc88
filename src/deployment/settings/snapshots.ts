import { z } from 'zod'
import { duration } from '../../policy/format/common.js'

const UNITS = ['', 'k', 'm', 'g', 't']

/** Read as bytes. */
const size = z.union([z.string(), z.number()]).transform((written, context) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt])i?b?$/i.exec(String(written)) ?? []
  if (amount === undefined) context.addIssue(`"${written}" is not a size such as 500MB or 4GB`)
  return Math.round(Number(amount ?? 0) * 1024 ** UNITS.indexOf(unit.toLowerCase()))
})

export const snapshotSettings = {
  snapshots: z
    .strictObject({
      space: size.prefault('4GB').describe('The most that all snapshots may take.'),
      file: size.prefault('256MB').describe('The largest file that is kept.'),
      keep: duration.prefault('7d').describe('How long a call can be undone.'),
    })
    .prefault({})
    .describe('What is kept of own folders, so that calls can be undone.'),
}
