import type { Command } from 'commander'
import { counted } from '../../base/wording.js'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command, wholeNumber } from '../options.js'
import { report, warn } from '../output.js'

interface Options extends CommonOptions {
  receipt?: number
  extends?: string
}

export function define(program: Command): void {
  command(
    program,
    'export <folder>',
    'Write the receipts, their evidence and checkpoints for someone to verify.',
    'export audit',
    'export one --receipt 42',
  )
    .option(
      '--receipt <id>',
      'only this receipt, with the proof that the log holds it',
      wholeNumber(Number.MAX_SAFE_INTEGER),
    )
    .option(
      '--extends <path>',
      'only the proof that the log goes on from the checkpoints in this earlier export',
    )
    .action(async (folder: string, options: Options) => {
      const { exportLog } = await import('../../records/export.js')
      const { withReader } = await import('../../records/reader.js')
      const { checking } = await import('../verifying.js')
      const { readCheckpoints } = await import('../../verify/notes.js')
      const data = await dataFolderOf(options)
      const { receipt } = options
      const exported = await checking(options, async (progress) => {
        const earlier = options.extends === undefined ? undefined : readCheckpoints(options.extends)
        const proofs = earlier || receipt !== undefined ? { receipt, earlier: earlier ?? [] } : undefined
        const onProgress = (part: number) => progress.update(part, 'Exporting')
        return withReader(data, (reader) => exportLog(data, reader, folder, { proofs, onProgress }))
      })
      if (!exported) return
      if (exported.leftOut > 0)
        warn(`${exported.leftOut} receipts are left out: the recorder has not signed for them yet.`)
      if (exported.checkpoints === 0)
        warn('There is no checkpoint yet, so nothing shows that the export is whole.')
      report(options, { folder, ...exported }, ({ receipts, checkpoints }) => [
        `Wrote ${counted(receipts, 'receipt')} and ${counted(checkpoints, 'checkpoint')} to ${folder}.`,
      ])
    })
}
