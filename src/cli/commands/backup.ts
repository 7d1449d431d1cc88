import { resolve } from 'node:path'
import type { Command } from 'commander'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'
import { during } from '../progress.js'

export function define(program: Command): void {
  command(
    program,
    'backup <folder>',
    'Copy the data folder as it is at one moment, keys included, while the server runs.',
    'backup /backups/monday',
    'serve --data /backups/monday',
  ).action(async (folder: string, options: CommonOptions) => {
    const { backUp } = await import('../../records/backup.js')
    const data = await dataFolderOf(options)
    const { receipts } = await during('Copying the data folder…', backUp(data, resolve(folder)))
    report(options, { folder, receipts }, () => [
      `Backed up ${receipts} receipts to ${folder}. It holds keys and credentials, so keep it private.`,
    ])
  })
}
